// What the session holds right now. pi validates no compaction that an extension hands it, so every
// use of a checkpoint follows a fresh survey, with no `await` in between.
import {
  type ExtensionContext,
  estimateTokens,
  type ProjectedSessionEntry,
} from "@earendil-works/pi-coding-agent";

export const CHECKPOINT = "pibus-checkpoint";

export type Message = ProjectedSessionEntry["messages"][number];

export interface Files {
  readFiles: string[];
  modifiedFiles: string[];
}

/** The history that a summary stands for: everything up to the entry `through`. */
export interface Range {
  through: string;
  /** The periods in which it holds: its own, and the one that committing its parent begins. */
  periods: string[];
  /** The edits in the range that the summary was made with. */
  edits: string;
}

export interface Checkpoint extends Range, Files {
  version: 1;
  id: string;
  summary: string;
  /** It is not used before this many tokens follow it, unless pi has to compact. */
  minTail: number;
  tookMs: number;
}

export const estimate = (messages: Message[]) =>
  messages.reduce((sum, message) => sum + estimateTokens(message), 0);

/** pi trusts the token counts only of answers that are newer than `timestamp`. */
export const summaryMessage = (summary: string, timestamp = 0): Message => ({
  role: "compactionSummary",
  summary,
  tokensBefore: 0,
  timestamp,
});

export type Survey = ReturnType<typeof survey>;

export function survey(ctx: ExtensionContext) {
  const projection = ctx.sessionManager.buildSessionProjection();
  const entries = projection.entries.map(({ sourceEntry }) => sourceEntry);
  const compaction = entries[0]?.type === "compaction" ? entries[0] : undefined;
  const committed = compaction?.details as { pibus?: { checkpoint: string } } | undefined;
  const period = committed?.pibus?.checkpoint ?? compaction?.id ?? "";
  const rows = projection.entries.flatMap(({ sourceEntry: entry, messages }) => {
    const said = messages.filter(({ role }) => role !== "system");
    return said[0] && entry !== compaction ? [{ entry, said, role: said[0].role }] : [];
  });

  /** How many rows a range covers: 0 if it is not on this branch. */
  const extent = (through: string) => rows.findIndex(({ entry }) => entry.id === through) + 1;
  function edits(through: string): string {
    const end = entries.findIndex(({ id }) => id === through) + 1;
    const covered = new Set(entries.slice(0, end).map(({ id }) => id));
    const within = entries.filter((e) => e.type === "context_edit" && covered.has(e.targetId));
    return within.map(({ id }) => id).join();
  }
  const holds = (range: Range) =>
    range.periods.includes(period) &&
    extent(range.through) > 0 &&
    rows[extent(range.through)]?.role !== "toolResult" &&
    edits(range.through) === range.edits;

  const checkpoints = entries
    .map((e) => (e.type === "custom" && e.customType === CHECKPOINT ? e.data : null) as Checkpoint)
    .filter((found) => found?.version === 1 && holds(found))
    .reverse();

  /** The context as it is with this checkpoint, or with none. */
  function view(checkpoint?: Checkpoint) {
    const cut = checkpoint ? extent(checkpoint.through) : 0;
    const tail = rows.slice(cut);
    const summary = (checkpoint ?? compaction)?.summary;
    const tailTokens = estimate(tail.flatMap(({ said }) => said));
    const covered = rows.slice(0, cut).flatMap(({ said }) => said);
    const estimated = tailTokens + (summary ? estimateTokens(summaryMessage(summary)) : 0);
    return { summary, covered, tail, tailTokens, estimated };
  }

  const system = estimate(projection.messages.filter(({ role }) => role === "system"));
  return { compaction, period, system, checkpoints, edits, holds, view };
}

/** Every file listed so far. pi itself forgets the lists of a compaction that it did not make. */
export function listedFiles(ctx: ExtensionContext, checkpoint?: Checkpoint) {
  const lists = ctx.sessionManager
    .getBranch()
    .flatMap((entry) => (entry.type === "compaction" ? [entry.details as Partial<Files>] : []));
  const all = (name: keyof Files) =>
    new Set([...lists, checkpoint].flatMap((files) => files?.[name] ?? []));
  return { read: all("readFiles"), edited: all("modifiedFiles"), written: new Set<string>() };
}

/** Less the old summary and what the new one covers. What other extensions added stays. */
export function without(messages: Message[], covered: Message[]): Message[] {
  const key = (m: Message) => `${m.role} ${m.timestamp} ${"toolCallId" in m ? m.toolCallId : ""}`;
  const left = new Map<string, number>();
  for (const m of covered) left.set(key(m), (left.get(key(m)) ?? 0) + 1);
  return messages.filter((m) => {
    const copies = left.get(key(m)) ?? 0;
    if (copies) left.set(key(m), copies - 1);
    return !copies && m.role !== "compactionSummary";
  });
}
