/** An extension's dialog. It stands above the composer, so the conversation stays readable. */

import { MessageCircleQuestion } from "lucide-preact";
import { h } from "preact";
import { useId, useMemo } from "preact/hooks";
import { useNow } from "../../lib/clock.ts";
import { duration, plain } from "../../lib/format.ts";
import { unreachable } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { STORE_PREFIX } from "../../lib/stored.ts";
import type { DialogRequest, ToolCall } from "../../protocol/pi.ts";
import { askedChange, askedTool } from "../../session/approval.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { report } from "../../ui/toast.tsx";
import { editLines } from "../transcript/diff.ts";
import { pathOf } from "../transcript/rows.ts";
import { ToolBody } from "../transcript/ToolBody.tsx";

const t = texts({
  allow: ["Allow {tool}?", "允许 {tool} 吗？"],
  yes: ["Yes", "是"],
  no: ["No", "否"],
  cancel: ["Cancel", "取消"],
  submit: ["Submit", "提交"],
  left: ["{time} left", "剩余 {time}"],
});

const Countdown = ({ until }: { until: number }) => (
  <span class="muted">{t("left", { time: duration(until - useNow()) })}</span>
);

/** A change to a file is easier to judge as its card shows it than as JSON. */
function Change({ call }: { call: ToolCall }) {
  const diff = useMemo(() => (call.name === "edit" ? editLines(call.arguments, null) : []), [call]);
  return (
    <>
      <code class="question-path">{plain(pathOf(call))}</code>
      {h(
        "div",
        { class: "tool-body", tabIndex: 0 },
        <ToolBody call={call} failed={false} diff={diff} />,
      )}
    </>
  );
}

export function Question({ session, dialog }: { session: Session; dialog: DialogRequest }) {
  const { id, method, title, message, options = [], placeholder, prefill, timeout, at } = dialog;
  const titleId = useId();
  const tool = askedTool(dialog);
  const change = useMemo(() => askedChange(dialog), [dialog]);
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
          {plain(tool ? t("allow", { tool }) : title)}
        </strong>
      </div>
      {change ? (
        <Change call={change} />
      ) : (
        message && h("pre", { class: "question-text", tabIndex: 0 }, plain(message))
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
