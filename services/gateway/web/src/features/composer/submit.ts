/** What Enter does: run a built-in command or a shell command, or send a message. */

import { untracked } from "@preact/signals";
import { randomId } from "../../lib/browser.ts";
import { serverNow } from "../../lib/clock.ts";
import { texts } from "../../lib/i18n.ts";
import { href, navigate, route } from "../../lib/router.ts";
import { detailsOf } from "../../session/details.ts";
import { isPrompt } from "../../session/facts.ts";
import { begin } from "../../session/longCommand.ts";
import {
  isCommand,
  type Message,
  readMessage,
  shellCommand,
  textOnly,
  type Written,
  writeMessage,
} from "../../session/message.ts";
import { forget, keep, type Outgoing, outbox } from "../../session/outbox.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import type { Action } from "../../ui/action.tsx";
import { report, toast } from "../../ui/toast.tsx";
import { offerFiles } from "../project/steps.ts";
import { allArrive, arrivingIn } from "./arrivals.ts";
import { draftOf } from "./drafts.ts";

const t = texts({
  noAttachments: [
    "/{name} is an extension's command, and cannot take attachments. Remove them to run it.",
    "/{name} 是扩展的命令，不能带附件。请移除附件后再运行。",
  ],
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
  const isFirst = session.openedUnused && detailsOf(session).empty.value;
  const cwd = isFirst ? session.project.cwd : undefined;
  const place = file ? { file, cwd, site } : { cwd: session.startedIn ?? "", site };
  const duringRun = session.state.value.running;
  return keep({ ...content, ...place, duringRun, key: randomId(), at: serverNow() });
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
    if (draft.edit.value && !draft.text.value) draft.write(typed);
    else draft.restoreOrOffer(textOnly(typed));
    throw error;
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
  const shell = shellCommand(text);
  if (!shell) return;
  return async () => {
    const leaf = viewOf(session).otherLeaf.value;
    if (leaf && !(await goTo(session, leaf)))
      return draftOf(session).restoreOrOffer(textOnly(text));
    showEnd(session);
    return begin(
      session,
      { type: "bash", ...shell },
      (record) => record.type === "shell_start" && record.command === shell.command,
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
  const { message } = draft;
  if (draft.leaving.value || !(typed.trim() || message.attachments.length)) return;
  draft.leaving.value = true;
  try {
    const preparing = prepare(session, message);
    if (preparing && !(await preparing)) return;
  } finally {
    draft.leaving.value = false;
  }
  draft.clear();
  showEnd(session);
  const { busy, entries } = detailsOf(session);
  if (!busy.value)
    viewOf(session).sentAfter.value = { promptId: entries.value.findLast(isPrompt)?.id };
  try {
    await sendMessage(session, { ...writeMessage({ ...message, text: typed.trim() }), behavior });
  } catch (error) {
    draft.restoreOrOffer(message);
    throw error;
  }
}

/** What only the server can do or tell before a message goes. Most need none, and go offline too. */
function prepare(session: Session, { text, attachments }: Message): Promise<boolean> | undefined {
  const name = attachments.length ? /^\/(\S+)/.exec(text.trim())?.[1] : undefined;
  const edit = draftOf(session).edit.value;
  const from = edit?.entryId ?? viewOf(session).otherLeaf.value;
  if (!name && !from) return;
  return (async () => {
    const commands = name ? await detailsOf(session).loadCommands() : [];
    if (name && commands.some((known) => known.name === name && known.source === "extension")) {
      throw new Error(t("noAttachments", { name }));
    }
    return !from || goTo(session, from, edit?.summarize);
  })();
}

/** Have pi go on from an entry, or from just before a prompt. False if someone says no. */
export async function goTo(session: Session, entryId: string, summarize = false) {
  const files = await offerFiles(session, entryId);
  if (!files) return false;
  const command = { type: "navigate_tree", entryId, summarize, ...files };
  const moved = await session.ask<{ cancelled?: boolean } | undefined>(command);
  session.draw();
  return !moved?.cancelled;
}

type Returned = Written & { messageId: string };

/**
 * Move messages from the inbox to the composer. They leave the server only once they are here, so
 * those that the composer cannot take stay in the list. Returns why it could not.
 */
export async function takeBack(session: Session, messages: Returned[]) {
  const commandsLast = messages
    .toReversed()
    .sort((a, b) => Number(isCommand(a.message)) - Number(isCommand(b.message)));
  const messageIds: string[] = [];
  let refusal: string | undefined;
  for (const { messageId, message, images } of commandsLast) {
    const refused = draftOf(session).restore(readMessage({ message, images: images ?? [] }));
    if (refused) refusal = refused;
    else messageIds.push(messageId);
  }
  if (messageIds.length) await session.ask({ type: "remove_messages", messageIds });
  return refusal;
}

export async function stop(session: Session) {
  const { messages } = await session.ask<{ messages: Returned[] }>({ type: "stop" });
  await takeBack(session, messages);
}

/**
 * A chat whose first message was refused has no file, and nothing leads back to it. So the message
 * returns to the draft of whichever new chat of its project is open.
 */
export function takeBackRefused(session: Session) {
  const { cwd, site } = session.target.value;
  if (!session.openedUnused || !session.loaded.value || !detailsOf(session).empty.value) return;
  const isHere = (item: Outgoing) => item.site === site && item.cwd === cwd;
  for (const item of outbox.value.filter(isHere).toReversed()) {
    if (!item.refusal || untracked(() => draftOf(session).restore(readMessage(item)))) continue;
    toast({ text: item.refusal.message, error: true });
    forget(item.key).catch(report);
  }
}
