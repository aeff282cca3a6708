// pi's sizes suit windows of 100,000 tokens and more. Here they shrink with a smaller one.

import { type AgentSession, estimateTokens } from "@earendil-works/pi-coding-agent";
import { estimate, type Message } from "./checkpoints.ts";
import { around } from "./internals.ts";
import { textOf } from "./session.ts";

const PI_RESERVE = 16_384;
const PI_KEEP = 20_000;
/** pi takes this off the room for every answer, in case its count of the input is low. */
const PI_MARGIN = 4096;
const LEAST_RESULT_TOKENS = 128;
const CHARACTERS_PER_TOKEN = 4; // as pi estimates

export const reserveFor = (window: number) => Math.min(PI_RESERVE, Math.floor(window / 4));
export const marginFor = (window: number) => Math.min(PI_MARGIN, Math.floor(window / 16));
export const isSmall = (window: number) => window > 0 && reserveFor(window) < PI_RESERVE;

/** The size of what every request starts with: the system prompt and the tools. */
export function promptTokens(session: AgentSession | undefined): number {
  if (!session) return 0;
  const declared = session.agent.state.tools.map(({ name, description, parameters }) => [
    name,
    description,
    parameters,
  ]);
  const characters = session.systemPrompt.length + JSON.stringify(declared).length;
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

/** Scale pi's defaults, in this process only. False if this pi does not allow it. */
export function scaleToWindow(session: AgentSession | undefined): boolean {
  const { settingsManager: settings, modelRuntime: runtime } = session ?? {};
  if (!settings?.getCompactionSettings || !runtime?.streamSimple) return false;

  around(settings, "getCompactionSettings", (original) => (model) => {
    const sizes = original(model);
    const window = session?.model?.contextWindow;
    if (!model || !window) return sizes;
    const chosen = [settings.getGlobalSettings(), settings.getProjectSettings()].flatMap(
      ({ compaction }) => [
        compaction,
        compaction?.modelOverrides?.[`${model.provider}/${model.id}`],
      ],
    );
    if (chosen.every((given) => given?.reserveTokens === undefined)) {
      sizes.reserveTokens = reserveFor(window);
    }
    if (chosen.every((given) => given?.keepRecentTokens === undefined)) {
      const room = window - sizes.reserveTokens - promptTokens(session);
      sizes.keepRecentTokens = Math.max(1, Math.min(PI_KEEP, Math.floor(room / 4)));
    }
    return sizes;
  });

  // A request's copy of the model gets back the part of pi's margin that its window cannot spare.
  around(runtime, "streamSimple", (original) => (model, context, options) => {
    const spared = model.contextWindow > 0 ? PI_MARGIN - marginFor(model.contextWindow) : 0;
    const wider = spared ? { ...model, contextWindow: model.contextWindow + spared } : model;
    return original(wider, context, options);
  });
  return true;
}

/**
 * One tool result can be larger than a small window, and no compaction helps with that. So the
 * longest are cut, in the request alone, until the messages have at most `room` tokens.
 */
export function cutResults(messages: Message[], room: number): Message[] {
  const sizes = messages.filter(({ role }) => role === "toolResult").map(estimateTokens);
  let left = room - estimate(messages.filter(({ role }) => role !== "toolResult"));
  let most = Infinity;
  for (const [index, size] of sizes.sort((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) {
      most = Math.max(LEAST_RESULT_TOKENS, Math.floor(share));
      break;
    }
    left -= size;
  }
  if (most === Infinity) return messages;
  return messages.map((message) => {
    if (message.role !== "toolResult" || estimateTokens(message) <= most) return message;
    const whole = textOf(message.content);
    const start = whole.slice(0, most * CHARACTERS_PER_TOKEN).replace(/[\ud800-\udbff]$/, "");
    if (start === whole) return message;
    const text = `${start}\n[The rest does not fit the context window. Ask for a smaller part.]`;
    const images = message.content.filter(({ type }) => type !== "text");
    return { ...message, content: [{ type: "text", text }, ...images] };
  });
}
