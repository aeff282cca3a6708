/** Messages that are not part of the conversation yet: this browser's outbox and the shared inbox. */

import { Pencil, RotateCw, X } from "lucide-preact";
import { randomId } from "../../lib/browser.ts";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { unsent } from "../../session/delivery.ts";
import { opensRun, queuedByExtensions } from "../../session/facts.ts";
import { readMessage, type Written, writeMessage } from "../../session/message.ts";
import { forget, keep, type Outgoing } from "../../session/outbox.ts";
import type { Session } from "../../session/session.ts";
import type { InboxMessage } from "../../session/state.ts";
import { underway } from "../../session/underway.ts";
import { IconButton } from "../../ui/Button.tsx";
import { askText } from "../../ui/Dialog.tsx";
import { draftOf } from "./drafts.ts";
import { sendMessage, takeBack } from "./submit.ts";

const t = texts({
  label: ["Queued messages", "排队中的消息"],
  prompt: ["Next", "下一条"],
  steer: ["Steer", "引导"],
  followUp: ["Follow-up", "追问"],
  extension: ["Extension", "扩展"],
  unknown: ["A message from an extension", "来自扩展的消息"],
  unsent: ["Not sent yet", "尚未发送"],
  unconfirmed: ["May have been delivered", "可能已送达"],
  refused: ["Not sent", "未发送"],
  returned: ["Not delivered", "未送达"],
  uncertain: ["May not have been delivered", "可能未送达"],
  images: ["{n} {n|image|images}", "{n} 张图片"],
  edit: ["Edit this message", "编辑此消息"],
  again: ["Send again", "重新发送"],
  remove: ["Remove this message", "移除此消息"],
});

interface Item extends Written {
  key: string;
  tag: string;
  tone?: "warning" | "error";
  reason?: string | null;
  edit?(): unknown;
  remove?(): unknown;
  again?(): unknown;
}

function throwIf(refusal: string | undefined) {
  if (refusal) throw new Error(refusal);
}

function fromInbox(session: Session, key: string, stored: InboxMessage): Item {
  const { message, images, state, behavior, reason } = stored;
  const remove = () => session.ask({ type: "remove_messages", messageIds: [key] });
  if (state === "accepted" || state === "queued") {
    const { text: value, attachments } = readMessage(stored);
    const save = (text: string) => {
      const edited = writeMessage({ text, attachments }).message;
      return session.ask({ type: "edit_message", messageId: key, message: edited, was: message });
    };
    const edit = () => askText({ title: t("edit"), value, multiline: true, save });
    return { key, message, images, tag: t(behavior), edit, remove };
  }
  return {
    ...{ key, message, images, reason, remove },
    tag: t(state),
    tone: "warning",
    edit: () => takeBack(session, [{ messageId: key, message, images }]).then(throwIf),
    again: () => sendMessage(session, { message, images, behavior: "followUp" }).then(remove),
  };
}

function fromOutbox(session: Session, item: Outgoing): Item {
  const { key, message, images, refusal, behavior } = item;
  const remove = () => forget(key);
  const edit = async () => {
    throwIf(draftOf(session).restore(readMessage(item)));
    return remove();
  };
  const shared = { key, message, images, edit, remove };
  if (!refusal) {
    const connection = session.connection.value;
    // The server may have it, and would run both this and what it is changed into.
    const isOpen = item.tried && connection !== "refused";
    const offered = isOpen ? { ...shared, edit: undefined } : shared;
    if (connection === "live") return { ...offered, tag: t(behavior) };
    return { ...offered, tag: t(item.tried ? "unconfirmed" : "unsent"), tone: "warning" };
  }
  // Under its old key it would only get the same refusal again.
  const again = () =>
    keep({ ...item, key: randomId(), refusal: undefined, tried: false, duringRun: false }).then(
      remove,
    );
  return { ...shared, tag: t("refused"), tone: "error", reason: refusal.message, again };
}

function Gist(written: Written) {
  const { text, attachments } = readMessage(written);
  const { length: n } = written.images;
  const files = attachments.flatMap((item) => ("text" in item ? plain(item.name) : []));
  const attached = [...files, ...(n ? [t("images", { n })] : [])].join(", ");
  return (
    <>
      <span class="clip grow">{plain(text.slice(0, 400))}</span>
      {attached && <span class="clip muted">{attached}</span>}
    </>
  );
}

export function Queue({ session }: { session: Session }) {
  const state = session.state.value;
  const { inbox } = state;
  const drawn = underway(session).map(({ key }) => key);
  const stored = [...inbox].sort(([, a], [, b]) => a.at - b.at);
  const items: Item[] = [
    ...stored.flatMap(([key, item]) =>
      // pi is taking it up, so it is a prompt in the transcript or about to be one.
      opensRun(state, item) ? [] : [fromInbox(session, key, item)],
    ),
    ...queuedByExtensions(state).map((text, at) => ({
      key: `extension ${at}`,
      message: text ?? t("unknown"),
      images: [],
      tag: t("extension"),
    })),
    ...unsent(session).flatMap((item) => (inbox.has(item.key) ? [] : [fromOutbox(session, item)])),
  ].filter(({ key }) => !drawn.includes(key));
  if (!items.length) return null;
  return (
    <ul class="queue" aria-label={t("label")}>
      {items.map(({ key, message, images, tag, tone, reason, edit, again, remove }) => (
        <li key={key}>
          <span class={`tag ${tone ?? ""}`}>{tag}</span>
          <Gist message={message} images={images} />
          {again && <IconButton class="small" icon={RotateCw} label={t("again")} onClick={again} />}
          {edit && <IconButton class="small" icon={Pencil} label={t("edit")} onClick={edit} />}
          {remove && <IconButton class="small" icon={X} label={t("remove")} onClick={remove} />}
          {reason && <p class="muted">{plain(reason)}</p>}
        </li>
      ))}
    </ul>
  );
}
