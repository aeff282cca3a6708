// "Ask before commands and edits". The choice is an entry of the session, so it outlives pi.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

const ENTRY = "pibus-approval";
const READS = new Set(["read", "grep", "find", "ls"]);

export function approval(pi: ExtensionAPI, channel: Channel): void {
  let enabled = false;

  pi.on("session_start", (_event, ctx) => {
    // From the whole file and not the branch: going back in the tree must not drop the guard.
    const entry = ctx.sessionManager
      .getEntries()
      .findLast((entry) => entry.type === "custom" && entry.customType === ENTRY);
    enabled = entry?.type === "custom" && (entry.data as { enabled: boolean }).enabled;
    channel.report(ctx, "approval", enabled);
  });

  channel.serve("set_approval", (args: { enabled: boolean }, ctx) => {
    if (args.enabled !== enabled) pi.appendEntry(ENTRY, { version: 1, enabled: args.enabled });
    enabled = args.enabled;
    channel.report(ctx, "approval", enabled);
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!enabled || READS.has(event.toolName)) return undefined;
    const input: Record<string, unknown> = event.input;
    const what = typeof input.command === "string" ? input.command : JSON.stringify(input, null, 2);
    // Without the signal, an abort would wait for the answer.
    const options = ctx.signal ? { signal: ctx.signal } : {};
    if (await ctx.ui.confirm(`Allow ${event.toolName}?`, what, options)) return undefined;
    return { block: true, reason: "The user did not allow this call." };
  });
}
