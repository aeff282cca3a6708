/** What a tab knows of a session. Plain data: `reducer.ts` makes each state from the last. */

import type {
  ExtensionFrame,
  InboxItem,
  Notice,
  PiExit,
  SessionState,
  UserPrompt,
} from "../protocol/generated.ts";
import type {
  AnswerBlock,
  DialogRequest,
  Entry,
  Model,
  Retry,
  ShellResult,
  ToolOutput,
} from "../protocol/pi.ts";

export interface ToolProgress {
  at?: number;
  output?: ToolOutput;
  end?: { isError: boolean; durationMs?: number };
}

export interface Shell {
  command: string;
  excludeFromContext: boolean;
  at: number;
  output: string;
  result?: ShellResult;
}

export type InboxMessage = Pick<UserPrompt, "message" | "images" | "behavior" | "at"> &
  Pick<InboxItem, "state" | "reason">;

export type SessionNotice = Pick<Notice, "level" | "code" | "message">;

export type Frame = Omit<ExtensionFrame, "type" | "lines"> & { lines: string[] };

export type Settings = Omit<SessionState, "type" | "model"> & { model: Model | null };

export interface State {
  /** The end of the branch, as far back as it has been read. */
  entries: readonly Entry[];
  /** An entry did not continue `entries`, so history has to be read again. */
  diverged: boolean;
  hasAgent: boolean;
  running: boolean;
  runAt: number | null;
  turnAt: number | null;
  /** The answer being written, by content index. */
  partial: readonly (AnswerBlock | undefined)[] | null;
  tools: ReadonlyMap<string, ToolProgress>;
  retry: (Retry & { at: number }) | null;
  summaryRetry: Retry | null;
  compaction: { at: number } | { error: string } | null;
  interruption: Pick<PiExit, "reason" | "code" | "error" | "at"> | null;
  inbox: ReadonlyMap<string, InboxMessage>;
  /** pi's own queue, which also holds what extensions put there. */
  queue: readonly string[];
  dialogs: ReadonlyMap<string, DialogRequest>;
  statuses: ReadonlyMap<string, string>;
  widgets: ReadonlyMap<string, { lines: string[]; below: boolean }>;
  frames: ReadonlyMap<string, Frame>;
  title: string | null;
  notices: readonly SessionNotice[];
  shells: ReadonlyMap<string, Shell>;
  /** Only what the log has said. History and `get_state` fill in the rest. */
  settings: Partial<Settings>;
  /** `state_update` values, by name. */
  named: ReadonlyMap<string, unknown>;
  switchedTo: string | null;
  /** Set while what a live pi does is not getting through. */
  outage: { reason: string | null } | null;
}

/** What lives and dies with a pi process. */
export const NO_PROCESS = {
  hasAgent: false,
  running: false,
  runAt: null,
  turnAt: null,
  retry: null,
  summaryRetry: null,
  compaction: null,
  queue: [],
  dialogs: new Map(),
  shells: new Map(),
  statuses: new Map(),
  widgets: new Map(),
  frames: new Map(),
  title: null,
} satisfies Partial<State>;

export function stateOf(entries: readonly Entry[]): State {
  return {
    ...NO_PROCESS,
    entries,
    diverged: false,
    partial: null,
    tools: new Map(),
    interruption: null,
    inbox: new Map(),
    notices: [],
    settings: {},
    named: new Map(),
    switchedTo: null,
    outage: null,
  };
}
