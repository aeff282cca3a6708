/** Projects and sessions as the indexer lists them, kept current by its notices. */

import { computed, signal } from "@preact/signals";
import { distinctName } from "../lib/distinctName.ts";
import { plain } from "../lib/format.ts";
import { gathered } from "../lib/gathered.ts";
import { get, isRefusal, type Query } from "../lib/http.ts";
import type {
  AgentChanged,
  AgentList,
  Attention,
  BusNotice,
  HistoryHead,
  Project,
  ProjectList,
  Scan,
  SessionList,
  SessionRow,
} from "../protocol/generated.ts";
import { onNotice, refreshes, retryLater, sites } from "./server.ts";
import { standingOf } from "./standing.ts";

const PROJECTS_DELAY_MS = 200;
const UNREACHABLE_RETRY_MS = 3000;
/** Two busy projects would otherwise swap places at every step. */
const REORDER_AFTER_MS = 300_000;

/** Null until first read. */
export const projects = signal<Project[] | null>(null);
/** The sessions read so far, by key. */
export const rows = signal<ReadonlyMap<string, SessionRow>>(new Map());
export const scan = signal<Scan | null>(null);
const unreachable = signal<string[]>([]);
/** Sessions with news that the user has not seen, by key. */
export const unread = signal<ReadonlyMap<string, Attention>>(new Map());
/** What each session's agent is doing, by key. Unlike `rows` it covers folded projects too. */
export const activities = signal<
  ReadonlyMap<string, Pick<AgentChanged, "key" | "site" | "file" | "cwd" | "activity">>
>(new Map());

/** The project of a folder that has sessions: for a worktree, its checkout. */
export function projectOf({ cwd, site }: { cwd: string; site?: string }) {
  const has = (each: Project) => each.site === (site || each.site) && each.worktrees.includes(cwd);
  return projects.value?.find(has)?.cwd ?? cwd;
}

/** A project's folder name, with as many of its parents as tell it from its site's other projects. */
export function projectName({ cwd, site }: Pick<Project, "cwd" | "site">) {
  const others = projects.value?.flatMap((other) => (other.site === site ? [other.cwd] : []));
  return plain(distinctName(projectOf({ cwd, site }), others ?? []));
}

/** The project can be a subfolder, which has one name in all worktrees. */
export function worktreeName({ cwd, project }: Pick<SessionRow, "cwd" | "project">) {
  const shared = project.split("/").reverse();
  const parts = cwd.split("/").reverse();
  return plain(parts.find((part, index) => part !== shared[index]) ?? "");
}

export function putRows(added: SessionRow[], gone: (row: SessionRow) => boolean = () => false) {
  const kept = [...rows.peek().values()].filter((row) => !gone(row));
  rows.value = new Map([...kept, ...added].map((row) => [row.key, row]));
}

/** Read a list. Rows at hand that it `covers` and no longer has are dropped. */
export async function readRows(query: Query, covers: (row: SessionRow) => boolean) {
  const before = rows.peek();
  const { sessions } = await get<SessionList>("api/sessions", query);
  // What a notice changed meanwhile is newer than this answer.
  const untouched = (row: SessionRow) => rows.peek().get(row.key) === before.get(row.key);
  putRows(sessions.filter(untouched), (row) => covers(row) && untouched(row));
}

/** A session that has no file yet is announced once it has. */
export async function readRow({ file, site }: Pick<SessionRow, "file" | "site">) {
  try {
    const { session } = await get<HistoryHead>("api/session", {
      file,
      site,
      limit: 1,
      light: true,
    });
    if (session && !rows.peek().has(session.key)) putRows([session]);
  } catch (error) {
    if (!isRefusal(error, "not_found")) throw error;
  }
}

/** The sessions that work or have news. */
export const notable = computed(() =>
  [...activities.value.values(), ...unread.value.values()].filter(({ key }) => standingAt(key)),
);

export const standingAt = (key: string) =>
  standingOf(activities.value.get(key)?.activity, unread.value.get(key));

/** A site counts as offline also while its indexer alone does not answer. */
export const isOffline = (site: string) =>
  unreachable.value.includes(site) || sites.value.some(({ id, online }) => id === site && !online);

async function readProjects(): Promise<void> {
  const list = await get<ProjectList>("api/projects");
  scan.value = list.scan;
  unreachable.value = list.scan.unreachable;
  // A site that is away lists nothing. Its projects stay, marked as offline.
  const answered = new Set(list.projects.map(({ site }) => site));
  const away = projects.value?.filter(({ site }) => isOffline(site) && !answered.has(site));
  projects.value = [...list.projects, ...(away ?? [])];
  if (unreachable.value.length) readProjectsIn(UNREACHABLE_RETRY_MS);
}

async function readActivities() {
  const before = activities.peek();
  const { agents } = await get<AgentList>("api/agents");
  const newer = [...activities.peek().values()].filter((each) => each !== before.get(each.key));
  activities.value = new Map([...agents, ...newer].map((each) => [each.key, each]));
}

const readProjectsIn = gathered(() => readProjects().catch(retryLater));

/** Whether this news of a session changes its project's counts or place in the list. */
function movesProject(row: SessionRow) {
  const project = projects.value?.find(({ cwd, site }) => cwd === row.project && site === row.site);
  const recounted = rows.value.get(row.key)?.archived !== row.archived;
  return recounted || !project || row.updatedAt - project.updatedAt > REORDER_AFTER_MS;
}

function apply(notice: BusNotice) {
  if (notice.type === "scan_progress") scan.value = notice.scan;
  else if (notice.type === "agent_changed") {
    activities.value = new Map(activities.value).set(notice.key, notice);
    const row = rows.value.get(notice.key);
    if (row) putRows([{ ...row, state: notice.activity }]);
  } else if (notice.type === "sessions_changed") {
    if (notice.reload) refreshes.value++;
    if (notice.removed.length || notice.sessions.some(movesProject)) {
      readProjectsIn(PROJECTS_DELAY_MS);
    }
    putRows(notice.sessions, (row) => notice.removed.includes(row.key));
  }
}

export function watchLists() {
  onNotice(apply);
  refreshes.subscribe(() => {
    readProjects().catch(retryLater);
    readActivities().catch(() => {}); // with no runner there are none, and the next one announces its own
    readRows({ all: true, pinned: true }, (row) => row.pinned).catch(retryLater);
  });
}
