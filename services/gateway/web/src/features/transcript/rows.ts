/** Entries and the answer being written, laid out as the rows of the transcript. Pure. */

import type { Omitted } from "../../protocol/generated.ts";
import {
  type AnswerBlock,
  type AssistantMessage,
  blocksOf,
  type Content,
  type CustomMessage,
  type Entry,
  messageOf,
  type ShellMessage,
  type ToolCall,
  type ToolResultMessage,
  textOf,
} from "../../protocol/pi.ts";
import { wasDeclined } from "../../session/approval.ts";
import { isPrompt, tokensOf } from "../../session/facts.ts";
import { holds } from "./hit.ts";

export interface Outcome {
  message: ToolResultMessage;
  omitted?: Omitted;
  ms: number;
}

export interface Totals {
  text: string;
  model: string;
  /** Without `cached`, which each step of a turn reads again. */
  tokens: number;
  cached: number;
  cost: number;
  files: string[];
  hasTools: boolean;
  /** The prompt's id, if it has been read. */
  turn?: string;
  /** When the last entry of the turn was written. */
  end: number;
}

type Body =
  | { kind: "prompt"; content: Content }
  | { kind: "text" | "thinking"; text: string; growing?: boolean }
  | { kind: "tool"; call: ToolCall; outcome?: Outcome; live: boolean; outputSoFar?: string }
  | {
      kind: "work";
      calls: number;
      failed: number;
      declined: number;
      files: number;
      ms: number;
      open: boolean;
      /** The prompt's id, if this is all the work of its turn. */
      turn?: string;
    }
  | { kind: "ending"; reason: "error" | "aborted" | "length" | "interrupted"; message?: string }
  | { kind: "totals"; totals: Totals }
  | { kind: "shell"; message: ShellMessage; omitted?: Omitted }
  | { kind: "custom"; message: CustomMessage }
  | { kind: "drawn"; customType: string }
  | { kind: "summary"; of: "compaction" | "branch_summary"; text: string; tokens?: number }
  | { kind: "model"; name: string }
  | { kind: "unknown"; role: string; text: string };

export type Row = Body & {
  key: string;
  /** The entries that it shows, or for a closed `work` row hides. */
  ids: string[];
  at: number;
  /** It is one of the steps under an open `work` row. */
  step?: boolean;
  /** It was under way when the run was interrupted, and so is neither folded nor closed. */
  cutOff?: boolean;
};

export interface Layout {
  /** Whether the user has opened the `work` row with this key. */
  isOpen(key: string): boolean;
  /** From the prompt with this id on, work stays unfolded. Empty for all of it. */
  liveFrom: string | null;
  /** The last turn is not over, so it has no totals yet. */
  unfinished: boolean;
  /** The types of custom entries that an extension draws. Others are not shown. */
  drawnEntries?: readonly string[];
}

const INTERRUPTED = "pibus-interrupted";
const timeOf = (entry: Entry) => Date.parse(entry.timestamp);

export const pathOf = ({ arguments: given }: ToolCall) =>
  String(given?.path ?? given?.file_path ?? "");

/** Keyed by the entry before them, so that a growing answer keeps its rows once it is saved. */
export function answerRows(
  blocks: readonly (AnswerBlock | undefined)[],
  parentId: string | null,
  shared: { ids: string[]; at: number },
): Row[] {
  return blocks.flatMap((block, index): Row[] => {
    const base = { ...shared, key: `${parentId}/${index}` };
    if (block?.type === "toolCall") return [{ ...base, kind: "tool", call: block, live: true }];
    const text = block?.type === "thinking" ? block.thinking : block?.text;
    return block && typeof text === "string" && text.trim()
      ? [{ ...base, kind: block.type, text }]
      : [];
  });
}

const customRows = (message: CustomMessage): Body[] =>
  message.display ? [{ kind: "custom", message }] : [];

/** The details of the bridge's message that marks where a run was interrupted. */
interface Interrupted {
  text?: string;
  thinking?: string;
  tools?: { toolCallId: string; toolName: string; output: string }[];
}

