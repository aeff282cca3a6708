/** One session in the inbox: what happened, and what can be done about it without opening it. */

import { useComputed } from "@preact/signals";
import { ArrowUp, Check, Play, Reply, Square } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { composing, randomId, touch } from "../../lib/browser.ts";
import { serverNow } from "../../lib/clock.ts";
import { age, cost, dotted, duration, plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate } from "../../lib/router.ts";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { RunReport } from "../../protocol/generated.ts";
import { projectName, projectOf, worktreeName } from "../../session/lists.ts";
import { keep, outbox } from "../../session/outbox.ts";
import { siteName, siteParam } from "../../session/server.ts";
import { Session } from "../../session/session.ts";
import { statusName } from "../../session/statusName.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { useSubmit } from "../../ui/form.tsx";
import { toast } from "../../ui/toast.tsx";
import { markSeen } from "../attention/attention.tsx";
import { Question } from "../chat/Question.tsx";
import { firstQuestion } from "../extensions/Frames.tsx";
import { rowHref } from "../sidebar/rowActions.ts";
import type { Item } from "./overview.ts";

const t = texts({
  stop: ["Stop", "停止"],
  stopOne: ["Stop {title}", "停止 {title}"],
  stopped: [
    "Stopped. Any queued messages wait in the session, undelivered.",
    "已停止。排队的消息（如有）未送达，保留在会话中。",
  ],
  open: ["Open", "打开"],
  answer: ["Answer in the session", "在会话中回答"],
  read: ["Mark {title} as read", "将 {title} 标为已读"],
  reply: ["Reply", "回复"],
  replyTo: ["Reply to {title}", "回复 {title}"],
  send: ["Send", "发送"],
  terminal: ["In a terminal", "在终端中"],
  resume: ["Continue", "继续"],
  goOn: ["Continue.", "继续。"],
  unsent: ["Not sent yet: {message}", "尚未发送：{message}"],
  refused: ["Not sent: {reason} It is kept in the session.", "未发送：{reason} 消息保留在会话中。"],
  files: [
    "{n} {n|file|files} changed, +{added} −{removed}",
    "改动 {n} 个文件，+{added} −{removed}",
  ],
  asking_model: ["Waiting for the model", "等待模型响应"],
  retrying: ["Retrying", "正在重试"],
  thinking: ["Thinking", "思考中"],
  writing: ["Writing", "正在回答"],
});

const targetOf = ({ file, site }: Item) => ({ file, site: siteParam(site) });

const send = (item: Item, message: string) =>
  keep({
    ...targetOf(item),
    message,
    images: [],
    behavior: "followUp",
    key: randomId(),
    at: serverNow(),
  });

async function resume(item: Item) {
  if (item.state === "failed") return send(item, t("goOn"));
  const session = new Session(targetOf(item), 1);
  await session.ask({ type: "resume" }).finally(() => session.close());
}

function factsOf({ changes, ...run }: RunReport) {
  const files = changes.files && t("files", { n: changes.files, ...changes });
  return dotted(files, run.cost && cost(run.cost), duration(run.ms));
}

/** From the session itself, so that it is whole, and goes when it is answered elsewhere. */
function LiveQuestion({ item }: { item: Item }) {
  const session = useMemo(() => new Session(targetOf(item), 1), []);
  useEffect(() => () => session.close(), []);
  const dialog = useComputed(() => firstQuestion(session.state.value)).value;
  const hasPanel = useComputed(() => session.state.value.frames.has("panel")).value;
  if (dialog) return <Question key={dialog.id} session={session} dialog={dialog} />;
  return (
    <>
      <p class="agent-text">{plain(item.attention?.text ?? "")}</p>
      {hasPanel && (
        <div class="buttons">
          <a class="button primary" href={rowHref(item)}>
            {t("answer")}
          </a>
        </div>
      )}
    </>
  );
}

/** What is typed outlasts the row, which moves whenever its session's state does. */
const typedKey = ({ key }: Item) => `${STORE_PREFIX}reply:${key}`;

