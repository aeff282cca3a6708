// Which file pi serves, and moving within its tree.
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";

export const INTERRUPTED = "pibus-interrupted";
export const isInterruption = (entry?: SessionEntry) =>
  entry?.type === "custom_message" && entry.customType === INTERRUPTED;

export const messageOf = (entry?: SessionEntry) =>
  entry?.type === "message" ? entry.message : undefined;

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
    const prompt = target?.type === "message" && target.message.role === "user" && target.message;
    // What was saved of an interrupted answer just now stays with the entry that it follows.
    const leaf = ctx.sessionManager.getLeafEntry();
    if (!prompt && isInterruption(leaf) && leaf?.parentId === args.entryId)
      return { cancelled: false };
    const { cancelled } = await ctx.navigateTree(args.entryId, { summarize: args.summarize });
    if (!prompt) return { cancelled };
    return { cancelled, text: textOf(prompt.content) };
  });
}

export function textOf(content: string | readonly { type: string; text?: string }[]): string {
  if (typeof content === "string") return content;
  return content.map((block) => (block.type === "text" ? block.text : "")).join("");
}
