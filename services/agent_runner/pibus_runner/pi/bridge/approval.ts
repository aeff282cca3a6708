// "Ask before commands and edits". The choice is an entry of the session, so it outlives pi.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

const ENTRY = "pibus-approval";
const ALWAYS = "pibus-always-allowed";
export const READS = new Set(["read", "grep", "find", "ls"]);

/** Every call of a tool, or only one exact command of it. */
interface Rule {
  tool: string;
  command?: string;
}

// pi loads the extension anew for each session, and this has to outlast that.
const mode = globalThis as { pibusApproval?: boolean };

export function approval(pi: ExtensionAPI, channel: Channel): void {
  let enabled = false;
  let rules: Rule[] = [];
  /** Each with the narrowest rule that would allow its call. */
  const questions = new Map<{ toolCallId: string }, Rule>();
  /** Calls that got a no, and whose result pi has not saved yet. */
  const declined = new Set<string>();

  /** A dialog has only texts, so this tells clients which ones are about which call. */
  const announce = (ctx: ExtensionContext) =>
    channel.report(ctx, "state", { name: "approval_questions", value: [...questions.keys()] });

  function setRules(wanted: Rule[], ctx: ExtensionContext) {
    // With the session's id, because a fork or a copy has the entry too, and must ask again.
    const session = ctx.sessionManager.getSessionId();
    pi.appendEntry(ALWAYS, { version: 1, session, rules: wanted });
    rules = wanted;
  }

  function set(wanted: boolean, ctx: ExtensionContext) {
    if (wanted !== enabled) pi.appendEntry(ENTRY, { version: 1, enabled: wanted });
    if (!wanted && rules.length) setRules([], ctx);
    enabled = wanted;
    mode.pibusApproval = wanted;
    channel.report(ctx, "approval", enabled);
  }

  pi.on("session_start", (event, ctx) => {
    // From the whole file and not the branch: going back in the tree must not drop the guard.
    const last = <T>(type: string) => {
      const entry = ctx.sessionManager
        .getEntries()
        .findLast((entry) => entry.type === "custom" && entry.customType === type);
      return entry?.type === "custom" ? (entry.data as T) : undefined;
    };
    enabled = last<{ enabled: boolean }>(ENTRY)?.enabled ?? false;
    const always = last<{ session: string; rules: Rule[] }>(ALWAYS);
    rules = always?.session === ctx.sessionManager.getSessionId() ? always.rules : [];
    // A fork or a clone has only one branch, or a part of it, and so may lack the latest choice.
    set(event.reason === "fork" ? (mode.pibusApproval ?? enabled) : enabled, ctx);
  });

  channel.serve("set_approval", (args: { enabled: boolean }, ctx) => set(args.enabled, ctx));

  channel.serve("allow_always", (args: { toolCallId: string; scope: string }, ctx) => {
    const [, rule] = [...questions].find(([asked]) => asked.toolCallId === args.toolCallId) ?? [];
    if (!rule) throw new Error("That call is no longer asked about.");
    if (args.scope !== "tool" && rule.command === undefined) {
      throw new Error("That call is not a command.");
    }
    setRules([...rules, args.scope === "tool" ? { tool: rule.tool } : rule], ctx);
  });

  pi.on("tool_call", async (event, ctx) => {
    if (!enabled || READS.has(event.toolName)) return undefined;
    const input: Record<string, unknown> = event.input;
    // Another tool's `command` may be only a part of what it does.
    const { command, timeout: _, ...rest } = input;
    const isCommand = typeof command === "string" && !Object.keys(rest).length;
    const what = isCommand ? command : JSON.stringify(input, null, 2);
    const { toolCallId, toolName: tool } = event;
    const rule = isCommand ? { tool, command } : { tool };
    const covers = (known: Rule) =>
      known.tool === tool && [undefined, rule.command].includes(known.command);
    if (rules.some(covers)) return undefined;
    const title = `Allow ${tool}?`;
    const question = { toolCallId, tool, title, form: isCommand ? "command" : "arguments" };
    // Without the signal, an abort would wait for the answer.
    const options = ctx.signal ? { signal: ctx.signal } : {};
    questions.set(question, rule);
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
