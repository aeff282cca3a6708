/** Noticing that messages which were on screen are no longer on the session's branch. */

import { effect, signal, untracked } from "@preact/signals";
import { isRefusal } from "../lib/http.ts";
import { stored } from "../lib/stored.ts";
import { detailsOf } from "./details.ts";
import { perSession } from "./perSession.ts";
import { retryLater } from "./server.ts";
import type { Session } from "./session.ts";

const REMEMBERED_SESSIONS = 200;

/** By file, oldest first. Stored, because the branch can also move while the page is closed. */
const lastShown = stored<[file: string, entryId: string][]>("lastShown", []);

/** The last of those messages, until the user has gone to it or dismissed the notice. */
export const leftBehind = perSession(() => signal<string | null>(null));

export function watchBranch(session: Session): () => void {
  const left = leftBehind(session);
  let shown: string | undefined;

  // It may only be further back than the entries at hand.
  const check = (entryId: string) =>
    session.page({ around: entryId, limit: 1 }).then(
      ({ active }) => {
        if (!active) left.value = entryId;
      },
      (error) => isRefusal(error, "not_found") || retryLater(error),
    );

  return effect(() => {
    const entries = detailsOf(session).entries.value;
    const { file } = session.target.peek();
    if (!file || !session.loaded.value) return;
    const isHere = (entryId: string | null) => entries.some(({ id }) => id === entryId);
    const before = shown ?? lastShown.peek().find(([other]) => other === file)?.[1];
    if (before && !isHere(before)) untracked(() => check(before));
    if (left.value && isHere(left.value)) left.value = null;
    shown = entries.findLast(({ type }) => type === "message")?.id ?? "";
    const kept = left.value ?? shown;
    const others = lastShown.peek().filter(([other]) => other !== file);
    if (kept) lastShown.value = [...others.slice(1 - REMEMBERED_SESSIONS), [file, kept]];
  });
}
