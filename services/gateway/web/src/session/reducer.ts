/**
 * The one reducer for history, replay and live events: the table in docs/protocol.md.
 *
 * It reads no clock and does no I/O, so that a folded replay and the events it stands for can be
 * shown to end in equal states.
 */

import {
  type AnswerBlock,
  type BlockEvent,
  type Entry,
  type Model,
  messageOf,
  textOf,
  type UiRequest,
  type WireRecord,
} from "../protocol/pi.ts";
import { NO_PROCESS, type SessionNotice, type State, type ToolProgress } from "./state.ts";

const MAX_NOTICES = 20;
const NO_WORK = { partial: null, tools: new Map() };

export function reduce(state: State, record: WireRecord): State {
  const next = changes(state, record);
  return next ? { ...state, ...next } : state;
}

type Changes = Partial<State> | undefined;

function changes(state: State, record: WireRecord): Changes {
  switch (record.type) {
    case "message_end": {
      const { entryId: id, parentId, savedAt: timestamp, message } = record;
      return id ? append(state, { type: "message", id, parentId, timestamp, message }) : undefined;
    }
    case "entry_appended":
      return append(state, record.entry);
    case "message_start":
      return record.message.role === "assistant" ? { partial: [] } : undefined;
    case "message_update": {
      const event = record.assistantMessageEvent;
      const partial = [...(state.partial ?? [])];
      const block = nextBlock(partial[event.contentIndex], event);
      if (!block) return;
      partial[event.contentIndex] = block;
      return { partial: [...partial] };
    }
    case "tool_execution_start":
      return { tools: put(state.tools, record.toolCallId, { at: record.at }) };
    case "tool_execution_update":
      return progress(state, record.toolCallId, { output: record.partialResult });
    case "tool_output": {
      const output = state.tools.get(record.id)?.output;
      const content = [{ type: "text" as const, text: textOf(output?.content) + record.delta }];
      return progress(state, record.id, { output: { ...output, content } });
    }
    case "tool_execution_end": {
      const { result: output, isError, durationMs } = record;
      return progress(state, record.toolCallId, { output, end: { isError, durationMs } });
    }
    case "agent_start":
      return { ...NO_WORK, running: true, runAt: record.at, notices: [], interruption: null };
    case "turn_start":
      return { turnAt: record.at };
    case "agent_settled":
      return { ...NO_WORK, running: false, runAt: null, turnAt: null, retry: null };
    case "auto_retry_start": {
      const { attempt, maxAttempts, delayMs, errorMessage, at } = record;
      return { retry: { attempt, maxAttempts, delayMs, errorMessage, at } };
    }
    case "auto_retry_end":
      return { retry: null };
    case "summarization_retry_scheduled": {
      const { attempt, maxAttempts, delayMs, errorMessage } = record;
      return { summaryRetry: { attempt, maxAttempts, delayMs, errorMessage } };
    }
    case "summarization_retry_attempt_start":
    case "summarization_retry_finished":
      return { summaryRetry: null };
    case "compaction_start":
      return { compaction: { at: record.at } };
    case "compaction_end":
      return { compaction: record.errorMessage ? { error: record.errorMessage } : null };
    case "pi_start":
      return { ...NO_PROCESS, hasAgent: true };
    case "pi_exit": {
      const { reason, code, error, at } = record;
      const interruption = record.interrupted ? { reason, code, error, at } : state.interruption;
      return { ...NO_PROCESS, interruption };
    }
    case "interruption_end":
      return { ...NO_WORK, interruption: null };
    case "remote_user_prompt":
    case "message_accepted": {
      const { messageId, message, images, behavior, at } = record;
      const known = state.inbox.get(messageId);
      const place = known ?? { state: "accepted" as const, reason: null };
      return { inbox: put(state.inbox, messageId, { ...place, message, images, behavior, at }) };
    }
    case "inbox_update":
      return {
        inbox: new Map(
          record.messages.flatMap(({ id, state: place, reason }) => {
            const known = state.inbox.get(id);
            return known ? [[id, { ...known, state: place, reason: reason ?? null }]] : [];
          }),
        ),
      };
    case "extension_ui_request":
      return uiChanges(state, record);
    case "extension_frame": {
      const { type: _type, cursor: _cursor, lines, ...frame } = record;
      return { frames: put(state.frames, frame.name, lines ? { ...frame, lines } : undefined) };
    }
    case "dialogs_update":
      return { dialogs: only(state.dialogs, record.open) };
    case "extension_error": {
      const message = `${record.extensionPath}: ${record.error}`;
      return notice(state, { level: "error", code: "extension_error", message });
    }
    case "notice":
      return notice(state, { level: record.level, code: record.code, message: record.message });
    case "shell_start": {
      const { id, command, excludeFromContext, at } = record;
      return { shells: put(state.shells, id, { command, excludeFromContext, at, output: "" }) };
    }
    case "bash_execution_update": {
      const shell = state.shells.get(record.id);
      if (!shell) return;
      const output = shell.output + record.delta;
      return { shells: put(state.shells, record.id, { ...shell, output }) };
    }
    case "shell_end": {
      const shell = state.shells.get(record.id);
      if (!shell) return;
      return { shells: put(state.shells, record.id, { ...shell, result: record.result }) };
    }
    case "shells_update":
      return { shells: only(state.shells, record.open) };
    case "queue_update":
      return { queue: [...record.steering, ...record.followUp] };
    case "session_state": {
      const { type: _type, cursor: _cursor, model, ...rest } = record;
      return { settings: { ...rest, model: model as Model | null } };
    }
    case "session_info_changed":
      return { settings: { ...state.settings, sessionName: record.name ?? null } };
    case "thinking_level_changed":
      return { settings: { ...state.settings, thinkingLevel: record.level } };
    case "state_update":
      return { named: put(state.named, record.name, record.value) };
    case "session_switched":
      return { switchedTo: record.file };
    case "runner_status":
      return { outage: record.online ? null : { reason: record.reason } };
    default:
      return;
  }
}

