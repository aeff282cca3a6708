/** A branch's entries, reduced to what the chart of its context needs. */

import { type Entry, messageOf, type TokenUsage } from "../../protocol/pi.ts";
import { tokensOf } from "../../session/facts.ts";

export interface Sample {
  at: number;
  /** The context's size at an answer. */
  context?: number;
  compaction?: boolean;
  savedMs?: number;
  /** Tokens paid for a summary, used or not. */
  spent?: number;
}

interface Paid {
  kind?: string;
  usage?: TokenUsage;
  details?: { pibus?: { tookMs: number; waitedMs: number } };
}

export function samplesOf(entries: readonly Entry[]): Sample[] {
  return entries.flatMap((entry): Sample[] => {
    const at = Date.parse(entry.timestamp) || 0;
    const message = messageOf(entry);
    if (message?.role === "assistant") {
      const context = tokensOf(message.usage);
      return context ? [{ at, context }] : [];
    }
    const { kind, usage, details } = entry as Paid;
    const spent = tokensOf(usage ?? undefined);
    if (entry.type === "usage" && kind === "compaction") return [{ at, spent }];
    if (entry.type !== "compaction") return [];
    const { tookMs = 0, waitedMs = 0 } = details?.pibus ?? {};
    return [{ at, compaction: true, spent, savedMs: Math.max(0, tookMs - waitedMs) }];
  });
}

const LONGEST_GAP_MS = 120_000;

/** Each sample's place from 0 to 1. Pauses are shortened, or a night would fill the chart. */
export function places(samples: readonly Sample[]): number[] {
  let elapsed = 0;
  const times = samples.map(({ at }, index) => {
    elapsed += Math.min(Math.max(at - (samples[index - 1]?.at ?? at), 0), LONGEST_GAP_MS);
    return elapsed;
  });
  return times.map((time) => time / (elapsed || 1));
}
