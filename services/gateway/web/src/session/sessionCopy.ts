/** The end of each recently read session, for when there is no connection. */

import { computed, effect } from "@preact/signals";
import { gathered } from "../lib/gathered.ts";
import type { Entry } from "../protocol/pi.ts";
import { dropCopy, keepSessionCopy, standIn } from "./copies.ts";
import { rows } from "./lists.ts";
import type { Session, SessionCopy } from "./session.ts";

const MOST_ENTRIES = 200;
const MOST_CHARACTERS = 1_000_000;

const nameOf = (file: string) => `session:${file}`;

function endOf(entries: readonly Entry[]): Entry[] {
  let size = 0;
  const last = entries.slice(-MOST_ENTRIES);
  const tooMany = last.findLastIndex((entry) => {
    size += JSON.stringify(entry).length;
    return size > MOST_CHARACTERS;
  });
  return last.slice(tooMany + 1);
}

/** Before the rows are taken out of the list, which knows their files. */
export function dropSessionCopies(keys: string[]) {
  for (const key of keys) {
    const row = rows.peek().get(key);
    if (row) void dropCopy(nameOf(row.file));
  }
}

/** Until the result is called. */
export function copySession(session: Session): () => void {
  const { file, site } = session.target.peek();
  if (file)
    standIn<SessionCopy>(
      nameOf(file),
      (copy) => copy.value.site === site && session.showCopy(copy),
    );
  const entries = computed(() => session.state.value.entries);
  const keep = gathered(() => {
    const [all, target] = [entries.peek(), session.target.peek()];
    if (!target.file) return;
    if (session.connection.peek() === "refused") return void dropCopy(nameOf(target.file));
    const end = endOf(all);
    const hasBefore = session.hasBefore.peek() || end.length < all.length;
    if (end.length)
      void keepSessionCopy(nameOf(target.file), { ...target, entries: end, hasBefore });
  });
  return effect(() => {
    const isSettled = ["live", "refused"].includes(session.connection.value);
    if (entries.value && isSettled) keep();
  });
}
