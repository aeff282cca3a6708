// The way to drawing/cards.ts, which is loaded only once a page asks for a card.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import type { Wanted } from "./drawing/cards.ts";
import { drawnEntryTypes } from "./internals.ts";

export function cards(pi: ExtensionAPI, channel: Channel): void {
  let loaded: typeof import("./drawing/cards.ts") | undefined;
  channel.serve("card", async (wanted: Wanted, ctx) => {
    loaded ??= await import("./drawing/cards.ts");
    return loaded.card(wanted, ctx);
  });
  pi.on("tool_execution_end", ({ toolCallId }, ctx) => loaded?.finishCall(toolCallId, ctx));
  pi.on("session_start", (_event, ctx) => {
    const value = drawnEntryTypes(ctx);
    if (value.length) channel.report(ctx, "state", { name: "drawn_entries", value });
  });
}
