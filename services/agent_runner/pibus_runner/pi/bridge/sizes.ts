// How large the context is with each checkpoint, and which of them the current model can use.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Checkpoint, estimate, type Survey } from "./checkpoints.ts";
import { callsOf, piSettings } from "./summary.ts";
import { marginFor, reserveFor } from "./window.ts";

export interface Config {
  precomputeMode: "off" | "threshold" | "threshold-and-manual";
  commitAt: "turn" | "settled";
  taskTimeoutMs: number;
  hookWaitTimeoutMs: number;
  summaryReserveTokens: number | null;
}

/** The last request and its answer: by our estimate, and by the provider's count. */
export interface Gauge {
  estimated: number;
  counted: number;
}

interface Standing {
  config: Config | undefined;
  gauge: Gauge | undefined;
  /** The checkpoint that the last request was made with. */
  applied: string | undefined;
}

export function measure(pi: ExtensionAPI, ctx: ExtensionContext, now: Survey, standing: Standing) {
  const { config, gauge, applied } = standing;
  const usage = ctx.getContextUsage();
  const window = usage?.contextWindow ?? 0;
  const settings = piSettings(pi, ctx).getCompactionSettings(ctx.model);
  const summaryReserve = config?.summaryReserveTokens ?? reserveFor(window);
  const reserve = Math.max(settings.reserveTokens, summaryReserve);
  const hardLimit = window - reserve - Math.max(marginFor(window), Math.ceil(window * 0.02));
  // Estimates are far off for some languages, so they are set against the provider's last count.
  const whole = now.view().estimated;
  const last = gauge ?? { estimated: whole, counted: Math.max(whole, usage?.tokens ?? 0) };
  const size = (checkpoint?: Checkpoint) => {
    const { estimated } = now.view(checkpoint);
    if (estimated >= last.estimated) return last.counted + estimated - last.estimated;
    return Math.round((last.counted * (now.system + estimated)) / (now.system + last.estimated));
  };
  const fits = (checkpoint: Checkpoint) => size(checkpoint) <= hardLimit;
  const on = config !== undefined && config.precomputeMode !== "off";
  const usable = now.checkpoints.filter((c) => on && fits(c) && now.view(c).tail.length);
  const due = usable.filter((c) => settings.enabled && now.view(c).tailTokens >= c.minTail);
  // pi's threshold now counts the virtual context, so going back to the whole would overflow.
  const inForce = now.checkpoints.find((c) => c.id === applied || due.includes(c));
  return { window, settings, summaryReserve, hardLimit, size, fits, usable, inForce };
}

/** What follows the checkpoint, as the compactor's rows. The whole context has `tokens`. */
export function outlineRows(now: Survey, checkpoint: Checkpoint | undefined, tokens: number) {
  const { tail, estimated } = now.view(checkpoint);
  const scale = tokens / (now.system + estimated || 1);
  return tail.map(({ entry, said, role }) => [
    ...[entry.id, role, Math.round(estimate(said) * scale), Date.parse(entry.timestamp) || 0],
    role === "assistant" ? said.flatMap(callsOf).length : 0,
  ]);
}
