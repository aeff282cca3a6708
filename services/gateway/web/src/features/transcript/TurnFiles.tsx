/** What a turn or a restore did to the files, and the way back. */

import { FilePen, History, Redo2, Undo2 } from "lucide-preact";
import { settled } from "../../lib/firstScreen.ts";
import { baseName, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { useView } from "../../session/view.ts";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { onDemand } from "../../ui/loading.tsx";
import { LineCounts } from "../project/LineCounts.tsx";
import { openFile } from "../project/links.tsx";
import { placeOf } from "../project/places.ts";
import { openTurn, stepsOf, undo } from "../project/steps.ts";

const t = texts({
  review: ["Review this turn's changes", "查看本轮的改动"],
  files: ["{n} {n|file|files}", "{n} 个文件"],
  undo: ["Undo", "撤销"],
  redo: ["Redo", "重做"],
  undoTurn: ["Undo this turn's changes", "撤销本轮的改动"],
  undoRestore: ["Undo this restore", "撤销这次恢复"],
  shared: ["may include others' changes", "可能包含其他人的改动"],
  unrecorded: ["{n} not recorded", "{n} 项未记录"],
  too_large: ["No undo: the folder is too large", "无法撤销：文件夹过大"],
  failed: ["No undo: the snapshot failed", "无法撤销：快照失败"],
  restored: ["{n} {n|file was|files were} restored", "已恢复 {n} 个文件"],
  reverted: ["Changes were reverted in {name}", "已还原 {name} 中的改动"],
  cutOff: [
    "This restore was cut off, so some files are not yet back.",
    "这次恢复被中断，部分文件尚未恢复。",
  ],
  finish: ["Finish it", "继续完成"],
});

const SHOWN_FILES = 4;
/** Fetched ahead, so that a click on a file shows its diff at once. */
const changesModule = onDemand(() => import("../project/Changes.tsx"));

export function useSteps(id: string | undefined) {
  const recorded = stepsOf(useView().session).value;
  return recorded?.steps.filter(({ entry }) => entry === id) ?? [];
}

interface Props {
  /** The turn's prompt, if that has been read. */
  turn?: string;
  /** Those of its edit and write calls, for a turn that has no snapshots. */
  files: string[];
  hasTools: boolean;
}

export function TurnFiles({ turn = "", files, hasTools }: Props) {
  const { session } = useView();
  const steps = useSteps(turn);
  const sum = (of: "files" | "added" | "removed") => steps.reduce((n, step) => n + step[of], 0);
  const paths = steps.length ? [...new Set(steps.flatMap((step) => step.paths))] : files;
  const unrecorded = steps.flatMap((step) => step.unrecorded);
  const { off, detail } = stepsOf(session).value ?? {};
  if (steps.length && settled.value) changesModule();
  const open = (path: string) => {
    const place = placeOf(path, session.project.cwd);
    if (steps.length) openTurn(session, turn, path);
    else if (place) openFile(session, place);
  };
  return (
    <>
      {paths.slice(0, SHOWN_FILES).map((path) => (
        <button
          key={path}
          type="button"
          class="changed-file"
          title={path}
          onClick={() => open(path)}
        >
          <FilePen />
          <span class="clip">{plain(baseName(path))}</span>
        </button>
      ))}
      {!steps.length && files.length > SHOWN_FILES && (
        <span class="changed-file" title={files.slice(SHOWN_FILES).join("\n")}>
          +{files.length - SHOWN_FILES}
        </span>
      )}
      {sum("files") > 0 && (
        <>
          <Button
            kind="quiet"
            class="small"
            title={t("review")}
            onClick={() => openTurn(session, turn)}
          >
            {t("files", { n: sum("files") })}
            <LineCounts added={sum("added")} removed={sum("removed")} />
          </Button>
          <Button
            kind="quiet"
            class="small"
            icon={Undo2}
            onClick={() => undo(session, turn, t("undoTurn"))}
          >
            {t("undo")}
          </Button>
          {steps.some(({ doubt }) => doubt) && <span class="tag warning">{t("shared")}</span>}
        </>
      )}
      {unrecorded.length > 0 && (
        <span class="tag" title={unrecorded.join("\n")}>
          {t("unrecorded", { n: unrecorded.length })}
        </span>
      )}
      {off && hasTools && !steps.length && (
        <span class="tag" title={detail}>
          {t(off)}
        </span>
      )}
    </>
  );
}

export function RestoreNote({ id = "", reason = "", files = 0 }) {
  const { session } = useView();
  const [step] = useSteps(id);
  const back = step && (
    <Button
      kind="quiet"
      class="small"
      icon={reason === "undo" ? Redo2 : Undo2}
      onClick={() => undo(session, id, t("undoRestore"))}
    >
      {t(reason === "undo" ? "redo" : "undo")}
    </Button>
  );
  if (step?.doubt === "cut_off") {
    const finish = () => undo(session, id, t("finish"), "again");
    return (
      <Callout
        tone="warning"
        actions={[
          <Button key="on" onClick={finish}>
            {t("finish")}
          </Button>,
          back,
        ]}
      >
        {t("cutOff")}
      </Callout>
    );
  }
  const name = reason === "revert" && step?.paths[0];
  return (
    <div class="divider restore-note">
      <History />
      {name ? t("reverted", { name: plain(baseName(name)) }) : t("restored", { n: Number(files) })}
      {back}
    </div>
  );
}
