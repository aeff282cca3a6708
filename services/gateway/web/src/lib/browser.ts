/** Browser services. A page on plain HTTP has no `randomUUID` and no async clipboard. */

import { signal } from "@preact/signals";
import { request } from "./http.ts";
import { texts } from "./i18n.ts";

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("");

const t = texts({
  noCopy: [
    "This browser did not let the page copy. Select the text and copy it yourself.",
    "浏览器不允许页面复制。请手动选中文字并复制。",
  ],
});

export async function copyText(text: string) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Safari copies only while something is selected.
  const source = Object.assign(document.createElement("pre"), { textContent: text || " " });
  Object.assign(source.style, { position: "fixed", top: "100%", webkitUserSelect: "text" });
  let filled = false;
  const fill = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
    filled = event.clipboardData !== null;
  };
  const focused = document.activeElement as HTMLElement | null;
  document.body.append(source);
  getSelection()?.selectAllChildren(source);
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy") && filled;
  document.removeEventListener("copy", fill);
  source.remove();
  // A field that has the focus gets its caret back only with a new one.
  focused?.blur();
  focused?.focus({ preventScroll: true });
  if (!copied) throw new Error(t("noCopy"));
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
