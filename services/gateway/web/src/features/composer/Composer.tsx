import { useSignalEffect } from "@preact/signals";
import { ArrowUp, Paperclip, ShieldCheck, Square } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { composing, touch } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { messageOf } from "../../protocol/pi.ts";
import { detailsOf } from "../../session/details.ts";
import { readPrompt, shellCommand } from "../../session/message.ts";
import type { Session } from "../../session/session.ts";
import type { Action } from "../../ui/action.tsx";
import { Button, IconButton } from "../../ui/Button.tsx";
import { report } from "../../ui/toast.tsx";
import { Attached, useDrop } from "./Attached.tsx";
import { arrivingIn, attachFiles } from "./arrivals.ts";
import { draftOf, keepDraft } from "./drafts.ts";
import { ModelControls } from "./ModelPicker.tsx";
import { stop, submit, takeBackRefused } from "./submit.ts";
import { useCompletion } from "./useCompletion.ts";
import { useKeptCaret } from "./useKeptCaret.ts";

const t = texts({
  label: ["Message", "消息"],
  idle: ["Ask pi anything", "向 pi 提问"],
  hints: ["  ·  / commands  ·  @ files  ·  ! shell", "  ·  / 命令  ·  @ 文件  ·  ! shell"],
  busy: ["Steer pi, or queue a follow-up", "引导 pi，或排队追问"],
  approval: ["Ask before commands and edits", "运行命令和编辑前先询问"],
  send: ["Send", "发送"],
  steer: ["Steer", "引导"],
  steerHelp: ["Enter: pi reads it after its current step", "Enter：pi 在当前步骤之后读取"],
  followUp: ["Follow-up", "追问"],
  followUpHelp: ["Alt+Enter: pi reads it when it has finished", "Alt+Enter：pi 完成之后再读取"],
  stop: ["Stop", "停止"],
  attach: ["Attach images or files", "添加图片或文件"],
  held: ["This is sent when its files have arrived", "文件上传完成后即发送"],
  noImages: ["This model does not see images", "此模型无法查看图片"],
  editing: [
    "Editing an earlier message. Sending it starts a new branch.",
    "正在编辑较早的消息。发送后将开始一个新分支。",
  ],
  cancel: ["Cancel", "取消"],
  completions: ["Completions", "补全"],
  shell: ["Shell command", "Shell 命令"],
  private: ["Shell command, hidden from the model", "Shell 命令，模型不可见"],
});

const WARM_EVERY_MS = 30_000;

/** Up and Down walk through earlier prompts, from an empty composer or an unchanged recalled one. */
function recall(session: Session, text: string, step: number): string | undefined {
  const said = detailsOf(session).entries.value.map(messageOf);
  const prompts = said.flatMap((message) => {
    if (message?.role === "user") return [readPrompt(message.content).typed.text];
    if (message?.role !== "bashExecution") return [];
    return [(message.excludeFromContext ? "!!" : "!") + message.command];
  });
  const line = [...new Set(["", ...prompts.reverse()])];
  return line.includes(text) ? line[line.indexOf(text) + step] : undefined;
}

export function approvalAction(session: Session) {
  const checked = detailsOf(session).approval.value;
  const run = () => session.ask({ type: "set_approval", enabled: !checked });
  return { label: t("approval"), icon: ShieldCheck, checked, run } satisfies Action;
}

