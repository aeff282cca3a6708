/** A session's facts as signals, each of which changes only when its value does. */

import { computed, signal } from "@preact/signals";
import { plain } from "../lib/format.ts";
import { stored } from "../lib/stored.ts";
import { type Model, messageOf, type SlashCommand, textOf } from "../protocol/pi.ts";
import {
  backgroundJobs,
  isBusy,
  isCompacting,
  isPrompt,
  modelKey,
  openInterruption,
} from "./facts.ts";
import { isOffline, rows } from "./lists.ts";
import { perSession } from "./perSession.ts";
import { siteName } from "./server.ts";
import type { Session } from "./session.ts";
import type { Settings } from "./state.ts";

type Status =
  | "connecting"
  | "reconnecting"
  | "stalled"
  | "refused"
  | "offline"
  | "outage"
  | "waiting"
  | "compacting"
  | "working"
  | "starting"
  | "background"
  | "interrupted"
  | "ready";

/** Remembered, because only a pi can tell them and reading a session starts none. */
const contextWindows = stored<Record<string, number>>("contextWindows", {});

function remember(models: Model[]) {
  const known = models.flatMap((m) => (m.contextWindow ? [[modelKey(m), m.contextWindow]] : []));
  contextWindows.value = { ...contextWindows.peek(), ...Object.fromEntries(known) };
}

function detail(session: Session) {
  const { state, head, target, connection } = session;
  const entries = computed(() => state.value.entries);
  const logged = computed(() => state.value.settings);
  const asked = signal<Partial<Settings>>({});
  const models = signal<Model[] | null>(null);
  const enabledModels = signal<string[]>([]);
  let commands: Promise<SlashCommand[]> | undefined;

  const row = computed(() => {
    const { file, site } = target.value;
    const listed = [...rows.value.values()];
    const match = listed.find((row) => row.file === file && (!site || row.site === site));
    return match ?? head.value?.session ?? null;
  });
  const site = computed(() => head.value?.site ?? target.value.site ?? "");
  const settings = computed<Partial<Settings>>(() => ({
    model: head.value?.model,
    thinkingLevel: head.value?.thinkingLevel,
    ...asked.value,
    ...logged.value,
  }));

  return {
    entries,
    row,
    site,
    settings,
    /** Null until `loadModels` has answered. */
    models,
    /** Those of pi's `enabledModels` setting, in its order. */
    enabledModels,
    busy: computed(() => isBusy(state.value)),
    approval: computed(() => state.value.named.get("approval") === true),
    /** Nothing has been said yet. */
    empty: computed(
      () => !session.hasBefore.value && !entries.value.some((entry) => entry.type === "message"),
    ),
    title: computed(() => {
      const prompt = entries.value.find(isPrompt);
      const message = prompt && messageOf(prompt);
      const first = message?.role === "user" ? textOf(message.content).slice(0, 100) : "";
      return plain(row.value?.title || logged.value.sessionName || first);
    }),
    contextWindow: computed(() => {
      const { model } = settings.value;
      return model ? (model.contextWindow ?? contextWindows.value[modelKey(model)]) : undefined;
    }),
    status: computed((): Status => {
      const now = state.value;
      const live = connection.value === "live";
      const away = siteName(site.value) && isOffline(site.value);
      if (away && !(live && now.running)) return "offline";
      if (connection.value !== "live") return connection.value;
      if (session.stalled.value) return "stalled";
      if (now.outage) return "outage";
      if (now.dialogs.size || now.named.get("terminal_panel") === true) return "waiting";
      if (now.named.get("starting") === true) return "starting";
      if (isCompacting(now)) return "compacting";
      if (isBusy(now)) return "working";
      if (openInterruption(now)) return "interrupted";
      return backgroundJobs(now).length ? "background" : "ready";
    }),
    async loadSettings() {
      asked.value = await session.ask<Partial<Settings>>({ type: "get_state" });
    },
    async loadModels() {
      const answer = await session.ask<{ models: Model[]; enabledModels?: string[] }>({
        type: "get_available_models",
      });
      remember(answer.models);
      enabledModels.value = answer.enabledModels ?? [];
      models.value = answer.models;
      return answer.models;
    },
    forgetCommands() {
      commands = undefined;
    },
    loadCommands() {
      commands ??= session.ask<{ commands: SlashCommand[] }>({ type: "get_commands" }).then(
        (answer) => answer.commands,
        (error) => {
          commands = undefined;
          throw error;
        },
      );
      return commands;
    },
  };
}

export const detailsOf = perSession(detail);
