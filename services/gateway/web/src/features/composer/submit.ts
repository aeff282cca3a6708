/** What Enter does: run a built-in command or a shell command, or send a message. */

import { randomId } from "../../lib/browser.ts";
import { serverNow } from "../../lib/clock.ts";
import { reasonOf } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { href, navigate, route } from "../../lib/router.ts";
import type { Image } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import { isPrompt } from "../../session/facts.ts";
import { begin } from "../../session/longCommand.ts";
import { keep, type Outgoing } from "../../session/outbox.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import type { Action } from "../../ui/action.tsx";
import { toast } from "../../ui/toast.tsx";
import { allArrive, arrivingIn } from "./arrivals.ts";
import { compose } from "./attachments.ts";
import { draftOf } from "./drafts.ts";

const t = texts({
  back: ["Put the command back", "放回命令"],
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

function showEnd(session: Session) {
  viewOf(session).show("bottom");
  // Or a reload would go back to the search hit that the session was opened at.
  const { path, params } = route.value;
  if (params.entry) navigate(href(path, { ...params, entry: null, q: null }), { replace: true });
}

export async function submit(session: Session, builtIns: Action[], behavior: Outgoing["behavior"]) {
  const draft = draftOf(session);
  const typed = draft.text.value;
  const run = commandIn(session, builtIns, typed.trim());
  if (!run) return sendDraft(session, behavior);
  draft.write("");
  try {
    await run();
  } catch (error) {
    // Joined to what has been typed since, a command would take that as its argument.
    const putBack = async () => draft.restore(typed);
    if (draft.text.value)
      toast({ text: reasonOf(error), error: true, action: { label: t("back"), run: putBack } });
    else {
      putBack();
      throw error;
    }
  }
}

/** A built-in command or a shell command. Neither takes the attachments. */
function commandIn(
  session: Session,
  builtIns: Action[],
  text: string,
): (() => unknown) | undefined {
  const [, name = "", argument] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
  const action = builtIns.find(({ slash }) => slash === name);
  if (action) {
    if (action.refusal) throw new Error(action.refusal);
    if (argument && !action.takesArgument) throw new Error(t("noArgument", { name }));
    return () => action.run(argument);
  }
  const [, bangs, command] = /^(!!?)\s*([^!\s].*)$/s.exec(text) ?? [];
  if (!command) return;
  return () => {
    showEnd(session);
    const bash = { type: "bash", command, excludeFromContext: bangs === "!!" };
    return begin(
      session,
      bash,
      (record) => record.type === "shell_start" && record.command === command,
    );
  };
}

async function sendDraft(session: Session, behavior: Outgoing["behavior"]) {
  const draft = draftOf(session);
  const typed = draft.text.value;
  if (arrivingIn(draft).length) {
    draft.held.value = typed;
    const isWhole = await allArrive(draft);
    draft.held.value = null;
    if (!isWhole || draft.text.value !== typed) return;
  }
  const attachments = draft.attachments.value;
  if (!typed.trim() && !attachments.length) return;
  draft.write("");
  draft.attach([]);
  showEnd(session);
  const { busy, entries } = detailsOf(session);
  if (!busy.value)
    viewOf(session).sentAfter.value = { promptId: entries.value.findLast(isPrompt)?.id };
  try {
    await sendMessage(session, { ...compose(typed.trim(), attachments), behavior });
  } catch (error) {
    draft.restore(typed);
    draft.attach([...attachments, ...draft.attachments.value]);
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
  // A template would take the text joined to it as its arguments, so it stays in the list.
  const isAlone = messages.length === 1 && !draftOf(session).text.value;
  await takeBack(
    session,
    messages.filter(({ message }) => isAlone || !message.startsWith("/")),
  );
}