function append(state: State, entry: Entry): Changes {
  if ((entry.parentId ?? null) !== (state.entries.at(-1)?.id ?? null)) return { diverged: true };
  const entries = [...state.entries, entry];
  const message = messageOf(entry);
  if (message?.role === "assistant") return { entries, partial: null };
  if (message?.role !== "toolResult") return { entries };
  return { entries, tools: put(state.tools, message.toolCallId, undefined) };
}

function nextBlock(block: AnswerBlock | undefined, event: BlockEvent): AnswerBlock | undefined {
  switch (event.type) {
    case "text_start":
      return { type: "text", text: "" };
    case "text_delta":
      return { type: "text", text: (block?.type === "text" ? block.text : "") + event.delta };
    case "text_end":
      return { type: "text", text: event.content };
    case "thinking_start":
      return { type: "thinking", thinking: "" };
    case "thinking_delta": {
      const before = block?.type === "thinking" ? block.thinking : "";
      return { type: "thinking", thinking: before + event.delta };
    }
    case "thinking_end":
      return { type: "thinking", thinking: event.content };
    case "toolcall_start":
      return { type: "toolCall", id: event.id, name: event.toolName, arguments: {}, draft: "" };
    case "toolcall_delta":
      if (block?.type !== "toolCall") return;
      return { ...block, draft: (block.draft ?? "") + event.delta };
    case "toolcall_end":
      return event.toolCall;
    default:
      return;
  }
}

function uiChanges(state: State, request: UiRequest & { cursor?: string }): Changes {
  switch (request.method) {
    case "select":
    case "confirm":
    case "input":
    case "editor": {
      const { cursor: _cursor, ...dialog } = request;
      return { dialogs: put(state.dialogs, dialog.id, dialog) };
    }
    case "notify": {
      const level = request.notifyType ?? "info";
      return notice(state, { level, code: "extension", message: request.message });
    }
    case "setStatus":
      return { statuses: put(state.statuses, request.statusKey, request.statusText || undefined) };
    case "setWidget": {
      const { widgetKey, widgetLines: lines, widgetPlacement } = request;
      const widget = lines ? { lines, below: widgetPlacement === "belowEditor" } : undefined;
      return { widgets: put(state.widgets, widgetKey, widget) };
    }
    case "setTitle":
      return { title: request.title };
    default:
      return;
  }
}

function progress(state: State, id: string, news: ToolProgress): Changes {
  return { tools: put(state.tools, id, { ...state.tools.get(id), ...news }) };
}

function notice(state: State, added: SessionNotice): Changes {
  return { notices: [...state.notices, added].slice(-MAX_NOTICES) };
}

/** A copy of `map` in which `key` has `value`, or is absent if that is undefined. */
function put<V>(map: ReadonlyMap<string, V>, key: string, value: V | undefined) {
  const copy = new Map(map);
  if (value === undefined) copy.delete(key);
  else copy.set(key, value);
  return copy;
}

function only<V>(map: ReadonlyMap<string, V>, keys: string[]) {
  return new Map([...map].filter(([key]) => keys.includes(key)));
}
