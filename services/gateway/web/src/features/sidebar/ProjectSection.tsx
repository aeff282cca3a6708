import { Folder, FolderOpen, Plus } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate, newSessionHref } from "../../lib/router.ts";
import { stored } from "../../lib/stored.ts";
import type { Project, SessionRow } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";
import { detailsOf } from "../../session/details.ts";
import { isOffline, readRows, rows } from "../../session/lists.ts";
import { refreshes, retryLater, shortPath, siteName, siteParam } from "../../session/server.ts";
import { IconButton } from "../../ui/Button.tsx";
import { nest } from "./nest.ts";
import { SessionLink } from "./SessionLink.tsx";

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
  const running = ({ state }: SessionRow) => ["working", "waiting", "compacting"].includes(state);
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
  const listed = (row: SessionRow) =>
    row.cwd === cwd && row.site === site && !row.pinned && !row.archived;

  useEffect(() => {
    if (!open || offline) return;
    // One more than is shown tells whether there are more.
    readRows({ cwd, site, limit: limit + 1, pinned: false }, listed).catch(retryLater);
  }, [open, offline, limit, refreshes.value, project.sessionCount, project.archivedCount]);

  const own = [...rows.value.values()].filter(listed).sort(newestFirst);
  const shown = own.slice(0, limit);
  // The open session is listed however old it is.
  const viewed = current.value && detailsOf(current.value).row.value;
  if (viewed && listed(viewed) && !shown.some(({ key }) => key === viewed.key)) shown.push(viewed);
  const name = plain(project.name);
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
            <SessionLink key={row.key} row={row} fork={depth > 0} now={now} />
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
