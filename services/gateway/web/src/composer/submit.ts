/** What Enter does: run a built-in command or a shell command, or send a message. */

import { allActions } from "../app/actions.ts";
import { href, navigate, route } from "../app/router.ts";
import { refuseIfTooEarly } from "../chat/actions.ts";
import { randomId } from "../lib/browser.ts";
import { serverNow } from "../lib/clock.ts";
import { texts } from "../lib/i18n.ts";
import type { Image } from "../protocol/generated.ts";
import { detailsOf } from "../session/details.ts";
import { isPrompt } from "../session/facts.ts";
import { keep, type Outgoing } from "../session/outbox.ts";
import type { Session } from "../session/session.ts";
import { viewOf } from "../transcript/view.ts";
import { allArrive, arrivingIn } from "./arrivals.ts";
import { compose } from "./attachments.ts";
import { draftOf } from "./drafts.ts";

const t = texts({
  noArgument: [
    "/{name} is a command that takes no text. To send this as a message, start it differently.",
    "/{name} 命令不接受文字。若要作为消息发送，请换一个开头。",
  ],
});

export function sendMessage(
  session: Session,
  content: Pick<Outgoing, "message" | "images" | "behavior">,
) {
  const { file, site } = session.target.value;
  const place = file ? { file, site } : { cwd: session.startedIn ?? "", site };
  return keep({ ...content, ...place, key: randomId(), at: serverNow() });
}

/** Or a reload would go back to the search hit that the session was opened at. */
function forgetHit() {
  const { path, params } = route.value;
  if (params.entry) navigate(href(path, { ...params, entry: null, q: null }), { replace: true });
}

export async function submit(session: Session, behavior: Outgoing["behavior"]) {
  const draft = draftOf(session);
  const view = viewOf(session);
  const typed = draft.text.value;
  const text = typed.trim();
  const [, name, argument] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
  const [, bangs, command] = /^(!!?)\s*([^!\s].*)$/s.exec(text) ?? [];
  const action = name ? allActions().find(({ slash }) => slash === name) : undefined;
  if (!action) refuseIfTooEarly(session, name);
  else if (argument && !action.takesArgument)
    throw new Error(t("noArgument", { name: name ?? "" }));
  if (!action && !command && arrivingIn(draft).length) {
    draft.held.value = typed;
    const isWhole = await allArrive(draft);
    draft.held.value = null;
    if (!isWhole || draft.text.value !== typed) return;
  }
  const attachments = draft.attachments.value;
  if (!text && !attachments.length) return;
  draft.write("");
  if (!action) {
    view.show("bottom");
    forgetHit();
  }
  try {
    if (action) await action.run(argument);
    else if (command)
      await session.ask({ type: "bash", command, excludeFromContext: bangs === "!!" });
    else {
      draft.attach([]);
      const { busy, entries } = detailsOf(session);
      if (!busy.value) view.sentAfter.value = { promptId: entries.value.findLast(isPrompt)?.id };
      await sendMessage(session, { ...compose(text, attachments), behavior });
    }
  } catch (error) {
    draft.restore(typed);
    if (!draft.attachments.value.length) draft.attach(attachments);
    throw error;
  }
}

interface Returned {
  messageId: string;
  message: string;
  images: Image[];
}

/** Move messages from the inbox to the composer. They leave the server only once they are here. */
export async function takeBack(session: Session, messages: Returned[]) {
  if (!messages.length) return;
  const text = messages.map(({ message }) => message).join("\n\n");
  draftOf(session).restore(
    text,
    messages.flatMap(({ images }) => images ?? []),
  );
  await session.ask({ type: "remove_messages", messageIds: messages.map((m) => m.messageId) });
}

export async function stop(session: Session) {
  const { messages } = await session.ask<{ messages: Returned[] }>({ type: "stop" });
  await takeBack(session, messages);
}
