/** Comments on a diff's lines. The browser keeps them until they go to the agent as one message. */

import { MessageSquare, Send, X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { storedList } from "../../lib/stored.ts";
import { perSession } from "../../session/perSession.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { uncoverConversation } from "../../ui/panel.ts";
import { sendMessage } from "../composer/submit.ts";
import type { Line } from "./diffRows.ts";

const t = texts({
  on: ["Comment on {place}", "对 {place} 的评论"],
  hint: ["What should the agent do here?", "希望代理在这里做什么？"],
  remove: ["Remove the comment on {place}", "删除对 {place} 的评论"],
  count: ["{n} {n|comment|comments}", "{n} 条评论"],
  send: ["Send to the agent", "发送给代理"],
  intro: ["My comments on the changes:", "我对这些改动的评论："],
  removed: ["a removed line", "已删除的行"],
});

export interface Comment {
  path: string;
  line: number;
  isRemoved: boolean;
  code: string;
  text: string;
}

const QUOTED_CHARS = 200;

export const commentsOf = perSession((session) =>
  storedList<Comment>(`comments:${session.query.file}`),
);

export const blankAt = (path: string, line: Line): Comment => ({
  path,
  line: line.new ?? line.old ?? 0,
  isRemoved: line.sign === "-",
  code: line.text.slice(0, QUOTED_CHARS),
  text: "",
});

export const keyOf = ({ path, line, isRemoved, code }: Comment) =>
  JSON.stringify([path, line, isRemoved, code]);

const placeOf = ({ path, line }: Comment) => `${plain(path)}:${line}`;

/** The comment whose box takes the focus when it is drawn. */
let begun = "";

export function beginComment(session: Session, blank: Comment) {
  const comments = commentsOf(session);
  begun = keyOf(blank);
  const written = comments.value.filter(({ text }) => text.trim());
  comments.value = written.some((each) => keyOf(each) === begun) ? written : [...written, blank];
}

export function CommentBox({ session, comment }: { session: Session; comment: Comment }) {
  const comments = commentsOf(session);
  const [key, place] = [keyOf(comment), placeOf(comment)];
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    // A virtual list shows a new row only once it has measured it.
    const focus = () =>
      box.current?.checkVisibility({ visibilityProperty: true })
        ? box.current.focus()
        : box.current && requestAnimationFrame(focus);
    if (begun === key) focus();
    if (begun === key) begun = "";
  });
  const write = (text: string) => {
    comments.value = comments.value.map((each) => (keyOf(each) === key ? { ...each, text } : each));
  };
  const remove = () => {
    comments.value = comments.value.filter((each) => keyOf(each) !== key);
  };
  const leave = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    box.current?.closest(".review-row")?.querySelector("button")?.focus();
    if (!comment.text.trim()) remove();
  };
  return (
    <div class="comment">
      <textarea
        ref={box}
        rows={2}
        aria-label={t("on", { place })}
        placeholder={t("hint")}
        value={comment.text}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={leave}
      />
      <IconButton class="small" icon={X} label={t("remove", { place })} onClick={remove} />
    </div>
  );
}

export function CommentsBar({ session }: { session: Session }) {
  const comments = commentsOf(session);
  const written = comments.value.filter(({ text }) => text.trim());
  if (!written.length) return null;
  const send = async () => {
    const parts = written.map((each) => {
      const place = each.isRemoved ? `${placeOf(each)} (${t("removed")})` : placeOf(each);
      return `${place}\n> ${each.code}\n${each.text.trim()}`;
    });
    const message = [t("intro"), ...parts].join("\n\n");
    await sendMessage(session, { message, images: [], behavior: "followUp" });
    comments.value = comments.value.filter((each) => !written.includes(each));
    uncoverConversation();
    await viewOf(session).show("bottom");
  };
  return (
    <div class="comments-bar">
      <details class="grow">
        <summary>
          <MessageSquare />
          {t("count", { n: written.length })}
        </summary>
        {written.map((comment) => (
          <div key={keyOf(comment)}>
            <code>{placeOf(comment)}</code>
            <CommentBox session={session} comment={comment} />
          </div>
        ))}
      </details>
      <Button kind="primary" icon={Send} onClick={send}>
        {t("send")}
      </Button>
    </div>
  );
}
