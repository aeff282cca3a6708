import { signal } from "@preact/signals";
import { narrow } from "../lib/browser.ts";

export const openPanel = signal<string | null>(null);

/** In a narrow window a panel covers the conversation. */
export function uncoverConversation() {
  if (narrow.peek()) openPanel.value = null;
}
