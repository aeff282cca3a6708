/**
 * Messages that the server has not acknowledged yet, kept in IndexedDB across reloads.
 *
 * A message's key is its `idempotencyKey`, which holds within one session. So a message is bound
 * to a file before it is first sent, and may then be sent any number of times, from any tab.
 */

import { signal } from "@preact/signals";
import { createStore, del, set, update, values } from "idb-keyval";
import { STORE_PREFIX } from "../lib/stored.ts";
import type { Written } from "./message.ts";

export interface Outgoing extends Written {
  key: string;
  /** Missing for a new session that the server has not named yet. */
  file?: string;
  site?: string;
  /** Only for a chat's first message. */
  cwd?: string;
  behavior: "steer" | "followUp";
  at: number;
  /** It was written while the page showed a run, and waits with that run if it is interrupted. */
  duringRun?: boolean;
  /** It has been on a socket, so the server may have it. */
  tried?: boolean;
  /** Why the server refused it. It then waits for the user. */
  refusal?: { code: string; message: string };
}

const store = createStore(`${STORE_PREFIX}outbox`, "messages");
const otherTabs = new BroadcastChannel(`${STORE_PREFIX}outbox`);

export const outbox = signal<Outgoing[]>([]);

const inOrder = (items: Outgoing[]) => items.sort((a, b) => a.at - b.at);

let changes = 0;

async function read() {
  const startedAt = changes;
  const saved = await values<Outgoing | undefined>(store);
  // A change made meanwhile is not in this answer, and will read again.
  if (changes !== startedAt) return;
  outbox.value = inOrder(saved.filter((item) => item !== undefined));
}

/** Show `now` at once, because the disk can be slower than the model. */
async function change(now: Outgoing[], write: Promise<void>) {
  changes++;
  outbox.value = now;
  try {
    await write;
    otherTabs.postMessage(null);
  } finally {
    await read();
  }
}

otherTabs.onmessage = read;
read();

const without = (key: string) => outbox.peek().filter((item) => item.key !== key);

export const keep = (item: Outgoing) =>
  change(inOrder([...without(item.key), item]), set(item.key, item, store));

export const forget = (key: string) => change(without(key), del(key, store));

export const markTried = (key: string) =>
  change(
    outbox.peek().map((item) => (item.key === key ? { ...item, tried: true } : item)),
    update<Outgoing | undefined>(key, (item) => item && { ...item, tried: true }, store),
  );

/** One transaction, so that of two tabs that each opened a new session only one wins. */
export const bind = (key: string, file: string) =>
  change(
    outbox.peek(),
    update<Outgoing | undefined>(key, (item) => item && { file, ...item }, store),
  );
