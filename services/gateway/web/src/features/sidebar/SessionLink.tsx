import { Bot, CornerDownRight, Ellipsis, GitFork } from "lucide-preact";
import { useState } from "preact/hooks";
import { touch } from "../../lib/browser.ts";
import { age, dateTime, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { route } from "../../lib/router.ts";
import type { SessionRow } from "../../protocol/generated.ts";
import { unread, worktreeName } from "../../session/lists.ts";
import { type Standing, standingOf } from "../../session/standing.ts";
import { statusName } from "../../session/statusName.ts";
import { closeDrawer } from "../../ui/appearance.ts";
import { Menu } from "../../ui/Menu.tsx";
import { rowActions, rowHref } from "./rowActions.ts";

const t = texts({
  untitled: ["Untitled", "未命名"],
  forked: ["forked {time}", "分叉于 {time}"],
  more: ["Options for {title}", "{title} 的选项"],
});

export const titleOf = (row: Pick<SessionRow, "title">) => plain(row.title) || t("untitled");

/** A fork starts with its parent's title. */
export const forkNote = (row: SessionRow) =>
  row.parent ? t("forked", { time: dateTime(Date.parse(row.timestamp)) }) : "";

export const StandingDot = ({ standing }: { standing: Standing }) => (
  <span
    class={`dot ${standing}`}
    role="img"
    aria-label={statusName(standing)}
    title={statusName(standing)}
  />
);

export function SessionLink({
  row,
  nested,
  now,
}: {
  row: SessionRow;
  nested?: boolean;
  now: number;
}) {
  // A menu for every row would be most of the sidebar's weight, so a row gets one when approached.
  const [near, setNear] = useState(false);
  const { file, site = row.site } = route.value.params;
  const open = file === row.file && site === row.site;
  const title = titleOf(row);
  const news = unread.value.get(row.key);
  const standing = standingOf(row.state, news);
  return (
    <li class="session-link" onPointerEnter={() => setNear(true)} onFocusIn={() => setNear(true)}>
      <a
        href={rowHref(row)}
        aria-current={open ? "page" : undefined}
        title={[title, forkNote(row)].join("\n").trim()}
        onClick={closeDrawer}
      >
        {row.subagentOf && <Bot class="subagent" />}
        {nested ? !row.subagentOf && <CornerDownRight /> : row.parent && <GitFork />}
        <span class={news ? "clip grow fresh" : "clip grow"}>{title}</span>
        {row.project !== row.cwd && <span class="tag">{worktreeName(row)}</span>}
        {standing ? <StandingDot standing={standing} /> : <time>{age(row.updatedAt, now)}</time>}
      </a>
      {(near || touch.value) && (
        <Menu label={t("more", { title })} class="icon small" actions={() => rowActions(row)}>
          <Ellipsis />
        </Menu>
      )}
    </li>
  );
}
