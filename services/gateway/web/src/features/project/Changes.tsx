import "./project.css";
import { ChevronRight, CircleCheck, FileText, GitBranch, RefreshCw } from "lucide-preact";
import { useState } from "preact/hooks";
import { baseName, folderOf, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { Change, Changes, Patch } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { Nothing } from "../../ui/Page.tsx";
import { openPanel } from "../../ui/panel.ts";
import { DiffView } from "../transcript/DiffView.tsx";
import { positionOf, useProject, useRevision } from "./reading.ts";

const t = texts({
  files: ["{n} {n|file|files}", "{n} 个文件"],
  refresh: ["Refresh", "刷新"],
  open: ["View {name}", "查看 {name}"],
  clean: ["Nothing has changed since the last commit.", "自上次提交以来没有改动。"],
  noGit: ["This project is not in a git repository.", "此项目不在 git 仓库中。"],
  more: ["{n} more {n|file is|files are} not listed.", "另有 {n} 个文件未列出。"],
  binary: ["Not a text file.", "不是文本文件。"],
  same: ["No line has changed.", "没有行发生变化。"],
  truncated: ["The rest is too long to show.", "其余内容过长，未显示。"],
  from: ["Was {path}", "原为 {path}"],
  added: ["new", "新增"],
  untracked: ["new", "新增"],
  deleted: ["deleted", "已删除"],
  renamed: ["renamed", "重命名"],
  conflicted: ["conflict", "冲突"],
  removed_from_git: ["no longer tracked", "不再跟踪"],
  onDisk: ["Removed from git. The file is still on disk.", "已从 git 中移除，文件仍在磁盘上。"],
  mode: ["Mode changed from {from} to {to}.", "模式由 {from} 改为 {to}。"],
  crlf: ["Line ends changed from LF to CRLF.", "行尾由 LF 改为 CRLF。"],
  lf: ["Line ends changed from CRLF to LF.", "行尾由 CRLF 改为 LF。"],
  newline_added: ["The file now ends with a newline.", "文件末尾现在有换行符。"],
  newline_removed: ["The file no longer ends with a newline.", "文件末尾不再有换行符。"],
  atLeast: ["at least", "至少"],
});

const OPEN_FILES = 6;
const OPEN_LINES = 300;

interface Props {
  session: Session;
  change: Change;
  revision: number;
}

function Diff({ session, change, revision }: Props) {
  const { value, error } = useProject<Patch>(session, "diff", { path: change.path }, revision);
  const lines = value?.lines.map((line) => ({ ...line, number: line.number ?? undefined })) ?? [];
  const note =
    error ??
    (value?.truncated
      ? t("truncated")
      : value && !lines.length && t(value.binary ? "binary" : "same"));
  const unseen = [
    change.renamedFrom && t("from", { path: plain(change.renamedFrom) }),
    change.kind === "removed_from_git" && t("onDisk"),
    change.oldMode && t("mode", { from: change.oldMode, to: change.newMode ?? "" }),
    value?.lineEnds && t(value.lineEnds),
    value?.lastNewline && t(`newline_${value.lastNewline}`),
  ].filter(Boolean);
  return (
    <>
      {unseen.length > 0 && <p class="panel-note">{unseen.join(" ")}</p>}
      {lines.length > 0 && <DiffView lines={lines} />}
      {note && <p class="panel-note">{note}</p>}
    </>
  );
}

function Counts({ added, removed }: Pick<Change, "added" | "removed">) {
  return (
    <span class="line-counts">
      {!!added && <span>+{added}</span>}
      {!!removed && <span class="danger">−{removed}</span>}
    </span>
  );
}

function File({ openAtFirst, ...props }: Props & { openAtFirst: boolean }) {
  const [open, setOpen] = useState(openAtFirst);
  const { path, kind } = props.change;
  const name = plain(baseName(path));
  const view = () => {
    positionOf(props.session).value = { path, isFolder: path.endsWith("/") };
    openPanel.value = "files";
  };
  return (
    <li class="change">
      <div class="change-head">
        <button type="button" aria-expanded={open} title={path} onClick={() => setOpen(!open)}>
          <ChevronRight />
          <span class="clip">
            {name} <span class="muted">{plain(folderOf(path))}</span>
          </span>
          {kind !== "modified" && (
            <span class={kind === "conflicted" ? "tag error" : "tag"}>{t(kind)}</span>
          )}
          {props.change.newMode && <span class="tag">{props.change.newMode}</span>}
          <Counts {...props.change} />
        </button>
        <IconButton
          class="small"
          icon={FileText}
          label={t("open", { name })}
          disabled={kind === "deleted"}
          onClick={view}
        />
      </div>
      {open && <Diff {...props} />}
    </li>
  );
}

export function ChangesPanel({ session }: { session: Session }) {
  const [revision, refresh] = useRevision(session);
  const { value, error } = useProject<Changes>(session, "changes", {}, revision);
  const { files = [], total = 0, branch } = value ?? {};
  const isShort = ({ added, removed }: Change) =>
    added !== null && added + (removed ?? 0) <= OPEN_LINES;
  return (
    <>
      <div class="panel-bar">
        {branch && <GitBranch />}
        <span class="clip">{plain(branch ?? "")}</span>
        <span class="grow clip">{total > 0 && `· ${t("files", { n: total })}`}</span>
        {value && !value.counted && <span class="muted">{t("atLeast")}</span>}
        {value && <Counts {...value} />}
        <IconButton class="small" icon={RefreshCw} label={t("refresh")} onClick={refresh} />
      </div>
      <div class="panel-scroll">
        {error && <Callout tone="error">{error}</Callout>}
        {value && !total && (
          <Nothing icon={branch ? CircleCheck : GitBranch}>{t(branch ? "clean" : "noGit")}</Nothing>
        )}
        <ul>
          {files.map((change, index) => (
            <File
              key={change.path}
              {...{ session, change, revision }}
              openAtFirst={index < OPEN_FILES && isShort(change)}
            />
          ))}
        </ul>
        {total > files.length && <p class="panel-note">{t("more", { n: total - files.length })}</p>}
      </div>
    </>
  );
}
