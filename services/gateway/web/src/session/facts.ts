/** What the page says about a session, worked out from its state. */

import type { BackgroundJob } from "../protocol/generated.ts";
import { type Entry, type Model, messageOf, type TokenUsage } from "../protocol/pi.ts";
import type { InboxMessage, SessionNotice, State } from "./state.ts";

export const isPrompt = (entry: Entry) => messageOf(entry)?.role === "user";

/** The interruption, unless the user has moved on since, for example in terminal pi. */
export function openInterruption({ interruption, entries }: State) {
  const prompt = interruption && entries.findLast(isPrompt);
  return prompt && Date.parse(prompt.timestamp) > interruption.at ? null : interruption;
}

export const isCompacting = ({ compaction }: State) => compaction !== null && "at" in compaction;

/** Something is under way that Stop would end. */
export const isBusy = (state: State) =>
  state.running || isCompacting(state) || [...state.shells.values()].some((shell) => !shell.result);

export const tokensOf = (usage: TokenUsage = {}) =>
  usage.totalTokens ||
  (usage.input ?? 0) + (usage.output ?? 0) + (usage.cacheRead ?? 0) + (usage.cacheWrite ?? 0);

/** The context's size at the last answer. Unknown after a compaction, until the next one. */
export function contextTokens(entries: readonly Entry[]): number | null {
  const sizeAt = (entry: Entry) => {
    const message = messageOf(entry);
    return message?.role === "assistant" ? tokensOf(message.usage) : 0;
  };
  const last = entries.findLast((entry) => entry.type === "compaction" || sizeAt(entry) > 0);
  return (last && sizeAt(last)) || null;
}

export const modelKey = (model: Model) => `${model.provider}/${model.id}`;

/** That pi could not restore the model holds only until the branch's last choice is in force. */
export function stillHolds({ code }: SessionNotice, { entries, settings: { model } }: State) {
  if (code !== "model_not_restored") return true;
  const chosen = entries.findLast((entry) => entry.type === "model_change");
  return !chosen || chosen.provider !== model?.provider || chosen.modelId !== model.id;
}

/**
 * What extensions have put in pi's queue. pi lists a template by its expanded text, so while one of
 * the user's is queued, theirs can only be counted: each is then null.
 */
export function queuedByExtensions(state: State): (string | null)[] {
  const others = [...state.queue];
  let expanded = 0;
  for (const item of state.inbox.values()) {
    if (opensRun(state, item) || !["accepted", "queued"].includes(item.state)) continue;
    const at = others.indexOf(item.message);
    if (at >= 0) others.splice(at, 1);
    else expanded++;
  }
  return expanded ? others.slice(expanded).map(() => null) : others;
}

/** It was stored before the run began and is in no queue, so it is what the run answers. */
export const opensRun = ({ runAt }: State, { state, at }: InboxMessage) =>
  state === "accepted" && runAt !== null && at <= runAt;

const NO_JOBS: BackgroundJob[] = [];

export const backgroundJobs = ({ hasAgent, named }: State) =>
  (hasAgent && (named.get("background") as BackgroundJob[] | undefined)) || NO_JOBS;
