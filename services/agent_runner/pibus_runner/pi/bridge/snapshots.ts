// Has the runner record the project's files around each turn that may change them.
import { randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { READS } from "./approval.ts";
import type { Channel } from "./channel.ts";

const RESTORED = "pibus-restore";
/** pi goes on without a snapshot when the runner is silent for this long, or slow for that long. */
const SILENT_MS = 3000;
const SLOW_MS = 30_000;

const isPrompt = (entry: SessionEntry) => entry.type === "message" && entry.message.role === "user";

/** The name under which the runner keeps what a prompt's turn or a restore changed. */
function stepOf(entry: SessionEntry): string[] {
  if (isPrompt(entry)) return [entry.id];
  const isRestore = entry.type === "custom_message" && entry.customType === RESTORED;
  return isRestore ? [(entry.details as { id: string }).id] : [];
}

export function snapshots(pi: ExtensionAPI, channel: Channel): void {
  const waiting = new Map<string, { silence: NodeJS.Timeout; end(taken: boolean): void }>();
  /** Whether the runner has said in time that it has a snapshot from before this turn's tools. */
  let before: Promise<boolean> | undefined;
  let hasTools = false;
  let expected = false;

  function ask(ctx: ExtensionContext, event: string, entry = ""): Promise<boolean> {
    const ticket = randomUUID();
    return new Promise((resolve) => {
      const end = (taken: boolean) => {
        clearTimeout(silence);
        clearTimeout(slow);
        waiting.delete(ticket);
        resolve(taken);
      };
      const silence = setTimeout(end, SILENT_MS, false).unref();
      const slow = setTimeout(end, SLOW_MS, false).unref();
      waiting.set(ticket, { silence, end });
      channel.report(ctx, event, { ticket, entry });
    });
  }
  channel.serve("files_wait", (ticket: string) => void waiting.get(ticket)?.silence.refresh());
  channel.serve("files_taken", (ticket: string) => waiting.get(ticket)?.end(true));

  function begin(ctx: ExtensionContext) {
    hasTools = true;
    before ??= ask(ctx, "files_before", ctx.sessionManager.getBranch().findLast(isPrompt)?.id);
    return before;
  }

  async function finish(ctx: ExtensionContext) {
    if (!hasTools) return;
    const began = before;
    [before, hasTools] = [undefined, false];
    // A runner that was too slow once is not waited for again.
    if (!began || (await unlessAborted(began, ctx.signal))) await ask(ctx, "files_after");
    else channel.report(ctx, "files_after", {});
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
    if (!(await unlessAborted(begin(ctx), ctx.signal)) && !ctx.signal?.aborted) {
      channel.report(ctx, "files_late", {});
    }
  });
  // Each step asks again, which costs little, since another runner may have taken over.
  pi.on("turn_end", async (_event, ctx) => {
    if (before && (await unlessAborted(before, ctx.signal))) before = undefined;
  });
  pi.on("message_start", ({ message }, ctx) => (message.role === "user" ? finish(ctx) : undefined));
  // Not `agent_settled`: during that, pi holds back the runner's answer.
  pi.on("agent_end", (_event, ctx) => finish(ctx));

  channel.serve("files_route", (id: string, { sessionManager }) => {
    const target = sessionManager.getEntry(id);
    if (!target) return { exists: false };
    const [own = ""] = stepOf(target);
    const here = sessionManager.getBranch().flatMap(stepOf);
    const there = sessionManager.getBranch(id).flatMap(stepOf);
    if (own) there.pop();
    const [isHere, isThere] = [new Set(here), new Set(there)];
    const back = here.filter((step) => !isThere.has(step));
    return { own, back, forth: there.filter((step) => !isHere.has(step)) };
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
