/** An extension's dialog. It stands above the composer, so the conversation stays readable. */

import { MessageCircleQuestion } from "lucide-preact";
import { type ComponentChildren, h } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useNow } from "../../lib/clock.ts";
import { duration, plain } from "../../lib/format.ts";
import { unreachable } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { revealed } from "../../lib/revealed.ts";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { DialogRequest, ToolCall } from "../../protocol/pi.ts";
import { askedChange, askedIn } from "../../session/approval.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { report } from "../../ui/toast.tsx";
import { editLines } from "../transcript/diff.ts";
import { pathOf } from "../transcript/rows.ts";
import { ToolBody } from "../transcript/ToolBody.tsx";
import { ApprovalAnswers } from "./ApprovalAnswers.tsx";

const t = texts({
  allow: ["Allow {tool}?", "允许 {tool} 吗？"],
  yes: ["Yes", "是"],
  no: ["No", "否"],
  cancel: ["Cancel", "取消"],
  submit: ["Submit", "提交"],
  more: ["There is more: scroll to read it all", "还有更多内容，请滚动查看全部"],
  left: ["{time} left", "剩余 {time}"],
});

const Countdown = ({ until }: { until: number }) => (
  <span class="muted">{t("left", { time: duration(until - useNow()) })}</span>
);

// biome-ignore lint/suspicious/noControlCharactersInRegex: extensions style their texts with these
const COLOURS = /\x1b\[[\d;]*m/g;

const uncoloured = (text: string) => revealed(text.replace(COLOURS, ""));

/** What is asked about. It scrolls, so that the answers stay in sight, and says when it has to. */
function Subject({ name, children }: { name: string; children: ComponentChildren }) {
  const box = useRef<HTMLDivElement>(null);
  const [hasMore, setHasMore] = useState(false);
  const measure = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    setHasMore(scrollHeight - scrollTop - clientHeight > 12);
  };
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(measure);
    for (const each of [box.current, box.current?.firstElementChild]) if (each) sizes.observe(each);
    return () => sizes.disconnect();
  }, []);
  return (
    <div class="question-subject">
      {h("div", { class: name, tabIndex: 0, ref: box, onScroll: measure }, <div>{children}</div>)}
      {hasMore && <span class="tag warning">{t("more")}</span>}
    </div>
  );
}

/** A change to a file is easier to judge as its card shows it than as JSON. */
function Change({ call }: { call: ToolCall }) {
  const diff = useMemo(() => (call.name === "edit" ? editLines(call.arguments, null) : []), [call]);
  return (
    <>
      <code class="question-path">{pathOf(call)}</code>
      <Subject name="tool-body">
        <ToolBody call={call} failed={false} diff={diff} />
      </Subject>
    </>
  );
}

export function Question({ session, dialog }: { session: Session; dialog: DialogRequest }) {
  const { id, method, title, message, options = [], placeholder, prefill, timeout, at } = dialog;
  const titleId = useId();
  const asked = askedIn(session, dialog);
  const change = useMemo(
    () => asked && askedChange(asked, message ?? "", revealed),
    [dialog, asked],
  );
  const typed = `${STORE_PREFIX}answer:${id}`;
  const answer = (reply: object) => {
    if (session.tell({ type: "extension_ui_response", id, ...reply }))
      sessionStorage.removeItem(typed);
    else report(unreachable());
  };
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    answer({ value: new FormData(event.target as HTMLFormElement).get("value") });
  };
  const field = {
    name: "value",
    "aria-labelledby": titleId,
    placeholder,
    defaultValue: sessionStorage.getItem(typed) ?? prefill,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      sessionStorage.setItem(typed, currentTarget.value),
  };
  return (
    <form class="question stack" aria-labelledby={titleId} onSubmit={submit}>
      <div class="question-head" role="alert">
        <MessageCircleQuestion />
        <strong id={titleId} class="grow">
          {asked ? t("allow", { tool: revealed(asked.tool) }) : uncoloured(title)}
        </strong>
      </div>
      {change ? (
        <Change call={change} />
      ) : (
        message && (
          <Subject name={asked ? "question-text exact" : "question-text"}>
            {asked ? revealed(message) : uncoloured(message)}
          </Subject>
        )
      )}
      {method === "input" && <input {...field} autocomplete="off" />}
      {method === "editor" && <textarea {...field} rows={5} />}
      {method === "select" && (
        <div class="question-options">
          {options.map((value) => (
            <Button key={value} onClick={() => answer({ value })}>
              {plain(value)}
            </Button>
          ))}
        </div>
      )}
      <div class="buttons">
        {timeout && <Countdown until={at + timeout} />}
        {method === "confirm" ? (
          <>
            {asked && <ApprovalAnswers session={session} asked={asked} answer={answer} />}
            <Button onClick={() => answer({ confirmed: false })}>{t("no")}</Button>
            <Button kind="primary" onClick={() => answer({ confirmed: true })}>
              {t("yes")}
            </Button>
          </>
        ) : (
          <Button kind="quiet" onClick={() => answer({ cancelled: true })}>
            {t("cancel")}
          </Button>
        )}
        {(method === "input" || method === "editor") && (
          <Button type="submit" kind="primary">
            {t("submit")}
          </Button>
        )}
      </div>
    </form>
  );
}
