/** Changed files with their diffs, as one list of which only the rows in sight are drawn. */

import { ChevronRight, FileText, Undo2, UnfoldVertical } from "lucide-preact";
import { memo } from "preact/compat";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { baseName, folderOf, plain } from "../../lib/format.ts";
import { isRefusal, type Query } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Change, Restored } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { askFirst } from "../../ui/Dialog.tsx";
import { languageOf } from "../../ui/markdown/Code.tsx";
import { toast } from "../../ui/toast.tsx";
import { beginComment, blankAt, CommentBox, commentsOf, keyOf } from "./Comments.tsx";
import { type DiffRow, diffRows, type Line } from "./diffRows.ts";
import { LineCounts } from "./LineCounts.tsx";
import { LineText } from "./LineText.tsx";
import { openFile } from "./links.tsx";
import { reviewOf } from "./steps.ts";
import { type Diff, useDiffs } from "./useDiffs.ts";

const t = texts({
  open: ["View {name}", "查看 {name}"],
  revert: ["Revert {name}", "还原 {name}"],
  revertHunk: ["Revert hunk {n} of {name}", "还原 {name} 的第 {n} 处改动"],
  reverted: ["Reverted", "已还原"],
  undo: ["Undo", "撤销"],
  already: ["That is already reverted.", "此处已经还原。"],
  changed: [
    "{name} has been changed since. Reverting overwrites that, and can be undone.",
    "{name} 之后又被改动过。还原会覆盖这些改动，但可以撤销。",
  ],
  overwrite: ["Overwrite and revert", "覆盖并还原"],
  hidden: ["{n} unchanged {n|line|lines}", "{n} 行未改动"],
  below: ["More lines", "更多行"],
  comment: ["Comment on line {n}", "评论第 {n} 行"],
  commentOld: ["Comment on removed line {n}", "评论已删除的第 {n} 行"],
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
  onDisk: [
    "Removed from git. The file is still on disk, and Commit keeps it if it is unchanged and not ignored.",
    "已从 git 中移除，文件仍在磁盘上。若内容未变且未被忽略，提交时会保留它。",
  ],
  mode: ["Mode changed from {from} to {to}.", "模式由 {from} 改为 {to}。"],
  crlf: ["Line ends changed from LF to CRLF.", "行尾由 LF 改为 CRLF。"],
  lf: ["Line ends changed from CRLF to LF.", "行尾由 CRLF 改为 LF。"],
  newline_added: ["The file now ends with a newline.", "文件末尾现在有换行符。"],
  newline_removed: ["The file no longer ends with a newline.", "文件末尾不再有换行符。"],
});

const OPEN_FILES = 6;
const OPEN_LINES = 300;
const LINE_PX = 20;
const STYLES = { "+": "added", "-": "removed", " ": "" };
const ARROWS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };

type Body = DiffRow | { kind: "head" } | { kind: "note"; text: string };
type Row = { change: Change; body: Body; at: number };

function bodiesOf(change: Change, { patch, error, context }: Diff, split: boolean): Body[] {
  const unseen = [
    change.renamedFrom && t("from", { path: plain(change.renamedFrom) }),
    change.kind === "removed_from_git" && t("onDisk"),
    change.oldMode && t("mode", { from: change.oldMode, to: change.newMode ?? "" }),
    patch?.lineEnds && t(patch.lineEnds),
    patch?.lastNewline && t(`newline_${patch.lastNewline}`),
  ];
  const ending = patch?.truncated
    ? t("truncated")
    : patch && !patch.lines.length && t(patch.binary ? "binary" : "same");
  const note = (text: unknown): Body[] => (text ? [{ kind: "note", text: String(text) }] : []);
  return note(unseen.filter(Boolean).join(" ")).concat(
    diffRows(patch?.lines ?? [], split, context),
    note(error ?? ending),
  );
}

const Half = memo(
  (props: { session: Session; path: string; line?: Line; isLeft?: boolean; isStop: boolean }) => {
    const { session, path, line, isLeft } = props;
    if (!line) return <div class="diff-line absent" />;
    const n = (isLeft ? line.old : line.new) ?? line.old ?? 0;
    return (
      <div class={`diff-line ${STYLES[line.sign]}`}>
        <button
          type="button"
          data-line={`${n} ${line.sign}`}
          aria-label={t(line.sign === "-" ? "commentOld" : "comment", { n: String(n) })}
          tabIndex={props.isStop ? 0 : -1}
          onClick={() => beginComment(session, blankAt(path, line))}
        />
        <code>
          <LineText line={line} language={languageOf(path)} />
        </code>
      </div>
    );
  },
);

/** Tab stops at the start of each hunk, and the arrows go from line to line. */
function walkLines(event: KeyboardEvent) {
  const by = ARROWS[event.key];
  if (!by || !(event.target as Element).matches("[data-line]")) return;
  const all = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>("[data-line]")];
  event.preventDefault();
  all[all.indexOf(event.target as HTMLElement) + by]?.focus();
}

interface Props {
  session: Session;
  query: Query;
  files: Change[];
  total: number;
  split: boolean;
  refresh(): void;
}

