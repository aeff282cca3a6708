// Tool calls, messages and entries as their extensions draw them. Each page asks for those that it
// shows, in its own width, so none of this is in the log.
import * as pi from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { keybindings, liveSession, toolRenderers } from "../internals.ts";
import { live } from "../live.ts";
import { linesOf } from "./lines.ts";

export interface Wanted {
  toolCallId: string | null;
  entryId: string | null;
  columns: number;
  expanded: boolean;
}

type Result = pi.AgentToolResult<unknown> & { isError?: boolean; durationMs?: number };

const shared = { keyText: pi.keyText, keyHint: pi.keyHint, outputPad: 0 };
/** What renderers keep between two drawings of a call that is not over. */
const unfinished = new Map<string, object>();

/** Null if no extension draws it. */
export async function card(wanted: Wanted, ctx: pi.ExtensionContext): Promise<string[] | null> {
  await keybindings();
  try {
    const parts = (wanted.toolCallId ? ofCall : ofEntry)(wanted, ctx).filter((part) => !!part);
    const render = (columns: number) => parts.flatMap((part) => part.render(columns));
    render(wanted.columns); // as in the terminal, a renderer that fails leaves the plain card
    return parts.length ? linesOf({ render }, wanted.columns) : null;
  } catch {
    return null;
  }
}

/** Renderers stop their animations when they are given the result, whether or not anyone looks. */
export function finishCall(toolCallId: string, ctx: pi.ExtensionContext): void {
  const wanted = { toolCallId, entryId: null, columns: 80, expanded: false };
  if (unfinished.has(toolCallId)) void card(wanted, ctx);
}

function ofEntry({ entryId, expanded }: Wanted, ctx: pi.ExtensionContext) {
  const entry = ctx.sessionManager.getEntry(entryId ?? "");
  const runner = liveSession(ctx)?.extensionRunner;
  const options = { ...shared, expanded };
  if (entry?.type === "custom") {
    return [runner?.getEntryRenderer(entry.customType)?.(entry, options, ctx.ui.theme)];
  }
  if (entry?.type !== "custom_message") return [];
  const { customType, content, display, details } = entry;
  const timestamp = Date.parse(entry.timestamp);
  const message = { role: "custom" as const, customType, content, display, details, timestamp };
  return [runner?.getMessageRenderer(customType)?.(message, options, ctx.ui.theme)];
}

function ofCall({ toolCallId, expanded }: Wanted, ctx: pi.ExtensionContext) {
  const { call, result, isPartial } = find(toolCallId ?? "", ctx);
  const session = liveSession(ctx);
  const renderers = call && session && toolRenderers(session, call.name);
  if (!renderers || !(renderers.renderCall || renderers.renderResult)) return [];
  const state = unfinished.get(call.id) ?? {};
  if (isPartial) unfinished.set(call.id, state);
  else unfinished.delete(call.id);
  const context = {
    ...shared,
    ...{ args: call.arguments, toolCallId: call.id, cwd: ctx.cwd, state, expanded, isPartial },
    isError: result?.isError ?? false,
    durationMs: result?.durationMs,
    executionStarted: true,
    argsComplete: true,
    showImages: false,
    lastComponent: undefined,
    invalidate() {},
  };
  const { theme } = ctx.ui;
  const head = renderers.renderCall?.(call.arguments, theme, context);
  if (!result) return [head];
  const text = result.content.flatMap((block) => (block.type === "text" ? block.text : []));
  const asText = (columns: number) => pi.truncateToVisualLines(text.join("\n"), 200, columns);
  const body: Pick<Component, "render"> = renderers.renderResult
    ? renderers.renderResult(result, { expanded, isPartial }, theme, context)
    : { render: (columns) => asText(columns).visualLines };
  return [head, body];
}

function find(id: string, ctx: pi.ExtensionContext) {
  let result: Result | undefined;
  for (const entry of ctx.sessionManager.getEntries().toReversed()) {
    const message = entry.type === "message" ? entry.message : undefined;
    if (message?.role === "toolResult" && message.toolCallId === id) result = message as Result;
    if (message?.role !== "assistant") continue;
    const calls = message.content.filter((block) => block.type === "toolCall");
    const call = calls.find((each) => each.id === id);
    if (!call) continue;
    const progress = live.records.filter((record) => record.toolCallId === id);
    const end = progress.find((record) => record.result);
    result ??= end && ({ ...(end.result as Result), isError: end.isError } as Result);
    const partial = progress.find((record) => record.partialResult)?.partialResult as Result;
    return { call, result: result ?? partial, isPartial: !result };
  }
  return {};
}
