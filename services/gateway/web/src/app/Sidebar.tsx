import { useComputed } from "@preact/signals";
import { FolderPlus, PanelLeft, Settings } from "lucide-preact";
import { useState } from "preact/hooks";
import { newChat } from "../features/chat/actions.ts";
import { newestFirst, ProjectSection } from "../features/sidebar/ProjectSection.tsx";
import { Family } from "../features/sidebar/Subagents.tsx";
import { useNow } from "../lib/clock.ts";
import { texts } from "../lib/i18n.ts";
import { href, route } from "../lib/router.ts";
import { current } from "../session/current.ts";
import { detailsOf } from "../session/details.ts";
import { isOffline, notable, projectOf, projects, rows, scan } from "../session/lists.ts";
import { siteName, sites } from "../session/server.ts";
import { Keys } from "../ui/action.tsx";
import { closeDrawer, toggleSidebar } from "../ui/appearance.ts";
import { IconButton } from "../ui/Button.tsx";
import { Menu } from "../ui/Menu.tsx";
import { openProject, preferences, search } from "./actions.ts";
import { routes } from "./routes.ts";

const t = texts({
  label: ["Sessions", "会话"],
  hide: ["Hide the sidebar", "隐藏侧栏"],
  pinned: ["Pinned", "已置顶"],
  projects: ["Projects", "项目"],
  none: [
    "Your sessions will appear here, also those from terminal pi.",
    "你的会话会显示在这里，包括终端 pi 的会话。",
  ],
  more: ["{n} more {n|project|projects}", "另外 {n} 个项目"],
  settings: ["Settings", "设置"],
  offline: ["{host} is offline", "{host} 已离线"],
  titles: ["Finding sessions", "正在查找会话"],
  counts: ["Reading sessions", "正在读取会话"],
});

const FIRST_PROJECTS = 12;
const OPEN_PROJECTS = 4;

function Progress() {
  if (!scan.value || scan.value.stage === "done") return null;
  const { stage, done, total } = scan.value;
  return (
    <label class="scan">
      {t(stage)} · {done} / {total}
      <progress value={done} max={total} />
    </label>
  );
}

function Lists() {
  const now = useNow(60_000);
  const [all, setAll] = useState(false);
  // The row knows the project while the session loads, so that it does not fold under the click.
  const cwd = useComputed(() => {
    const session = current.value;
    const folder = session && (session.target.value.cwd ?? detailsOf(session).row.value?.cwd);
    return folder && projectOf({ cwd: folder });
  }).value;
  const pinned = [...rows.value.values()].filter((row) => row.pinned && !row.archived);
  const known = projects.value ?? [];
  const wanted = new Set([cwd, ...notable.value.map(projectOf)]);
  const shown = known.filter((project, i) => all || i < FIRST_PROJECTS || wanted.has(project.cwd));
  const { label, run } = openProject();
  return (
    <div class="side-lists">
      {pinned.length > 0 && (
        <>
          <h2>{t("pinned")}</h2>
          <ul class="pinned">
            {pinned.sort(newestFirst).map((row) => (
              <Family key={row.key} row={row} now={now} />
            ))}
          </ul>
        </>
      )}
      <div class="side-heading">
        <h2>{t("projects")}</h2>
        <IconButton class="small" icon={FolderPlus} label={label} onClick={() => run()} />
      </div>
      {shown.map((project, index) => (
        <ProjectSection
          key={project.site + project.cwd}
          project={project}
          openAtFirst={index < OPEN_PROJECTS || project.cwd === cwd}
          now={now}
        />
      ))}
      {known.length > shown.length && (
        <button type="button" class="side-more" onClick={() => setAll(true)}>
          {t("more", { n: known.length - shown.length })}
        </button>
      )}
      {projects.value?.length === 0 && <p class="side-note">{t("none")}</p>}
      {sites.value.map(
        ({ id, host }) =>
          isOffline(id) &&
          !shown.some(({ site }) => site === id && siteName(id)) && (
            <p key={id} class="side-note">
              {t("offline", { host: siteName(id) ?? host })}
            </p>
          ),
      )}
    </div>
  );
}

export function Sidebar() {
  return (
    <nav class="sidebar" aria-label={t("label")}>
      <div class="side-top">
        <img src="icon.svg" alt="" width="22" height="22" />
        <strong class="grow">pibus</strong>
        <IconButton icon={PanelLeft} label={t("hide")} onClick={toggleSidebar} />
      </div>
      {[newChat(), search()].map(({ label, icon: Icon, keys, run }) => (
        <button
          key={label}
          type="button"
          class="side-link"
          onClick={() => {
            closeDrawer();
            run();
          }}
        >
          {Icon && <Icon />}
          <span class="grow">{label}</span>
          <span aria-hidden="true">{keys && <Keys keys={keys} />}</span>
        </button>
      ))}
      {routes.map(
        ({ path, link }) =>
          link && (
            <a
              key={path}
              class="side-link"
              href={href(path)}
              aria-current={route.value.path === path ? "page" : undefined}
            >
              <link.icon />
              {link.label()}
            </a>
          ),
      )}
      <Lists />
      <Progress />
      <Menu label={t("settings")} class="side-link" placement="top-start" actions={preferences}>
        <Settings />
        {t("settings")}
      </Menu>
    </nav>
  );
}
