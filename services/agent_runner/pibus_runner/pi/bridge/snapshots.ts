// Has the runner record the project's files around each turn that may change them.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { READS } from "./approval.ts";
import type { Channel } from "./channel.ts";

const RESTORED = "pibus-restore";
/** pi goes on without a snapshot when the runner is silent for this long, or slow for that long. */
const SILENT_MS = process.stdout.isTTY ? 750 : 5000;
const SLOW_MS = 30_000;

const isPrompt = (entry: SessionEntry) => entry.type === "message" && entry.message.role === "user";

/** The name under which the runner keeps what a prompt's turn or a restore changed. */
function stepOf(entry: SessionEntry): string[] {
  if (isPrompt(entry)) return [entry.id];
  const isRestore = entry.type === "custom_message" && entry.customType === RESTORED;
  return isRestore ? [(entry.details as { id: string }).id] : [];
}

/** Returns a function that asks for a snapshot, and says whether it was taken in time. */
function asking(channel: Channel) {
  const waiting = new Map<string, { silence: NodeJS.Timeout; end(taken: boolean): void }>();
  /** A runner that has let a wait run out gets no other until it is heard from. */
  let isSilent = false;
  const heard = (ticket: string) => {
    isSilent = false;
    return waiting.get(ticket);
  };
  channel.serve("files_wait", (ticket: string) => void heard(ticket)?.silence.refresh());
  channel.serve("files_taken", (ticket: string) => heard(ticket)?.end(true));

  return async (ctx: ExtensionContext, event: string, entry = ""): Promise<boolean> => {
    const ticket = randomUUID();
    channel.report(ctx, event, { ticket, entry });
    if (isSilent || !channel.attached()) return false;
    return new Promise((resolve) => {
      const end = (taken: boolean) => {
        clearTimeout(silence);
        clearTimeout(slow);
        waiting.delete(ticket);
        resolve(taken);
      };
      const giveUp = () => {
        isSilent = true;
        end(false);
      };
      const silence = setTimeout(giveUp, SILENT_MS).unref();
      const slow = setTimeout(end, SLOW_MS, false).unref();
      waiting.set(ticket, { silence, end });
    });
  };
}

export function snapshots(pi: ExtensionAPI, channel: Channel): void {
  const ask = asking(channel);
  /** From its first call of a tool that may write. `inTime` is about its first snapshot. */
  let turn: { inTime: Promise<boolean>; step?: Promise<boolean> } | undefined;
  let expected = false;

  function begin(ctx: ExtensionContext) {
    const prompt = () => ctx.sessionManager.getBranch().findLast(isPrompt)?.id;
    const step = turn?.step ?? ask(ctx, "files_before", prompt());
    turn = { inTime: turn?.inTime ?? step, step };
    return { ...turn, step };
  }

  async function finish(ctx: ExtensionContext) {
    const ended = turn;
    turn = undefined;
    if (!ended) return;
    const taken = ask(ctx, "files_after");
    // A runner that was too slow once is not waited for again.
    if (await unlessAborted(ended.inTime, ctx.signal)) await taken;
  }

  // The snapshot is taken while the model writes the call's arguments.
  pi.on("message_update", ({ assistantMessageEvent: event }, ctx) => {
    if (!expected && event.type.endsWith("_delta")) {
      expected = true;
      channel.report(ctx, "files_expected", {});
    }
    if (event.type !== "toolcall_start") return;
    const call = event.partial.content[event.contentIndex];
    if (call?.type === "toolCall" && !READS.has(call.name)) void begin(ctx);
  });

  pi.on("tool_call", async ({ toolName }, ctx) => {
    if (READS.has(toolName)) return;
    const { inTime, step } = begin(ctx);
    if (await unlessAborted(inTime, ctx.signal)) await unlessAborted(step, ctx.signal);
    else if (!ctx.signal?.aborted) channel.report(ctx, "files_late", {});
  });
  // Each step asks again, which costs little, since another runner may have taken over.
  pi.on("turn_end", async (_event, ctx) => {
    const now = turn;
    if (now && (await unlessAborted(now.inTime, ctx.signal))) now.step = undefined;
  });
  pi.on("message_start", ({ message }, ctx) => (message.role === "user" ? finish(ctx) : undefined));
  // Not `agent_settled`: during that, pi holds back the runner's answer.
  pi.on("agent_end", (_event, ctx) => finish(ctx));

  channel.serve("files_route", (id: string, { sessionManager }) => {
    const named = (entry: SessionEntry) => stepOf(entry).includes(id);
    const target = sessionManager.getEntry(id) ?? sessionManager.getEntries().find(named);
    if (!target) return { exists: false };
    const [own = ""] = stepOf(target);
    const here = sessionManager.getBranch().flatMap(stepOf);
    const there = sessionManager.getBranch(target.id).flatMap(stepOf);
    if (own) there.pop();
    const [isHere, isThere] = [new Set(here), new Set(there)];
    const back = here.filter((step) => !isThere.has(step));
    const reason = own && (target as { details?: { reason: string } }).details?.reason;
    return { own, reason, back, forth: there.filter((step) => !isHere.has(step)) };
  });

  channel.serve("files_restored", ({ text, details }: { text: string; details: object }) => {
    const message = { customType: RESTORED, content: text, display: true, details };
    pi.sendMessage(message, { triggerTurn: false });
  });
}

/** False if the signal comes before the result. */
function unlessAborted(result: Promise<boolean>, signal?: AbortSignal): Promise<boolean> {
  const aborted = new Promise<boolean>((resolve) => {
    if (signal?.aborted) resolve(false);
    const stop = () => resolve(false);
    signal?.addEventListener("abort", stop);
    result.then(() => signal?.removeEventListener("abort", stop));
  });
  return Promise.race([result, aborted]);
}
