import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { narrow } from "../lib/browser.ts";
import { closeOnBack } from "../lib/router.ts";

export const openPanel = signal<string | null>(null);

/** In a narrow window a panel covers the conversation. */
export function uncoverConversation() {
  if (narrow.peek()) openPanel.value = null;
}

/** For what covers a narrow window while it is drawn. */
export function useBackToClose(close: () => void) {
  useLayoutEffect(() => (narrow.value ? closeOnBack(() => close()) : undefined), [narrow.value]);
}
