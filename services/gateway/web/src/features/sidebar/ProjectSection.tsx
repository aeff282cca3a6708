import { Folder, FolderOpen, Plus } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { texts } from "../../lib/i18n.ts";
import { navigate, newSessionHref } from "../../lib/router.ts";
import { stored } from "../../lib/stored.ts";
import type { Project, SessionRow } from "../../protocol/generated.ts";
import {
  notable as allNotable,
  isOffline,
  projectName,
  readRow,
  readRows,
  rows,
  standingAt,
  unread,
} from "../../session/lists.ts";
import { refreshes, retryLater, shortPath, siteName, siteParam } from "../../session/server.ts";
import { isAtWork, mostUrgent } from "../../session/standing.ts";
import { IconButton } from "../../ui/Button.tsx";
import { nest } from "./nest.ts";
import { StandingDot } from "./SessionLink.tsx";
import { Family, openFamily } from "./Subagents.tsx";

const t = texts({
  new: ["New chat in {name}", "在 {name} 中新建对话"],
  more: ["Show more", "显示更多"],
  offline: ["offline", "离线"],
  gone: ["missing", "已不存在"],
});

const FIRST_ROWS = 6;
const MORE_ROWS = 30;

/** Only the user's own choices; other projects follow `openAtFirst`. */
const opened = stored<Record<string, boolean>>("projects", {});

/** Running sessions stand first, in a fixed order: by time they would swap at every step. */
export function newestFirst(a: SessionRow, b: SessionRow) {
  const running = ({ state }: SessionRow) => isAtWork(state);
  if (running(a) && running(b)) return b.timestamp.localeCompare(a.timestamp);
  return Number(running(b)) - Number(running(a)) || b.updatedAt - a.updatedAt;
}

interface Props {
  project: Project;
  openAtFirst: boolean;
  now: number;
}

export function ProjectSection({ project, openAtFirst, now }: Props) {
  const { cwd, site } = project;
  const id = `${site}:${cwd}`;
  const open = opened.value[id] ?? openAtFirst;
  const [limit, setLimit] = useState(FIRST_ROWS);
  const host = siteName(site);
  const offline = isOffline(site);
  const isHere = (each: { cwd: string; site: string }) =>
    each.site === site && (each.cwd === cwd || project.worktrees.includes(each.cwd));
  const ordinary = (row: SessionRow) =>
    isHere(row) && !row.pinned && !row.archived && !row.subagentOf;
  const notable = allNotable.value.filter(isHere);
  const standing = mostUrgent(notable.map(({ key }) => standingAt(key)));
  // An archived session is back for as long as it works or has news.
  const isBack = (row: SessionRow) =>
    row.archived && (isAtWork(row.state) || unread.value.has(row.key));
  const listed = (row: SessionRow) => ordinary(row) || (isHere(row) && isBack(row));
  const isNotable = (row: SessionRow) => notable.some(({ key }) => key === row.key);
  const lacking = notable.filter(({ key }) => !rows.value.has(key));

  useEffect(() => {
    for (const each of open ? lacking : []) readRow(each).catch(retryLater);
  }, [open, lacking.map(({ key }) => key).join(), refreshes.value]);

  useEffect(() => {
    if (!open || offline) return;
    // One more than is shown tells whether there are more.
    readRows(
      { cwd, site, limit: limit + 1, pinned: false },
      (row) => ordinary(row) && !isNotable(row),
    ).catch(retryLater);
  }, [open, offline, limit, refreshes.value, project.sessionCount, project.archivedCount]);

  const own = [...rows.value.values()].filter(listed).sort(newestFirst);
  const shown = own.filter((row, index) => index < limit || isNotable(row));
  // The open session is listed however old it is.
  const viewed = openFamily.value;
  if (viewed && listed(viewed) && !shown.some(({ key }) => key === viewed.key)) shown.push(viewed);
  const name = projectName(project);
  const toggle = () => {
    opened.value = { ...opened.value, [id]: !open };
  };
  return (
    <section>
      <div class="project-head">
        <button type="button" aria-expanded={open} title={shortPath(cwd)} onClick={toggle}>
          {open ? <FolderOpen /> : <Folder />}
          <span class="clip">{name}</span>
          {host && <span class="tag">{host}</span>}
          {offline && <span class="tag warning">{t("offline")}</span>}
          {!project.exists && <span class="tag">{t("gone")}</span>}
          {!open && standing && <StandingDot standing={standing} />}
        </button>
        {project.exists && !offline && (
          <IconButton
            class="small"
            icon={Plus}
            label={t("new", { name })}
            onClick={() => navigate(newSessionHref({ cwd, site: siteParam(site) }))}
          />
        )}
      </div>
      {open && (
        <ul>
          {nest(shown).map(({ row, depth }) => (
            <Family key={row.key} row={row} nested={depth > 0} now={now} />
          ))}
        </ul>
      )}
      {open && own.length > limit && (
        <button type="button" class="side-more" onClick={() => setLimit(limit + MORE_ROWS)}>
          {t("more")}
        </button>
      )}
    </section>
  );
}
