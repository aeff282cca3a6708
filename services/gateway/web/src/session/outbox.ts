/**
 * Messages that the server has not acknowledged yet, kept in IndexedDB across reloads.
 *
 * A message's key is its `idempotencyKey`, which holds within one session. So a message is bound
 * to a file before it is first sent, and may then be sent any number of times, from any tab.
 */

import { signal } from "@preact/signals";
import { createStore, del, set, update, values } from "idb-keyval";
import { STORE_PREFIX } from "../lib/stored.ts";
import type { Image } from "../protocol/generated.ts";

export interface Outgoing {
  key: string;
  /** Missing for a new session that the server has not named yet. */
  file?: string;
  site?: string;
  cwd?: string;
  message: string;
  images: Image[];
  behavior: "steer" | "followUp";
  at: number;
  /** Why the server refused it. It then waits for the user. */
  refusal?: { code: string; message: string };
}

const store = createStore(`${STORE_PREFIX}outbox`, "messages");
const otherTabs = new BroadcastChannel(`${STORE_PREFIX}outbox`);

export const outbox = signal<Outgoing[]>([]);

async function read() {
  const saved = await values<Outgoing | undefined>(store);
  outbox.value = saved.filter((item) => item !== undefined).sort((a, b) => a.at - b.at);
}

async function changed(write: Promise<void>) {
  await write;
  otherTabs.postMessage(null);
  await read();
}

otherTabs.onmessage = read;
export const outboxRead = read();

export const keep = (item: Outgoing) => changed(set(item.key, item, store));
export const forget = (key: string) => changed(del(key, store));

/** One transaction, so that of two tabs that each opened a new session only one wins. */
export const bind = (key: string, file: string) =>
  changed(update<Outgoing | undefined>(key, (item) => item && { file, ...item }, store));
