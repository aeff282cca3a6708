/** One field for commands, sessions and the text of every session. */

import { useSignal } from "@preact/signals";
import { GitFork, MessageSquare, TextSearch } from "lucide-preact";
import { h } from "preact";
import { useState } from "preact/hooks";
import { pause } from "../../lib/browser.ts";
import { serverNow } from "../../lib/clock.ts";
import { age, plain } from "../../lib/format.ts";
import { get, type Query } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate } from "../../lib/router.ts";
import type { Hit, Hits, SessionList, SessionRow } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";
import { projectName } from "../../session/lists.ts";
import type { Action } from "../../ui/action.tsx";
import { matching } from "../../ui/Choices.tsx";
import { Checkbox } from "../../ui/form.tsx";
import { useGet, useLoad } from "../../ui/loading.tsx";
import { Picker } from "../../ui/Picker.tsx";
import { rowHref } from "../sidebar/rowActions.ts";
import { forkNote, titleOf } from "../sidebar/SessionLink.tsx";

const t = texts({
  title: ["Search and commands", "搜索与命令"],
  placeholder: ["Search sessions and commands", "搜索会话和命令"],
  commands: ["Commands", "命令"],
  sessions: ["Sessions", "会话"],
  hits: ["In conversations", "对话内容"],
  anyOrder: [
    "No exact match. With these words in any order",
    "没有完全匹配。以下结果包含这些词，顺序不限",
  ],
  more: ["More results", "更多结果"],
  nothing: ["Nothing found.", "没有找到。"],
  long: ["A search has at most {n} characters.", "搜索内容最多 {n} 个字符。"],
  here: ["Only this session", "仅此会话"],
  tools: ["Include tool output", "包含工具输出"],
  scanning: ["Still reading sessions; there may be more.", "仍在读取会话，可能还有更多结果。"],
});

const TYPING_PAUSE_MS = 120;
const PAGE_HITS = 30;
const MAX_CHARACTERS = 1000;

/** A page can be short although there is more, so read on until `wanted` hits or the end. */
async function find(
  query: Query & { q: string },
  wanted: number,
  signal: AbortSignal,
): Promise<Hits & { q: string; anyOrder: boolean }> {
  if (query.q.length > MAX_CHARACTERS) throw new Error(t("long", { n: MAX_CHARACTERS }));
  await pause(TYPING_PAUSE_MS, signal);
  let found: Hits | undefined;
  do {
    const page: Hits = await get(
      "api/search",
      { ...query, limit: PAGE_HITS, cursor: found?.next },
      signal,
    );
    found = { ...page, hits: [...(found?.hits ?? []), ...page.hits] };
  } while (found.next && found.hits.length < wanted);
  const tryWords = !found.hits.length && !query.words && /\s/.test(query.q);
  if (tryWords) return find({ ...query, words: true }, wanted, signal);
  return { ...found, q: query.q, anyOrder: !!query.words };
}

const where = (project: Hit | SessionRow, at: number) =>
  `${projectName(project)} · ${age(at, serverNow())}`;

const hitChoice = (hit: Hit) => ({
  id: hit.position + hit.kind,
  icon: TextSearch,
  label: titleOf(hit),
  note: where(hit, hit.at),
  detail: hit.parts.map((part, index) => (index % 2 ? h("mark", null, plain(part)) : plain(part))),
  run: () =>
    navigate(rowHref(hit, hit.kind === "title" ? {} : { entry: hit.entryId, q: hit.parts[1] })),
});

export function Palette({ actions }: { actions(): Action[] }) {
  const query = useSignal("");
  const [here, setHere] = useState(false);
  const [tools, setTools] = useState(false);
  const q = query.value.trim();
  const [extended, setExtended] = useState({ q, wanted: PAGE_HITS });
  const wanted = extended.q === q ? extended.wanted : PAGE_HITS;
  const open = current.value?.head.value || current.value?.state.peek().entries.length;
  const scope = here ? current.value?.query : {};
  const recent = useGet<SessionList>("api/sessions", { all: true, limit: 100 });
  const found = useLoad(
    (signal) => (q ? find({ q, tools, ...scope }, wanted, signal) : undefined),
    [q, here, tools, wanted],
  );

  const commands = matching(q, actions(), ({ label }) => label).map((action) => ({
    ...action,
    group: t("commands"),
  }));
  const sessions = matching(q, recent.value?.sessions ?? [], titleOf)
    .slice(0, 5)
    .map((row) => ({
      id: row.key,
      group: t("sessions"),
      icon: row.parent ? GitFork : MessageSquare,
      label: titleOf(row),
      note: where(row, row.updatedAt),
      detail: forkNote(row) || undefined,
      run: () => navigate(rowHref(row)),
    }));
  const stale = q !== "" && found.value?.q !== q && (found.pending || !found.error);
  const group = t(found.value?.anyOrder ? "anyOrder" : "hits");
  const hits = (found.value?.hits ?? []).map((hit) => ({ ...hitChoice(hit), group, stale }));
  const more = {
    group,
    label: t("more"),
    stay: true,
    run: () => setExtended({ q, wanted: wanted + PAGE_HITS }),
  };
  const named = q ? [...commands.slice(0, 4), ...sessions] : [...sessions, ...commands];
  const check = (label: string, on: boolean, set: (on: boolean) => void) => (
    <Checkbox checked={on} onChange={() => set(!on)}>
      {label}
    </Checkbox>
  );
  return (
    <Picker
      title={t("title")}
      placeholder={t("placeholder")}
      query={query}
      choices={[...(here && q ? [] : named), ...hits, ...(found.value?.next ? [more] : [])]}
      pending={stale || (found.pending && q !== "")}
      empty={found.error ?? t("nothing")}
      footer={
        <>
          {!!open && check(t("here"), here, setHere)}
          {check(t("tools"), tools, setTools)}
          {found.value && found.value.scan.stage !== "done" && <span>{t("scanning")}</span>}
        </>
      }
    />
  );
}
