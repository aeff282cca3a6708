/** What a list says of a session. The sidebar and the overview of agents both ask here. Pure. */

import type { Attention, SessionRow } from "../protocol/generated.ts";

type Activity = SessionRow["state"];

/** The most urgent first. */
export const STANDINGS = [
  "waiting",
  "failed",
  "interrupted",
  "done",
  "working",
  "compacting",
  "starting",
  "background",
] as const;

export type Standing = (typeof STANDINGS)[number];

export const isAtWork = (activity?: Activity) =>
  ["starting", "working", "waiting", "compacting"].includes(activity ?? "");

/** Undefined for a session that is at rest and has no news. */
export function standingOf(activity?: Activity, attention?: Attention): Standing | undefined {
  if (isAtWork(activity) || activity === "interrupted") return activity as Standing;
  if (attention?.unread && attention.reason !== "waiting") return attention.reason;
  return activity === "background" ? activity : undefined;
}

export const mostUrgent = (standings: (Standing | undefined)[]) =>
  STANDINGS.find((standing) => standings.includes(standing));
