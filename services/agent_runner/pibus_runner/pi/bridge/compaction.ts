// Makes the summaries that the compactor plans (docs/compaction.md). What must be decided inside one
// of pi's hooks is decided here: whether a checkpoint still holds, fits, and is committed now.
// Whenever a hook here does nothing, pi's own compaction is still in place.
import {
  calculateContextTokens,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  type SessionBoundaryDraft,
} from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import {
  CHECKPOINT,
  type Checkpoint,
  estimate,
  listedFiles,
  type Message,
  type Survey,
  summaryMessage,
  survey,
  without,
} from "./checkpoints.ts";
import { liveSession } from "./internals.ts";
import { type Config, type Gauge, measure, outlineRows } from "./sizes.ts";
import { type Plan, piSettings, summarize } from "./summary.ts";
import { cutResults, isSmall, promptTokens, reserveFor, scaleToWindow } from "./window.ts";

const DIAGNOSTICS = "pi-press-diagnostics";
const LEAST_ROOM_TOKENS = 1024; // a summary and one short turn
const OUTLINE_DELAY_MS = 10; // lets the request to the model go out first

export function compaction(pi: ExtensionAPI, channel: Channel): void {
  let config: Config | undefined; // none while pi-press is loaded, and once the session has ended
  let job: { done: Promise<void>; stop: AbortController } | undefined;
  let native: { began: number; reason: string; requests: number } | undefined;
  let applied: string | undefined; // the checkpoint that the last request was made with
  let appliedAt = 0;
  let known: string | undefined; // the newest checkpoint of the last outline
  let sent = 0; // the estimated size of the last request
  let gauge: Gauge | undefined;
  let warned: string | undefined;
  let decided = () => {};
  let boundaries: (() => void)[] = [];

  const note = (ctx: ExtensionContext, kind: string, reason?: string, numbers = {}) =>
    channel.report(ctx, "compaction_event", { kind, reason, numbers });

  const measured = (ctx: ExtensionContext, now: Survey) =>
    measure(pi, ctx, now, { config, gauge, applied });

  function warn(ctx: ExtensionContext, text: string): void {
    if (text !== warned) ctx.ui.notify(text, "warning");
    warned = text;
  }

  /** What a small window holds of these messages, once pi has had its chance to compact. */
  function fitted(ctx: ExtensionContext, messages: Message[]): Message[] {
    const window = ctx.model?.contextWindow ?? 0;
    if (!isSmall(window) || !piSettings(pi, ctx).getCompactionEnabled()) return messages;
    const prompt = promptTokens(liveSession(ctx));
    const undercount = gauge ? Math.max(1, gauge.counted / (prompt + gauge.estimated)) : 1;
    return cutResults(messages, (window - reserveFor(window)) / undercount - prompt);
  }

  function outline(ctx: ExtensionContext, urgent = false): void {
    if (!config || !ctx.model) return;
    const now = survey(ctx);
    const { window, settings, hardLimit, size, fits } = measured(ctx, now);
    const [newest] = now.checkpoints;
    if (known && known !== now.period && !now.checkpoints.some(({ id }) => id === known)) {
      note(ctx, "void");
    }
    known = newest?.id;
    const prompt = promptTokens(liveSession(ctx));
    const cramped =
      settings.enabled &&
      window > 0 &&
      window - settings.reserveTokens - prompt < LEAST_ROOM_TOKENS;
    if (cramped) {
      warn(
        ctx,
        `${ctx.model.id} has a window of ${window} tokens. pi's instructions and tools take about ` +
          `${prompt}, and ${settings.reserveTokens} are reserved for answers, which leaves too ` +
          "little for the conversation. Give the model a larger window, or pi fewer instructions, skills and tools.",
      );
    }
    channel.report(ctx, "compaction_outline", {
      model: `${ctx.model.provider}/${ctx.model.id}`,
      ...{
        window,
        hardLimit,
        ...settings,
        cramped,
        urgent,
        running: !ctx.isIdle(),
        tokens: size(newest),
      },
      basis: newest?.id ?? now.period,
      checkpoint: newest && (newest.id === applied ? "applied" : fits(newest) ? "ready" : "unfit"),
      summarizing: job !== undefined,
      compactedAt: Date.parse(now.compaction?.timestamp ?? "") || 0,
      rows: outlineRows(now, newest, size(newest)),
    });
  }

  function outlineSoon(_event: unknown, ctx: ExtensionContext): void {
    setTimeout(() => {
      try {
        outline(ctx);
      } catch (error) {
        console.error("pibus: no outline for the compactor:", error); // uncaught, it would end pi
      }
    }, OUTLINE_DELAY_MS);
  }

  function commit(ctx: ExtensionContext, now: Survey, checkpoint: Checkpoint, waitedMs = 0) {
    const { id, summary, readFiles, modifiedFiles, tookMs } = checkpoint;
    const firstKeptEntryId = now.view(checkpoint).tail[0]?.entry.id;
    if (!firstKeptEntryId) return undefined;
    note(ctx, "committed", undefined, { waitedMs, savedMs: Math.max(0, tookMs - waitedMs) });
    const pibus = { version: 1, checkpoint: id, tookMs, waitedMs };
    return { summary, firstKeptEntryId, details: { readFiles, modifiedFiles, pibus } };
  }

  function draft(ctx: ExtensionContext, entries: SessionBoundaryDraft[], ending: boolean) {
    if (entries.some(({ type }) => type === "compaction" || type === "context_edit")) return;
    const now = survey(ctx);
    const { inForce, fits } = measured(ctx, now);
    // An applied checkpoint that has outgrown the limit is committed for pi to compact from there.
    if (!inForce || (config?.commitAt === "settled" && !ending && fits(inForce))) return;
    const made = commit(ctx, now, inForce);
    return made && { entries: [...entries, { type: "compaction" as const, ...made }] };
  }

  /** pi copies the whole branch for each boundary handler, so ours exist only when needed. */
  function watchBoundaries(needed: boolean): void {
    for (const remove of boundaries.splice(0)) remove();
    if (!needed) return;
    boundaries = [
      pi.on("turn_end", ({ entries, message, outcome }, ctx) => {
        // pi does not recover from an overflow that is older than the last compaction.
        const cutOff = message.role === "assistant" && message.stopReason === "length";
        const aborted = outcome === "aborted" || !!ctx.signal?.aborted;
        return aborted || !(outcome === "error" || cutOff)
          ? draft(ctx, entries, aborted)
          : undefined;
      }),
      pi.on("agent_before_settle", ({ entries }, ctx) => draft(ctx, entries, true)),
    ];
  }

  let rival: boolean | undefined; // decided once: afterwards the command may be our own
  pi.on("session_start", (_event, ctx) => {
    if (!scaleToWindow(liveSession(ctx))) {
      warn(
        ctx,
        "With this pi, small context windows keep pi's sizes and summaries go without extensions' headers.",
      );
    }
    rival ??= pi
      .getCommands()
      .some(({ name, source }) => source === "extension" && name.startsWith(DIAGNOSTICS));
    const folders = [getAgentDir(), ...(ctx.isProjectTrusted() ? [`${ctx.cwd}/.pi`] : [])];
    const session = ctx.sessionManager.getSessionId();
    channel.report(ctx, "compaction_hello", { session, folders, rival });
    if (rival) return;
    pi.registerCommand(DIAGNOSTICS, {
      description: "Recent compaction events: [--session ID] [--last 1..100] [--json]",
      async handler(text, ctx) {
        if (channel.attached()) channel.report(ctx, "compaction_diagnostics", text);
        else ctx.ui.notify("pibus, which keeps these, is not running.", "warning");
      },
    });
  });

  channel.serve("compaction_configure", (args: Config, ctx) => {
    config = args;
    if (config.precomputeMode === "off") job?.stop.abort("cancelled");
    const entries = ctx.sessionManager.getEntries();
    watchBoundaries(entries.some((e) => e.type === "custom" && e.customType === CHECKPOINT));
  });

  // The one gate for plans: however many compactors send them, a stretch is summarized once.
  channel.serve("compaction_decide", (plan: Plan | null, ctx) => {
    decided();
    const now = survey(ctx);
    if (!config || job || native || plan?.basis !== (now.checkpoints[0]?.id ?? now.period)) return;
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort("timeout"), config.taskTimeoutMs);
    const work = summarize(pi, ctx, now, plan, measured(ctx, now).summaryReserve, stop.signal);
    const done = work.then(({ checkpoint, reason, ms, tokens }) => {
      clearTimeout(timer);
      job = undefined;
      if (checkpoint) watchBoundaries(true);
      note(ctx, checkpoint ? "ready" : "failed", reason, { ms, tokens });
      outlineSoon(null, ctx);
    });
    job = { stop, done: done.catch((error) => console.error("pibus: summary:", error)) };
    note(ctx, "started");
    outlineSoon(null, ctx);
  });

  pi.on("context", ({ messages }, ctx) => {
    outlineSoon(null, ctx);
    const now = boundaries.length ? survey(ctx) : undefined;
    const checkpoint = now && measured(ctx, now).inForce;
    if (now && !now.checkpoints.length) watchBoundaries(false);
    if (checkpoint && checkpoint.id !== applied) {
      appliedAt = Date.now() - 1; // before the answer to this request
      note(ctx, "applied");
    }
    applied = checkpoint?.id;
    const rest = now && checkpoint && without(messages, now.view(checkpoint).covered);
    const request = fitted(
      ctx,
      rest ? [summaryMessage(checkpoint.summary, appliedAt), ...rest] : messages,
    );
    sent = estimate(request);
    return request === messages ? undefined : { messages: request };
  });

  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant" || ["error", "aborted"].includes(message.stopReason)) return;
    const counted = calculateContextTokens(message.usage);
    if (counted) gauge = { estimated: sent + estimate([message]), counted };
  });

  pi.on("session_before_compact", async (event, ctx) => {
    if (!config) return undefined;
    const { preparation, reason, signal } = event;
    const began = Date.now();
    const manual = config.precomputeMode === "threshold-and-manual" && !event.customInstructions;
    const reuses = config.precomputeMode !== "off" && (reason !== "manual" || manual);
    const ready = () => measured(ctx, survey(ctx)).usable.length > 0;
    if (reuses && reason !== "overflow" && !ready()) {
      const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
      if (!job && reason === "threshold" && channel.attached()) {
        await new Promise<void>((resolve) => {
          decided = resolve;
          setTimeout(resolve, config?.hookWaitTimeoutMs);
          outline(ctx, true);
        });
      }
      if (!signal.aborted) await Promise.race([job?.done, aborted]);
      if (signal.aborted) return { cancel: true };
    }

    const now = survey(ctx);
    const { usable, inForce } = measured(ctx, now);
    // pi retries an overflow once, so that attempt gets no more than pi itself would keep.
    const most = reason === "overflow" ? preparation.settings.keepRecentTokens : Infinity;
    const checkpoint = usable.find((c) => reuses && now.view(c).tailTokens <= most);
    const made = checkpoint && commit(ctx, now, checkpoint, Date.now() - began);
    if (made) return { compaction: { ...made, tokensBefore: preparation.tokensBefore } };

    job?.stop.abort("cancelled");
    // What lies behind an applied checkpoint can be more than one request holds.
    const start = inForce?.id === applied && reason !== "manual" ? inForce : undefined;
    if (start) {
      const { covered } = now.view(start);
      preparation.messagesToSummarize = without(preparation.messagesToSummarize, covered);
      preparation.turnPrefixMessages = without(preparation.turnPrefixMessages, covered);
      preparation.previousSummary = start.summary;
    }
    const { read, edited } = listedFiles(ctx, start);
    for (const path of read) preparation.fileOps.read.add(path);
    for (const path of edited) preparation.fileOps.edited.add(path);
    const parts = [preparation.messagesToSummarize, preparation.turnPrefixMessages];
    const why = reason === "threshold" && now.checkpoints.length ? "hard_limit" : reason;
    native = { began, reason: why, requests: parts.filter((part) => part.length).length };
    return undefined;
  });

  for (const name of ["session_compact", "session_compact_failed"] as const) {
    pi.on(name as "session_compact", ({ fromExtension }, ctx) => {
      if (native) {
        const requests = name === "session_compact" && !fromExtension ? native.requests : 0;
        note(ctx, "native", native.reason, { waitedMs: Date.now() - native.began, requests });
      }
      native = undefined;
      outlineSoon(null, ctx);
    });
  }
  pi.on("agent_settled", outlineSoon);
  pi.on("model_select", outlineSoon);
  pi.on("session_tree", (event, ctx) => {
    job?.stop.abort("void");
    applied = undefined;
    watchBoundaries(true);
    outlineSoon(event, ctx);
  });
  pi.on("session_shutdown", async () => {
    config = undefined;
    job?.stop.abort("cancelled");
    await job?.done;
  });
}