export function ChangeList({ session, query, files, total, split, refresh }: Props) {
  const review = reviewOf(session).value;
  const [chosen, setChosen] = useState<ReadonlyMap<string, boolean>>(new Map());
  const isOpen = ({ path, added, removed }: Change, index: number) =>
    chosen.get(path) ??
    (path === review.path ||
      files.length === 1 ||
      (index < OPEN_FILES && added !== null && added + (removed ?? 0) <= OPEN_LINES));
  const open = files.filter(isOpen).map(({ path }) => path);
  const { diffs, expand } = useDiffs(query, open, files);
  const kinds = files.map(({ kind }) => kind).join();
  const laidOut = useMemo(() => new WeakMap<Diff, Body[]>(), [split, t("same"), kinds]);
  const rows = useMemo(
    () =>
      files.flatMap((change, index): Row[] => {
        const diff = isOpen(change, index) ? diffs.get(change.path) : undefined;
        if (diff && !laidOut.has(diff)) laidOut.set(diff, bodiesOf(change, diff, split));
        const bodies: Body[] = [{ kind: "head" }];
        return bodies
          .concat((diff && laidOut.get(diff)) ?? [])
          .map((body, at) => ({ change, body, at }));
      }),
    [files, diffs, chosen, laidOut, review],
  );

  const list = useRef<VirtualizerHandle>(null);
  const isLoaded = open.every((path) => diffs.has(path));
  const reached = useRef<unknown>(null);
  useEffect(() => {
    const at = rows.findIndex(({ change }) => change.path === review.path);
    if (isLoaded && at > 0 && reached.current !== review) list.current?.scrollToIndex(at);
    if (isLoaded) reached.current = review;
  }, [review, isLoaded]);

  async function revert(path: string, hunk?: number, force = false) {
    const version = force ? undefined : diffs.get(path)?.patch?.version;
    const { scope, entry: entryId } = query;
    try {
      const command = { type: "revert_change", scope, entryId, path, hunk, version, force };
      const done = await session.ask<Restored>(command);
      const run = () =>
        session.ask({ type: "restore_files", entryId: done.entryId, extent: "only" });
      toast(
        done.entryId
          ? { text: t("reverted"), action: { label: t("undo"), run } }
          : { text: t("already") },
      );
    } catch (error) {
      if (hunk !== undefined || !isRefusal(error, "conflict") || error.cause !== "changed_since")
        throw error;
      const name = plain(baseName(path));
      const run = () => revert(path, undefined, true);
      askFirst({
        title: t("revert", { name }),
        text: t("changed", { name }),
        label: t("overwrite"),
        danger: true,
        run,
      });
    } finally {
      refresh();
    }
  }

  const comments = commentsOf(session).value;
  const draw = ({ change, body, at }: Row, index: number) => {
    const { path, kind } = change;
    const name = plain(baseName(path));
    switch (body.kind) {
      case "head": {
        const isShown = open.includes(path);
        const toggle = () => setChosen(new Map(chosen).set(path, !isShown));
        const line = diffs.get(path)?.patch?.lines.find(({ sign }) => sign === "+")?.number;
        const place = { path, isFolder: path.endsWith("/"), line: line ?? undefined };
        return (
          <div class="change-head">
            <button type="button" aria-expanded={isShown} title={path} onClick={toggle}>
              <ChevronRight />
              <span class="clip">
                {name} <span class="muted">{plain(folderOf(path))}</span>
              </span>
              {kind !== "modified" && (
                <span class={kind === "conflicted" ? "tag error" : "tag"}>{t(kind)}</span>
              )}
              {change.newMode && <span class="tag">{change.newMode}</span>}
              <LineCounts {...change} />
            </button>
            <IconButton
              class="small"
              icon={Undo2}
              label={t("revert", { name })}
              onClick={() => revert(path)}
            />
            <IconButton
              class="small"
              icon={FileText}
              label={t("open", { name })}
              disabled={kind === "deleted"}
              onClick={() => openFile(session, place)}
            />
          </div>
        );
      }
      case "note":
        return <p class="panel-note">{body.text}</p>;
      case "gap": {
        const { hunk, hidden, gap } = body;
        return (
          <div class="diff-gap">
            {hidden > 0 && (
              <Button
                kind="quiet"
                class="small"
                icon={UnfoldVertical}
                onClick={() => expand(path, gap)}
              >
                {Number.isFinite(hidden) ? t("hidden", { n: hidden }) : t("below")}
              </Button>
            )}
            <code class="grow clip">{plain(body.text)}</code>
            {hunk !== undefined && (
              <IconButton
                class="small"
                icon={Undo2}
                label={t("revertHunk", { n: hunk + 1, name })}
                onClick={() => revert(path, hunk)}
              />
            )}
          </div>
        );
      }
      case "lines": {
        const { left, right } = body;
        const isStop = at === 1 || rows[index - 1]?.body.kind !== "lines";
        const here = comments.length
          ? [left, right].map((line) => line && keyOf(blankAt(path, line)))
          : [];
        return (
          <>
            <div class="diff-lines">
              {split && (
                <Half {...{ session, path }} line={left} isLeft isStop={isStop && !right} />
              )}
              <Half {...{ session, path, isStop }} line={right} />
            </div>
            {comments
              .filter((comment) => here.includes(keyOf(comment)))
              .map((comment) => (
                <CommentBox key={keyOf(comment)} session={session} comment={comment} />
              ))}
          </>
        );
      }
    }
  };
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keys are those of the buttons inside
    <div class="panel-scroll review" onKeyDown={walkLines}>
      <Virtualizer ref={list} data={rows} itemSize={LINE_PX}>
        {(row, index) => (
          <div key={`${row.at} ${row.change.path}`} class="review-row">
            {draw(row, index)}
          </div>
        )}
      </Virtualizer>
      {total > files.length && <p class="panel-note">{t("more", { n: total - files.length })}</p>}
    </div>
  );
}
