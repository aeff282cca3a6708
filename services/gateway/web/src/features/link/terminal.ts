/** What a session's state says about a terminal's pi. */

import { messageOf } from "../../protocol/pi.ts";
import type { State } from "../../session/state.ts";

/** An unlinked pi writes nothing while a tool runs, which can take this long. */
const QUIET_MS = 10 * 60_000;

export const inTerminal = (state: State) => state.named.get("host") === "terminal";

/** Whether the file ends in the middle of a run that is none of pibus's. */
export function seemsMidRun({ entries, hasAgent, interruption }: State, now: number): boolean {
  const last = entries.findLast((entry) => entry.type === "message");
  const message = last && messageOf(last);
  if (hasAgent || interruption || !last || now - Date.parse(last.timestamp) > QUIET_MS)
    return false;
  if (message?.role === "assistant") return message.stopReason === "toolUse";
  return message?.role === "user" || message?.role === "toolResult";
}

const quoted = (word: string) =>
  /^[\w/.:=@%+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** For a POSIX shell. */
export const resumeCommand = (pi: string[], cwd: string, file: string) =>
  `cd ${quoted(cwd)} && ${[...pi, "--session", file].map(quoted).join(" ")}`;
