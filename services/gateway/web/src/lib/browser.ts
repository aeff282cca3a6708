/** Browser services. A page on plain HTTP has no `randomUUID` and no async clipboard. */

import { signal } from "@preact/signals";
import { request } from "./http.ts";

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");

export async function copyText(text: string) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

/** Fetched first, so that a refusal is shown as an error and not saved as a file. */
export async function download(url: string, name: string) {
  const href = URL.createObjectURL(await (await request(url)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function media(query: string) {
  const list = matchMedia(query);
  const matches = signal(list.matches);
  list.addEventListener("change", () => {
    matches.value = list.matches;
  });
  return matches;
}

export const narrow = media("(max-width: 800px)");
export const touch = media("(pointer: coarse)");
export const prefersDark = media("(prefers-color-scheme: dark)");

export const MOD = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

/** Safari ends the composition before its Enter arrives, and marks that key only by code 229. */
export const composing = (event: KeyboardEvent) => event.isComposing || event.keyCode === 229;

/** Waits, then throws if `signal` was aborted meanwhile. */
export async function pause(ms: number, signal?: AbortSignal) {
  await new Promise((resolve) => setTimeout(resolve, ms));
  signal?.throwIfAborted();
}