/** What was under way, unless pi has saved it as an aborted answer, which `rows` then end with. */
function interruptionRows({ text, thinking }: Interrupted, rows: Row[]) {
  const last = rows.at(-1);
  const saved = last?.kind === "ending" ? rows.filter(({ ids }) => ids[0] === last.ids[0]) : [];
  for (const row of saved) row.cutOff = row.kind === "thinking" && !text;
  const lacks = (kind: Row["kind"]) => !saved.some((row) => row.kind === kind);
  const bodies: (Body & Pick<Row, "cutOff">)[] = [];
  if (thinking && lacks("thinking"))
    bodies.push({ kind: "thinking", text: String(thinking), cutOff: !text });
  if (text && lacks("text")) bodies.push({ kind: "text", text: String(text) });
  return [...bodies, { kind: "ending", reason: "interrupted" } as const];
}

/** The rows of an entry that is neither an answer nor a tool's result. */
function bodiesOf(entry: Entry): Body[] {
  switch (entry.type) {
    case "compaction":
      return [{ kind: "summary", of: entry.type, text: entry.summary, tokens: entry.tokensBefore }];
    case "branch_summary":
      return [{ kind: "summary", of: entry.type, text: entry.summary }];
    case "model_change":
      return [{ kind: "model", name: entry.modelId }];
    case "custom_message":
      return customRows(entry);
  }
  const message = messageOf(entry);
  switch (message?.role) {
    case undefined:
    case "system":
      return [];
    case "user":
      return [{ kind: "prompt", content: message.content }];
    case "bashExecution":
      return [{ kind: "shell", message, omitted: entry.omitted }];
    case "custom":
    case "hookMessage":
      return customRows(message);
    default: {
      const { role, content } = message as { role: string; content?: Content };
      return [{ kind: "unknown", role, text: textOf(content) }];
    }
  }
}

function endingOf({ stopReason: reason, errorMessage }: AssistantMessage): Body[] {
  const ended = reason === "error" || reason === "aborted" || reason === "length";
  return ended ? [{ kind: "ending", reason, message: errorMessage }] : [];
}

function changedFiles(rows: Row[]): string[] {
  const paths = rows.flatMap((row) => {
    const done = row.kind === "tool" && row.outcome && !row.outcome.message.isError;
    return done && ["edit", "write"].includes(row.call.name) ? [pathOf(row.call)] : [];
  });
  return [...new Set(paths)];
}

/** One prompt and what answered it, with each result put on its call. */
function flatRows(turn: readonly Entry[], live: boolean, { drawnEntries }: Layout): Row[] {
  const rows: Row[] = [];
  const calls = new Map<string, Row & { kind: "tool" }>();
  for (const entry of turn) {
    const message = messageOf(entry);
    const at = timeOf(entry);
    const add = (bodies: Body[]) =>
      rows.push(
        ...bodies.map((body, i) => ({ ...body, key: `${entry.id}:${i}`, ids: [entry.id], at })),
      );
    if (message?.role === "assistant") {
      const blocks = blocksOf(message.content);
      for (const row of answerRows(blocks, entry.parentId, { ids: [entry.id], at })) {
        if (row.kind === "tool") calls.set(row.call.id, Object.assign(row, { live }));
        rows.push(row);
      }
      add(endingOf(message));
    } else if (message?.role === "toolResult") {
      const { toolCallId: id, toolName: name } = message;
      const row = calls.get(id);
      const outcome = {
        message,
        omitted: entry.omitted,
        ms: message.durationMs ?? at - (row?.at ?? at),
      };
      if (row) Object.assign(row, { outcome, ids: [...row.ids, entry.id] });
      // Its call is on a page that has not been read.
      else
        add([{ kind: "tool", call: { type: "toolCall", id, name, arguments: {} }, outcome, live }]);
    } else if (entry.type === "custom_message" && entry.customType === INTERRUPTED) {
      const details: Interrupted = entry.details ?? {};
      for (const { toolCallId, output } of details.tools ?? []) {
        Object.assign(calls.get(toolCallId) ?? {}, { cutOff: true, outputSoFar: output });
      }
      add(interruptionRows(details, rows));
    } else if (entry.type === "custom" && drawnEntries?.includes(entry.customType)) {
      add([{ kind: "drawn", customType: entry.customType }]);
    } else add(bodiesOf(entry));
  }
  return rows;
}

const isStep = (row: Row) =>
  ["text", "thinking", "tool"].includes(row.kind) ||
  (row.kind === "ending" && row.reason !== "interrupted");

