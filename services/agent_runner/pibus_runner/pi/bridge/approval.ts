// "Ask before commands and edits". The choice is an entry of the session, so it outlives pi.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

const ENTRY = "pibus-approval";
const READS = new Set(["read", "grep", "find", "ls"]);

// pi loads the extension anew for each session, and this has to outlast that.
const mode = globalThis as { pibusApproval?: boolean };

export function approval(pi: ExtensionAPI, channel: Channel): void {
  let enabled = false;
  const questions = new Set<object>();
  /** Calls that got a no, and whose result pi has not saved yet. */
  const declined = new Set<string>();

  /** A dialog has only texts, so this tells clients which ones are about which call. */
  const announce = (ctx: ExtensionContext) =>
    channel.report(ctx, "state", { name: "approval_questions", value: [...questions] });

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
    // Another tool's `command` may be only a part of what it does.
    const { command, timeout: _, ...rest } = input;
    const isCommand = typeof command === "string" && !Object.keys(rest).length;
    const what = isCommand ? command : JSON.stringify(input, null, 2);
    const { toolCallId, toolName: tool } = event;
    const title = `Allow ${tool}?`;
    const question = { toolCallId, tool, title, form: isCommand ? "command" : "arguments" };
    // Without the signal, an abort would wait for the answer.
    const options = ctx.signal ? { signal: ctx.signal } : {};
    questions.add(question);
    announce(ctx);
    const allowed = await ctx.ui.confirm(title, what, options);
    questions.delete(question);
    announce(ctx);
    if (allowed) return undefined;
    declined.add(toolCallId);
    channel.report(ctx, "state", { name: "approval_declined", value: [...declined] });
    return { block: true, reason: "The user did not allow this call." };
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "toolResult" || !declined.delete(message.toolCallId)) return undefined;
    return { message: { ...message, details: { pibus: { version: 1, declined: true } } } };
  });
}
