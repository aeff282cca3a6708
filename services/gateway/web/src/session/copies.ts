/** Copies of what was last read, shown while the server cannot be reached. They end with the sign-in. */

import { clear, createStore, del, get, set, update } from "idb-keyval";
import { signedOut } from "../lib/http.ts";
import { STORE_PREFIX } from "../lib/stored.ts";

export interface Copy<T> {
  at: number;
  value: T;
}

const SESSIONS_KEPT = 20;
/** How long the server has to answer before a copy stands in for it. */
const PATIENCE_MS = 1200;

const store = createStore(`${STORE_PREFIX}copies`, "copies");

/** A copy is a convenience: a full disk must not get in the way. */
export async function keepCopy(name: string, value: unknown) {
  if (!signedOut.peek()) await set(name, { at: Date.now(), value }, store).catch(console.warn);
}

export async function keepSessionCopy(name: string, value: unknown) {
  if (signedOut.peek()) return;
  let dropped: string[] = [];
  const putFirst = (names: string[] = []) => {
    const all = [name, ...names.filter((other) => other !== name)];
    dropped = all.splice(SESSIONS_KEPT);
    return all;
  };
  await update("recent", putFirst, store).catch(console.warn);
  await Promise.all([keepCopy(name, value), ...dropped.map(dropCopy)]);
}

export const dropCopy = (name: string) => del(name, store);
export const dropCopies = () => clear(store);

/** Offer the copy, if there is one, once the server has had its time. */
export function standIn<T>(name: string, offer: (copy: Copy<T>) => void) {
  const look = async () => {
    const copy = await get<Copy<T>>(name, store);
    if (copy && !signedOut.peek()) offer(copy);
  };
  setTimeout(look, navigator.onLine ? PATIENCE_MS : 0);
}
