import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { narrow } from "../lib/browser.ts";
import { closeOnBack } from "../lib/router.ts";
import { STORE_PREFIX } from "../lib/stored.ts";

const AT_RELOAD = `${STORE_PREFIX}terminal-open`;

export const openPanel = signal<string | null>(sessionStorage.getItem(AT_RELOAD));

// Work in a terminal goes on through a reload, so it stays in sight.
openPanel.subscribe((id) => {
  if (id === "terminal") sessionStorage.setItem(AT_RELOAD, id);
  else sessionStorage.removeItem(AT_RELOAD);
});

/** In a narrow window a panel covers the conversation. */
export function uncoverConversation() {
  if (narrow.peek()) openPanel.value = null;
}

/** For what covers a narrow window while it is drawn. */
export function useBackToClose(close: () => void) {
  useLayoutEffect(() => (narrow.value ? closeOnBack(() => close()) : undefined), [narrow.value]);
}
