/** Projects and sessions as the indexer lists them, kept current by its notices. */

import { signal } from "@preact/signals";
import { epoch, onNotice, retryLater } from "../app/server.ts";
import { get, type Query } from "../lib/http.ts";
import type {
  BusNotice,
  Project,
  ProjectList,
  Scan,
  SessionList,
  SessionRow,
} from "../protocol/generated.ts";

const PROJECTS_DELAY_MS = 200;

/** Null until first read. */
export const projects = signal<Project[] | null>(null);
/** The sessions read so far, by key. */
export const rows = signal<ReadonlyMap<string, SessionRow>>(new Map());
export const scan = signal<Scan | null>(null);
/** The keys of sessions with an answer that the user has not seen. */
export const unread = signal<ReadonlySet<string>>(new Set());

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

async function readProjects() {
  const list = await get<ProjectList>("api/projects");
  projects.value = list.projects;
  scan.value = list.scan;
}

let projectsDue = false;

function apply(notice: BusNotice) {
  if (notice.type === "scan_progress") scan.value = notice.scan;
  else if (notice.type === "agent_changed") {
    const row = rows.value.get(notice.key);
    if (row) putRows([{ ...row, state: notice.activity }]);
  } else if (notice.type === "sessions_changed") {
    if (notice.reload) epoch.value++;
    const recount = notice.sessions.some(
      (row) => rows.value.get(row.key)?.archived !== row.archived,
    );
    putRows(notice.sessions, (row) => notice.removed.includes(row.key));
    if (!recount && !notice.removed.length) return;
    if (projectsDue) return;
    projectsDue = true;
    setTimeout(() => {
      projectsDue = false;
      readProjects().catch(retryLater);
    }, PROJECTS_DELAY_MS);
  }
}

export function watchLists() {
  onNotice(apply);
  epoch.subscribe(() => {
    readProjects().catch(retryLater);
    readRows({ all: true, pinned: true }, (row) => row.pinned).catch(retryLater);
  });
}
