/** pi's own messages, entries and events, as far as the page reads them. */

import type { BusRecord, Omitted, UserPrompt } from "./generated.ts";

export type Json = { [key: string]: unknown };

interface TextBlock {
  type: "text";
  text: string;
}
interface ThinkingBlock {
  type: "thinking";
  thinking: string;
}
/** In a light history page, `data` is empty and `url` has the image. */
export interface ImageBlock {
  type: "image";
  data: string;
  mimeType: string;
  url?: string;
}
export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Json;
  /** The arguments' JSON so far, while the model writes them. */
  draft?: string;
}
export type AnswerBlock = TextBlock | ThinkingBlock | ToolCall;
export type Content = string | (TextBlock | ImageBlock)[];

export interface TokenUsage {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  totalTokens?: number;
  cost?: { total?: number };
}

interface UserMessage {
  role: "user";
  content: Content;
}
export interface AssistantMessage {
  role: "assistant";
  content: AnswerBlock[];
  provider?: string;
  model?: string;
  usage?: TokenUsage;
  stopReason?: string;
  errorMessage?: string;
}
export interface ToolOutput {
  content?: Content;
  details?: Json | null;
}
export interface ToolResultMessage extends ToolOutput {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  isError: boolean;
  durationMs?: number;
}
export interface ShellResult {
  output?: string;
  exitCode?: number | null;
  cancelled?: boolean;
  truncated?: boolean;
}
export interface ShellMessage extends ShellResult {
  role: "bashExecution";
  command: string;
  excludeFromContext?: boolean;
}
export interface CustomMessage {
  customType: string;
  content: Content;
  display: boolean;
  details?: Json | null;
}
type AgentMessage =
  | UserMessage
  | AssistantMessage
  | ToolResultMessage
  | ShellMessage
  | ({ role: "custom" | "hookMessage" } & CustomMessage)
  | { role: "system" };

export type Entry = {
  id: string;
  parentId: string | null;
  timestamp: string;
  omitted?: Omitted;
} & (
  | { type: "message"; message: AgentMessage }
  | ({ type: "custom_message" } & CustomMessage)
  | { type: "compaction"; summary: string; tokensBefore?: number }
  | { type: "branch_summary"; summary: string }
  | { type: "model_change"; provider: string; modelId: string }
  | { type: "thinking_level_change"; thinkingLevel: string }
  | { type: "session_info"; name?: string }
  | { type: "usage"; usage?: TokenUsage }
  | { type: "custom"; customType: string; data?: unknown }
);

export interface Model {
  provider: string;
  id: string;
  name?: string;
  reasoning?: boolean;
  input?: string[];
  contextWindow?: number;
}

export interface SlashCommand {
  name: string;
  description?: string;
  source: string;
}

export type BlockEvent = { contentIndex: number } & (
  | { type: "text_start" | "thinking_start" }
  | { type: "text_delta" | "thinking_delta" | "toolcall_delta"; delta: string }
  | { type: "text_end" | "thinking_end"; content: string }
  | { type: "toolcall_start"; id: string; toolName: string }
  | { type: "toolcall_end"; toolCall: ToolCall }
);

export interface DialogRequest {
  method: "select" | "confirm" | "input" | "editor";
  id: string;
  title: string;
  message?: string;
  options?: string[];
  placeholder?: string;
  prefill?: string;
  timeout?: number;
  at: number;
}

export type UiRequest =
  | DialogRequest
  | { method: "notify"; message: string; notifyType?: "info" | "warning" | "error" }
  | { method: "setStatus"; statusKey: string; statusText?: string }
  | { method: "setWidget"; widgetKey: string; widgetLines?: string[]; widgetPlacement?: string }
  | { method: "setTitle"; title: string }
  | { method: "set_editor_text"; text: string };

export interface Retry {
  attempt: number;
  maxAttempts: number;
  delayMs: number;
  errorMessage: string;
}

type PiEvent =
  | { type: "agent_start" | "turn_start"; at: number }
  | { type: "agent_settled" | "auto_retry_end" }
  | { type: "message_start"; message: AgentMessage }
  | { type: "message_update"; assistantMessageEvent: BlockEvent }
  | {
      type: "message_end";
      message: AgentMessage;
      entryId?: string;
      parentId: string | null;
      savedAt: string;
    }
  | { type: "entry_appended"; entry: Entry }
  | { type: "tool_execution_start"; toolCallId: string; at: number }
  | { type: "tool_execution_update"; toolCallId: string; partialResult: ToolOutput }
  | {
      type: "tool_execution_end";
      toolCallId: string;
      result: ToolOutput;
      isError: boolean;
      durationMs?: number;
    }
  | ({ type: "auto_retry_start"; at: number } & Retry)
  | ({ type: "summarization_retry_scheduled" } & Retry)
  | { type: "summarization_retry_attempt_start" | "summarization_retry_finished" }
  | { type: "compaction_start"; reason: string; at: number }
  | { type: "compaction_end"; errorMessage?: string }
  | { type: "queue_update"; steering: string[]; followUp: string[] }
  | { type: "session_info_changed"; name?: string }
  | { type: "thinking_level_changed"; level: string }
  | { type: "bash_execution_update"; id: string; delta: string }
  | { type: "extension_error"; extensionPath: string; error: string }
  | ({ type: "extension_ui_request" } & UiRequest);

/** Everything that a session's socket sends. */
export type WireRecord = { cursor?: string } & (
  | PiEvent
  | BusRecord
  | ({ type: "message_accepted" } & Omit<UserPrompt, "type">)
);

/** Files come from many versions and extensions, so content may be missing or a bare string. */
export function blocksOf<B extends { type: string }>(
  content: string | B[] | undefined,
): (B | TextBlock)[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content.filter(Boolean) : [];
}

export function textOf(content: Content | AnswerBlock[] | undefined): string {
  return blocksOf<ImageBlock | AnswerBlock>(content)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");
}

export function imagesOf(content: Content | undefined): ImageBlock[] {
  return blocksOf(content).filter((block) => block.type === "image");
}

export function messageOf(entry: Entry): AgentMessage | undefined {
  return entry.type === "message" ? entry.message : undefined;
}