export function Composer({ session, builtIns }: { session: Session; builtIns(): Action[] }) {
  const draft = draftOf(session);
  const text = draft.text.value;
  const busy = detailsOf(session).busy.value;
  const approval = approvalAction(session);
  const input = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const warmedAt = useRef(0);
  const [caret, setCaret] = useState(0);
  const over = useDrop(draft);

  const write = (value: string, at = value.length) => {
    draft.write(value);
    setCaret(at);
    if (!input.current) return;
    input.current.value = value;
    input.current.setSelectionRange(at, at);
  };
  const completion = useCompletion(session, builtIns, text.slice(0, caret), (before) =>
    write(before + text.slice(caret), before.length),
  );

  useLayoutEffect(() => keepDraft(session), []);
  useSignalEffect(() => takeBackRefused(session));
  useKeptCaret(input, text);
  useLayoutEffect(() => {
    // On a phone the keyboard would cover what the user came to read.
    if (!touch.value || draft.focus.value) input.current?.focus();
  }, [draft.focus.value]);

  const send = (behavior: "steer" | "followUp") =>
    void submit(session, builtIns(), behavior).catch(report);

  function onInput({ currentTarget: field }: { currentTarget: HTMLTextAreaElement }) {
    draft.write(field.value);
    setCaret(field.selectionStart);
    if (!busy && Date.now() - warmedAt.current > WARM_EVERY_MS && session.tell({ type: "warm" })) {
      warmedAt.current = Date.now();
    }
  }

  function onKeyDown(event: KeyboardEvent) {
    if (composing(event) || completion.handle(event)) return;
    const { key, shiftKey, altKey, ctrlKey, metaKey } = event;
    const at = input.current?.selectionStart ?? 0;
    // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
    if (key === "Enter" && !shiftKey && (!touch.value || ctrlKey || metaKey || altKey)) {
      send(altKey ? "followUp" : "steer");
    } else if ((key === "ArrowUp" || key === "ArrowDown") && !shiftKey) {
      const beyond = key === "ArrowUp" ? text.slice(0, at) : text.slice(at);
      const recalled = beyond.includes("\n")
        ? undefined
        : recall(session, text, key === "ArrowUp" ? 1 : -1);
      if (recalled === undefined) return;
      write(recalled);
    } else return;
    event.preventDefault();
  }

  function onPaste({ clipboardData: data }: ClipboardEvent) {
    // Office programs put a picture of the copied text beside the text itself.
    if (data && !data.types.includes("text/rtf")) attachFiles(draft, data.files);
  }

  const filled =
    text.trim() !== "" || draft.attachments.value.length + arrivingIn(draft).length > 0;
  const shell = shellCommand(text);
  const unseen =
    draft.attachments.value.some((item) => "image" in item) &&
    detailsOf(session).settings.value.model?.input?.includes("image") === false;
  const offered =
    completion.list(t("completions")) ||
    (completion.error && <p class="picker-empty">{completion.error}</p>);
  return (
    <div
      class={`composer${over ? " over" : ""}${shell ? " shell" : ""}${busy ? " busy" : ""}${filled ? " filled" : ""}`}
    >
      {offered && <div class="completions">{offered}</div>}
      {draft.edit.value && (
        <div class="composer-mode composer-edit">
          <span class="grow">{t("editing")}</span>
          <Button
            kind="quiet"
            class="small"
            disabled={draft.leaving.value}
            onClick={() => draft.clear()}
          >
            {t("cancel")}
          </Button>
        </div>
      )}
      <Attached draft={draft} />
      {draft.held.value === text && <div class="composer-mode">{t("held")}</div>}
      {unseen && <div class="composer-mode">{t("noImages")}</div>}
      {shell && (
        <div class="composer-mode">{t(shell.excludeFromContext ? "private" : "shell")}</div>
      )}
      <div class="composer-text" data-text={text.slice(0, 4000)}>
        <textarea
          {...completion.field}
          ref={input}
          rows={1}
          aria-label={t("label")}
          placeholder={busy ? t("busy") : t("idle") + (touch.value ? "" : t("hints"))}
          value={text}
          readOnly={draft.leaving.value}
          onInput={onInput}
          onKeyDown={onKeyDown}
          onKeyUp={(event) => setCaret(event.currentTarget.selectionStart)}
          onClick={(event) => setCaret(event.currentTarget.selectionStart)}
          onPaste={onPaste}
        />
      </div>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: it only keeps a phone's keyboard up */}
      <div class="composer-bar" onMouseDown={(event) => event.preventDefault()}>
        <IconButton icon={Paperclip} label={t("attach")} onClick={() => picker.current?.click()} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget: field }) => {
            attachFiles(draft, field.files ?? []);
            field.value = "";
          }}
        />
        <ModelControls session={session} />
        <IconButton
          class="approval"
          icon={approval.icon}
          label={approval.label}
          aria-pressed={approval.checked}
          onClick={approval.run}
        />
        <span class="grow" />
        {busy && filled && (
          <>
            <Button title={t("followUpHelp")} onClick={() => send("followUp")}>
              {t("followUp")}
            </Button>
            <Button kind="primary" title={t("steerHelp")} onClick={() => send("steer")}>
              {t("steer")}
            </Button>
          </>
        )}
        {busy ? (
          <Button key="stop" class="stop" icon={Square} onClick={() => stop(session)}>
            {t("stop")}
          </Button>
        ) : (
          <IconButton
            key="send"
            kind="primary"
            class="send"
            icon={ArrowUp}
            label={t("send")}
            disabled={!filled}
            onClick={() => send("steer")}
          />
        )}
      </div>
    </div>
  );
}
