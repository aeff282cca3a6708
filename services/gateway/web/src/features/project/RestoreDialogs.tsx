/** What a restore would do, shown before anything is written. */

import "./project.css";
import { useEffect, useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { reasonOf } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Restored } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { closeDialog, Dialog, FormDialog } from "../../ui/Dialog.tsx";
import { Checkbox, useSubmit } from "../../ui/form.tsx";
import { useLoad } from "../../ui/loading.tsx";

const t = texts({
  files: ["Files to restore", "要恢复的文件"],
  modified: ["put back", "还原"],
  added: ["brought back", "找回"],
  deleted: ["removed", "删除"],
  conflict: ["changed since", "之后有改动"],
  more: ["and {n} more", "另有 {n} 个"],
  nothing: ["No file needs to change.", "没有文件需要改动。"],
  conflicts: [
    "{n} {n|file has|files have} been changed since. Restoring overwrites that, and can be undone.",
    "有 {n} 个文件之后又被改动过。恢复会覆盖这些改动，但可以撤销。",
  ],
  unrecorded: [
    "Ignored and very large files are not recorded. These stay as they are: {paths}",
    "被忽略的文件和过大的文件没有记录，以下内容保持不变：{paths}",
  ],
  shared: [
    "Another session or program worked in this folder too, and its changes cannot be told from these.",
    "另一个会话或程序也在此文件夹中工作过，它的改动无法与这些改动区分。",
  ],
  later: ["Also take back everything after it", "同时撤销其后的所有改动"],
  restore: ["Restore the files", "恢复文件"],
  overwrite: ["Overwrite and restore", "覆盖并恢复"],
  bring: ["Bring the files along?", "是否同时恢复文件？"],
  differ: [
    "The project's files were different at that point of the conversation.",
    "在对话的那个位置，项目的文件与现在不同。",
  ],
  keep: ["Leave the files", "保持文件不变"],
});

export type Extent = "since" | "only" | "again";
export type FilesChoice = { files?: boolean; force?: boolean };

const SHOWN_FILES = 100;

export const previewOf = (session: Session, entryId: string, extent: Extent) =>
  session.ask<Restored>({ type: "restore_files", entryId, extent, preview: true });

function Preview({ files, total, conflicts, unrecorded, shared }: Restored) {
  const inConflict = new Set(conflicts);
  const rank = ({ path }: { path: string }) => Number(!inConflict.has(path));
  const shown = files.toSorted((a, b) => rank(a) - rank(b)).slice(0, SHOWN_FILES);
  return (
    <>
      {total ? (
        <ul class="restored" aria-label={t("files")}>
          {shown.map(({ path, kind }) => (
            <li key={path}>
              <span class="grow">{plain(path)}</span>
              {inConflict.has(path) && <span class="tag error">{t("conflict")}</span>}
              <span class="muted">
                {t(kind === "added" || kind === "deleted" ? kind : "modified")}
              </span>
            </li>
          ))}
          {total > shown.length && <li class="muted">{t("more", { n: total - shown.length })}</li>}
        </ul>
      ) : (
        <p>{t("nothing")}</p>
      )}
      {inConflict.size > 0 && (
        <Callout tone="warning">{t("conflicts", { n: inConflict.size })}</Callout>
      )}
      {shared && <Callout tone="warning">{t("shared")}</Callout>}
      {unrecorded.length > 0 && (
        <Callout>{t("unrecorded", { paths: plain(unrecorded.join(", ")) })}</Callout>
      )}
    </>
  );
}

interface Undo {
  session: Session;
  entryId: string;
  title: string;
  extent: Extent;
  /** Files were changed after this turn too. */
  hasLater: boolean;
}

export function UndoDialog({ session, entryId, title, hasLater, ...asked }: Undo) {
  const [extent, setExtent] = useState(asked.extent);
  const [attempts, setAttempts] = useState(0);
  const preview = useLoad(() => previewOf(session, entryId, extent), [extent, attempts]);
  const force = !!preview.value?.conflicts.length;
  const form = useSubmit(async () => {
    if (preview.pending) return;
    try {
      await session.ask({ type: "restore_files", entryId, extent, force });
      closeDialog();
    } finally {
      setAttempts(attempts + 1);
    }
  });
  const disabled = preview.pending || !(preview.value?.total || extent === "again");
  const children = t(force ? "overwrite" : "restore");
  return (
    <FormDialog
      {...{ title, form }}
      button={{ kind: force ? "danger" : "primary", disabled, children }}
    >
      {preview.error && <Callout tone="error">{preview.error}</Callout>}
      {preview.value ? <Preview {...preview.value} /> : preview.pending && <Spinner />}
      {hasLater && (
        <Checkbox
          checked={extent === "since"}
          onChange={() => setExtent(extent === "since" ? "only" : "since")}
        >
          {t("later")}
        </Checkbox>
      )}
    </FormDialog>
  );
}

interface Offer {
  preview: Restored | Error;
  answer(choice: FilesChoice | null): void;
}

export function BringDialog({ preview, answer }: Offer) {
  useEffect(() => () => answer(null), []);
  const choose = (choice: FilesChoice) => () => {
    answer(choice);
    closeDialog();
  };
  const failed = preview instanceof Error;
  const force = !failed && preview.conflicts.length > 0;
  return (
    <Dialog title={t("bring")}>
      <div class="stack">
        <p>{t("differ")}</p>
        {failed ? <Callout tone="error">{reasonOf(preview)}</Callout> : <Preview {...preview} />}
        <div class="buttons">
          <Button onClick={choose({})}>{t("keep")}</Button>
          <Button
            kind={force ? "danger" : "primary"}
            disabled={failed}
            onClick={choose({ files: true, force })}
          >
            {t(force ? "overwrite" : "restore")}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
