// One summary, by the session's own model and pi's own prompt.
import { randomUUID } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import {
  compact,
  type ExtensionAPI,
  type ExtensionContext,
  type SessionManager,
  SettingsManager,
} from "@earendil-works/pi-coding-agent";
import {
  CHECKPOINT,
  type Checkpoint,
  listedFiles,
  type Message,
  type Survey,
  survey,
} from "./checkpoints.ts";
import { liveSession } from "./internals.ts";

export interface Plan {
  /** The checkpoint or period that the compactor saw. */
  basis: string;
  through: string;
  minTail: number;
}

export function piSettings(pi: ExtensionAPI, ctx: ExtensionContext): SettingsManager {
  return liveSession(ctx)?.settingsManager ?? SettingsManager.inMemory(pi.getSettings());
}

type Stream = NonNullable<Parameters<typeof compact>[7]>;

/** A request beside the conversation. Its cost is an entry of the session, under `kind`. */
export function paidStream(pi: ExtensionAPI, ctx: ExtensionContext, kind: string): Stream {
  return async (model, context, options) => {
    // The agent's own way to the provider has extensions' headers, and pi's timeouts and retries.
    const response = await (liveSession(ctx)?.agent.streamFunction(model, context, options) ??
      ctx.modelRegistry.streamSimple(model, context, options));
    const { usage, provider, model: id } = await response.result();
    if (usage.input + usage.output + usage.cacheRead + usage.cacheWrite && mayWrite(ctx)) {
      if (typeof pi.appendUsage === "function") {
        pi.appendUsage({ kind, provider, model: id, usage });
      } else {
        (ctx.sessionManager as SessionManager).appendUsage(kind, provider, id, usage);
      }
    }
    return response;
  };
}

/** Store a checkpoint, or say why there is none. It never rejects. */
export async function summarize(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  now: Survey,
  plan: Plan,
  reserveTokens: number,
  signal: AbortSignal,
): Promise<{ checkpoint?: Checkpoint; reason?: string; ms: number; tokens: number }> {
  const began = Date.now();
  let tokens = 0;
  let flaw: string | undefined;
  const ended = (result: object) => ({ ...result, ms: Date.now() - began, tokens });
  try {
    const [parent] = now.checkpoints;
    const { through, minTail } = plan;
    const range = { through, periods: [now.period, plan.basis], edits: now.edits(through) };
    const { tail, summary: previousSummary } = now.view(parent);
    const end = tail.findIndex(({ entry }) => entry.id === through) + 1;
    const messages = tail.slice(0, end).flatMap(({ said }) => said);
    const fileOps = listedFiles(ctx, parent);
    for (const { name, arguments: input } of messages.flatMap(callsOf)) {
      if (typeof input?.path !== "string") continue;
      if (name === "read") fileOps.read.add(input.path);
      if (name === "edit" || name === "write") fileOps.edited.add(input.path);
    }
    if (!ctx.model || !end || !now.holds(range)) return ended({ reason: "void" });

    // Each attempt is paid for, whatever becomes of it. So the compaction entry carries no usage.
    const stream: Stream = async (model, context, options) => {
      const response = await paidStream(pi, ctx, "compaction")(model, context, options);
      const { usage, content, stopReason } = await response.result();
      tokens += usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
      const blank = !content.some((block) => block.type === "text" && block.text.trim());
      if (stopReason === "stop") flaw = blank ? "empty" : undefined;
      else flaw = stopReason === "length" ? "cut_off" : "error";
      return response;
    };
    const preparation = {
      firstKeptEntryId: through,
      messagesToSummarize: messages,
      turnPrefixMessages: [],
      isSplitTurn: false,
      tokensBefore: 0,
      previousSummary,
      fileOps,
      settings: { enabled: true, reserveTokens, keepRecentTokens: 0 },
    };
    const _ = undefined; // keys, headers and instructions: the registry adds what is needed
    const retry = piSettings(pi, ctx).getRetrySettings();
    const level = ctx.thinkingLevel;
    const result = await Promise.race([
      compact(preparation, ctx.model, _, _, _, signal, level, stream, _, retry),
      // A provider that ignores the signal must not hold up the agent.
      new Promise<never>((_, reject) => {
        signal.addEventListener("abort", () => setTimeout(reject, 500));
      }),
    ]);
    if (signal.aborted || flaw) throw new Error(flaw);
    if (!survey(ctx).holds(range) || !mayWrite(ctx)) return ended({ reason: "void" });
    const checkpoint = {
      ...{ version: 1, id: randomUUID(), ...range, minTail, tookMs: Date.now() - began },
      ...{ summary: result.summary, ...(result.details as object) },
    };
    pi.appendEntry(CHECKPOINT, checkpoint);
    return ended({ checkpoint });
  } catch {
    // Only the kind of failure is told: a provider's message can quote the request.
    return ended({ reason: signal.aborted ? signal.reason : (flaw ?? "error") });
  }
}

export function callsOf(message: Message): { name: string; arguments?: { path?: unknown } }[] {
  if (message.role === "toolResult") return message.nestedCalls?.calls ?? [];
  return message.role === "assistant" ? message.content.filter((b) => b.type === "toolCall") : [];
}

/** False if a terminal pi has gone on with the idle session: our entry would hide its branch. */
export function mayWrite(ctx: ExtensionContext): boolean {
  const [path, last] = [ctx.sessionManager.getSessionFile(), ctx.sessionManager.getLeafEntry()];
  if (!ctx.isIdle() || !path || !last) return true;
  const end = Buffer.alloc(2 * Buffer.byteLength(JSON.stringify(last)));
  const file = openSync(path, "r");
  try {
    const size = readSync(file, end, 0, end.length, Math.max(0, fstatSync(file).size - end.length));
    const lastLine = end.toString("utf8", 0, size).trimEnd().split("\n").at(-1);
    return !!lastLine?.includes(`"id":"${last.id}"`);
  } finally {
    closeSync(file);
  }
}
