// "Ask before commands and edits". The choice is an entry of the session, so it outlives pi.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

const ENTRY = "pibus-approval";
const READS = new Set(["read", "grep", "find", "ls"]);

// pi loads the extension anew for each session, and this has to outlast that.
const mode = globalThis as { pibusApproval?: boolean };

export function approval(pi: ExtensionAPI, channel: Channel): void {
  let enabled = false;

  function set(wanted: boolean, ctx: ExtensionContext) {
    if (wanted !== enabled) pi.appendEntry(ENTRY, { version: 1, enabled: wanted });
    enabled = wanted;
    mode.pibusApproval = wanted;
    channel.report(ctx, "approval", enabled);
  }

  pi.on("session_start", (event, ctx) => {
    // From the whole file and not the branch: going back in the tree must not drop the guard.
    const entry = ctx.sessionManager
      .getEntries()
      .findLast((entry) => entry.type === "custom" && entry.customType === ENTRY);
    enabled = entry?.type === "custom" && (entry.data as { enabled: boolean }).enabled;
    // A fork or a clone has only one branch, or a part of it, and so may lack the latest choice.
    set(event.reason === "fork" ? (mode.pibusApproval ?? enabled) : enabled, ctx);
  });

  channel.serve("set_approval", (args: { enabled: boolean }, ctx) => set(args.enabled, ctx));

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