/** Fold each stretch of steps, up to its last tool call, into one row. */
function fold(rows: Row[], { isOpen }: Layout): Row[] {
  const folded: Row[] = [];
  for (let start = 0; start < rows.length; ) {
    let end = start;
    for (let i = start; i < rows.length && isStep(rows[i] as Row) && !rows[i]?.cutOff; i++) {
      if (rows[i]?.kind === "tool" || (end > start && end === i && rows[i]?.kind === "thinking")) {
        end = i + 1;
      }
    }
    const steps = rows.slice(start, end);
    const [first, last] = [steps[0], steps.at(-1)];
    if (!first || !last) {
      folded.push(rows[start++] as Row);
      continue;
    }
    // Keyed by its end, which stays the same when an earlier page adds to its start.
    const key = `work/${last.key}`;
    const open = isOpen(key);
    const tools = steps.filter((row) => row.kind === "tool");
    const errors = tools.flatMap(({ outcome }) =>
      outcome?.message.isError ? [outcome.message] : [],
    );
    const declined = errors.filter(wasDeclined).length;
    const finish = last.at + (last.kind === "tool" ? (last.outcome?.ms ?? 0) : 0);
    folded.push({
      kind: "work",
      key,
      open,
      ids: open ? [] : steps.flatMap((row) => row.ids),
      at: first.at,
      calls: tools.length,
      failed: errors.length - declined,
      declined,
      files: changedFiles(steps).length,
      ms: finish - (rows[start - 1] ?? first).at,
    });
    if (open) for (const row of steps) folded.push({ ...row, step: true });
    start = end;
  }
  return folded;
}

function totalsRow(turn: readonly Entry[], rows: Row[]): Row[] {
  const answers = turn.map(messageOf).filter((message) => message?.role === "assistant");
  const last = rows.findLast(isStep);
  if (!answers.length || !last) return [];
  const cached = answers.reduce((sum, { usage }) => sum + (usage?.cacheRead ?? 0), 0);
  const totals = {
    text: answers.map((answer) => textOf(answer.content)).findLast(Boolean) ?? "",
    model: answers.at(-1)?.model ?? "",
    tokens: answers.reduce((sum, { usage }) => sum + tokensOf(usage), -cached),
    cached,
    cost: answers.reduce((sum, { usage }) => sum + (usage?.cost?.total ?? 0), 0),
    files: changedFiles(rows),
    hasTools: rows.some(({ kind }) => kind === "tool"),
    turn: turn.find(isPrompt)?.id,
    end: last.at,
  };
  return [{ kind: "totals", totals, key: `totals/${last.key}`, ids: [], at: last.at }];
}

export function layOut(entries: readonly Entry[], layout: Layout): Row[] {
  const turns: Entry[][] = [];
  for (const entry of entries) {
    if (!turns.length || isPrompt(entry)) turns.push([]);
    turns.at(-1)?.push(entry);
  }
  let live = layout.liveFrom === "";
  const rows = turns.flatMap((turn, index) => {
    live ||= turn[0]?.id === layout.liveFrom;
    const flat = flatRows(turn, live, layout);
    const shown = live ? flat : fold(flat, layout);
    const [work, ...more] = shown.filter((row) => row.kind === "work");
    if (work && !more.length) work.turn = turn.find(isPrompt)?.id;
    if (layout.unfinished && index === turns.length - 1) return shown;
    const place = shown.findLastIndex((row) => row.kind === "work" || isStep(row)) + 1;
    return shown.toSpliced(place, 0, ...totalsRow(turn, flat));
  });
  // The model that a session starts with is no change.
  const start = rows.findIndex((row) => row.kind !== "model");
  return start < 0 ? [] : rows.slice(start);
}

/** Without the row's own labels, or a search for "text" would find every row. */
function contentOf(row: Row): unknown {
  if (row.kind === "tool") return [row.call.arguments, textOf(row.outcome?.message.content)];
  return "text" in row ? row.text : "message" in row && row.message;
}

/** The index of the row for an entry or, if that shows nothing, for the nearest entry before it. */
export function rowOf(id: string, words: string, rows: Row[], entries: readonly Entry[]): number {
  // An answer is several rows, of which one has the words that were searched for.
  const exact = rows.findIndex(
    (row) => row.ids.includes(id) && (!words || holds(contentOf(row), words)),
  );
  if (exact >= 0) return exact;
  const places = new Map(rows.flatMap((row, index) => row.ids.map((id) => [id, index] as const)));
  const upToIt = entries.slice(0, entries.findIndex((entry) => entry.id === id) + 1);
  return places.get(upToIt.findLast((entry) => places.has(entry.id))?.id ?? "") ?? 0;
}