function ReplyForm({ item, title, onSent }: { item: Item; title: string; onSent(): void }) {
  const { submit, refusal } = useSubmit(async ({ message = "" }) => {
    if (!message.trim()) return;
    await send(item, message.trim());
    sessionStorage.removeItem(typedKey(item));
    onSent();
  });
  const focusIfNew = useMemo(
    () => (field: HTMLTextAreaElement | null) => {
      if (!sessionStorage.getItem(typedKey(item))) field?.focus();
    },
    [],
  );
  return (
    <form class="agent-reply" onSubmit={submit}>
      <textarea
        name="message"
        rows={2}
        ref={focusIfNew}
        aria-label={t("replyTo", { title })}
        defaultValue={sessionStorage.getItem(typedKey(item)) ?? ""}
        onInput={({ currentTarget }) => sessionStorage.setItem(typedKey(item), currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || composing(event) || touch.value) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <IconButton type="submit" kind="primary" icon={ArrowUp} label={t("send")} />
      {refusal}
    </form>
  );
}

export function Row({ item, title, now }: { item: Item; title: string; now: number }) {
  const { state, agent, attention } = item;
  const [replying, setReplying] = useState(() => !!sessionStorage.getItem(typedKey(item)));
  const where = [siteName(item.site), projectName(item)].filter(Boolean).join(": ");
  const worktree = worktreeName({ cwd: item.cwd, project: projectOf(item) });
  const prompt = plain(agent?.lastUserPrompt?.text ?? "");
  const hasEnded = ["done", "failed", "interrupted"].includes(state);
  const step = state === "working" ? agent?.step : undefined;
  const text = hasEnded
    ? attention?.text
    : step?.kind === "tool"
      ? step.call
      : step && t(step.kind);
  const unsent = outbox.value.filter(({ file }) => file === item.file);
  async function stop() {
    await post("api/agents/stop", targetOf(item));
    const run = async () => navigate(rowHref(item));
    if (state !== "idle") toast({ text: t("stopped"), action: { label: t("open"), run } });
  }
  return (
    <li class="agent">
      <div class="agent-head">
        <span class={`dot ${state}`} />
        <div class="grow">
          <a class="card-title" href={rowHref(item)}>
            <span class="clip">{title}</span>
          </a>
          <div class="card-note clip">
            <span class={`agent-state ${state}`}>{statusName(state)}</span>
            {agent?.host === "terminal" && ` · ${t("terminal")}`}
            {` · ${dotted(where, worktree, age(item.at, now))}`}
            {prompt && !prompt.startsWith(title.slice(0, 40)) && ` · ${prompt}`}
          </div>
        </div>
        {attention?.unread && hasEnded && (
          <IconButton
            icon={Check}
            label={t("read", { title })}
            onClick={() => markSeen(attention)}
          />
        )}
        {agent && !hasEnded && agent.host !== "terminal" && (
          <Button class="stop" icon={Square} aria-label={t("stopOne", { title })} onClick={stop}>
            {t("stop")}
          </Button>
        )}
      </div>
      {state === "waiting" && <LiveQuestion item={item} />}
      {text && <p class={step?.call ? "agent-text call" : "agent-text"}>{plain(text)}</p>}
      {unsent.map(({ key, message, refusal }) => (
        <p key={key} class={refusal ? "agent-text danger" : "agent-text muted"}>
          {refusal ? t("refused", { reason: refusal.message }) : t("unsent", { message })}
        </p>
      ))}
      {hasEnded && (
        <div class="buttons">
          <span class="card-note grow">{attention?.report && factsOf(attention.report)}</span>
          {!replying && (
            <Button icon={Reply} onClick={() => setReplying(true)}>
              {t("reply")}
            </Button>
          )}
          {state !== "done" && !unsent.length && (
            <Button kind="primary" icon={Play} onClick={() => resume(item)}>
              {t("resume")}
            </Button>
          )}
        </div>
      )}
      {replying && <ReplyForm item={item} title={title} onSent={() => setReplying(false)} />}
    </li>
  );
}
