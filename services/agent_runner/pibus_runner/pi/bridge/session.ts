// Which file pi serves, moving within its tree, and keeping an interrupted answer.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

const INTERRUPTED = "pibus-interrupted";

function place(ctx: ExtensionContext) {
  const manager = ctx.sessionManager;
  const leaf = manager.getEntries().at(-1)?.id;
  return { file: manager.getSessionFile(), cwd: ctx.cwd, leaf, lostModel: lostModel(ctx) };
}

/** The session's model, if pi could not restore it and has put another provider's in its place. */
function lostModel(ctx: ExtensionContext): string | undefined {
  let answered: { provider: string; model: string } | undefined;
  let chosen: typeof answered;
  for (const entry of ctx.sessionManager.getBranch()) {
    if (entry.type === "model_change") {
      chosen = { provider: entry.provider, model: entry.modelId };
      answered = undefined;
    } else if (entry.type === "message" && entry.message.role === "assistant") {
      answered = entry.message;
    }
  }
  const last = answered ?? chosen;
  // A chosen model that routes is answered for by other providers.
  if (!ctx.model || !last || [last.provider, chosen?.provider].includes(ctx.model.provider)) return;
  return `${last.provider}/${last.model}`;
}

export function session(pi: ExtensionAPI, channel: Channel): void {
  pi.on("session_start", (_event, ctx) => {
    channel.report(ctx, "session_start", place(ctx));
  });
  channel.serve("place", (_args, ctx) => place(ctx));

  channel.serve("reload_models", async (_args, ctx) => {
    await ctx.modelRegistry.refresh({ allowNetwork: false });
  });

  // pi resumes a file at its last entry, so a move lasts only if an entry is written after it.
  pi.on("session_tree", (event) => {
    if (!event.summaryEntry) pi.appendEntry("pibus-branch", { version: 1 });
  });
  channel.serve("navigate", async (args: { entryId: string; summarize: boolean }, ctx) => {
    const target = ctx.sessionManager.getEntry(args.entryId);
    const { cancelled } = await ctx.navigateTree(args.entryId, { summarize: args.summarize });
    if (target?.type !== "message" || target.message.role !== "user") return { cancelled };
    return { cancelled, text: textOf(target.message.content) };
  });

  // Models are never sent an aborted message, so what was said goes in as a message of its own.
  channel.serve("keep_partial", (args: { text: string; leaf: string }, ctx) => {
    const branch = ctx.sessionManager.getBranch();
    const cut = branch.findIndex((entry) => entry.id === args.leaf);
    const index = branch.findLastIndex(
      (entry) =>
        (entry.type === "message" && entry.message.role !== "bashExecution") ||
        (entry.type === "custom_message" && entry.customType === INTERRUPTED),
    );
    // The conversation has moved on since, here, in a terminal or to another branch.
    if (index > cut) return;
    const last = branch[index];
    const message = last?.type === "message" ? last.message : undefined;
    const saved = message?.role === "assistant" && message.stopReason === "aborted";
    const text = saved ? textOf(message.content) : args.text;
    if (!text) return;
    pi.sendMessage({
      customType: INTERRUPTED,
      content: `Your last answer was cut off after this text:\n\n${text}`,
      display: !saved,
      details: { version: 1, text },
    });
  });
}

function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}
