/** Moving in a session's tree, and making new sessions from it. */

import { navigate, sessionHref } from "../../lib/router.ts";
import { messageOf } from "../../protocol/pi.ts";
import type { Command } from "../../session/commands.ts";
import { current } from "../../session/current.ts";
import { readPrompt } from "../../session/message.ts";
import type { Session } from "../../session/session.ts";
import { viewOf } from "../../session/view.ts";
import { uncoverConversation } from "../../ui/panel.ts";
import { draftOf } from "../composer/drafts.ts";
import { goTo } from "../composer/submit.ts";
import { offerFiles } from "../project/steps.ts";

/** From the file: the prompt may be on any branch, and pi hands back only its text. */
async function promptAt(session: Session, entryId: string) {
  const { entries } = await session.page({ around: entryId, limit: 1, light: false });
  const said = entries.filter(({ id }) => id === entryId).map(messageOf)[0];
  return readPrompt(said?.role === "user" ? said.content : "").typed;
}

/** Run a command that makes another session, and open that. */
export async function moveTo(session: Session, command: Command) {
  const moved = await session.ask<{ sessionFile?: string; cancelled?: boolean }>(command);
  if (moved.cancelled || !moved.sessionFile) return null;
  navigate(sessionHref({ file: moved.sessionFile, site: session.target.value.site }));
  return current.value && { opened: current.value };
}

export async function fork(session: Session, entryId: string) {
  const prompt = await promptAt(session, entryId);
  const choice = await offerFiles(session, entryId);
  if (!choice) return;
  // The fork shares this session's folder, so it is this session whose files go back.
  if (choice.files) await session.ask({ type: "restore_files", entryId, force: choice.force });
  const moved = await moveTo(session, { type: "fork", entryId });
  if (moved) draftOf(moved.opened).restoreOrOffer(prompt);
}

/** Nothing moves until the edited prompt is sent. */
export async function editFrom(session: Session, entryId: string, summarize = false) {
  draftOf(session).beginEdit(await promptAt(session, entryId), entryId, summarize);
  uncoverConversation();
}

export async function continueFrom(session: Session, entryId: string, summarize = false) {
  const prompt = await promptAt(session, entryId);
  if (!(await goTo(session, entryId, summarize))) return;
  // A branch can end in a prompt that has no answer, and pi goes on from before it.
  if (prompt.text || prompt.attachments.length) draftOf(session).restoreOrOffer(prompt);
  await viewOf(session).show("bottom");
}
