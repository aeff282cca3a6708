import "./project.css";
import "./review.css";
import { CircleCheck, Columns2, GitBranch, RefreshCw } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { dotted, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { Changes } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { Nothing } from "../../ui/Page.tsx";
import { RepositoryBar } from "../worktrees/RepositoryBar.tsx";
import { ChangeList } from "./ChangeList.tsx";
import { CommentsBar } from "./Comments.tsx";
import { LineCounts } from "./LineCounts.tsx";
import { useProject, useRevision } from "./reading.ts";
import { reviewOf, type Scope, stepsOf } from "./steps.ts";

const t = texts({
  scope: ["What to compare", "比较范围"],
  turn: ["This turn", "本轮"],
  session: ["This session", "本会话"],
  uncommitted: ["Uncommitted", "未提交"],
  branch: ["Branch", "分支"],
  against: ["{branch} against {base}", "{branch} 对比 {base}"],
  files: ["{n} {n|file|files}", "{n} 个文件"],
  atLeast: ["at least", "至少"],
  split: ["Side by side", "并排显示"],
  refresh: ["Refresh", "刷新"],
  no_turn: ["No turn has changed a file.", "还没有哪一轮改动过文件。"],
  no_session: ["This session has left every file as it was.", "本会话没有留下任何文件改动。"],
  no_uncommitted: ["Nothing has changed since the last commit.", "自上次提交以来没有改动。"],
  no_branch: ["This branch does not differ from a base.", "此分支与基础分支没有差异。"],
  noGit: ["This project is not in a git repository.", "此项目不在 git 仓库中。"],
  too_large: [
    "This folder is too large for snapshots, so turns are not recorded and cannot be undone.",
    "此文件夹过大，无法记录快照，因此各轮的改动不会被记录，也无法撤销。",
  ],
  failed: ["The last snapshot failed: {detail}", "上一次快照失败：{detail}"],
  shared: [
    "Another session or program worked in this folder too, and its changes cannot be told from these.",
    "另一个会话或程序也在此文件夹中工作过，它的改动无法与这些改动区分。",
  ],
});

const SCOPES = ["turn", "session", "uncommitted", "branch"] as const;
const split = stored("splitDiffs", false);

function Scoped({ session, scope, entry }: { session: Session; scope: Scope; entry?: string }) {
  const [revision, refresh] = useRevision(session);
  const ofGit = scope === "uncommitted" || scope === "branch";
  const { steps = [], off, detail = "" } = stepsOf(session).value ?? {};
  const query = { ...session.project, scope, entry, file: ofGit ? undefined : session.query.file };
  const { value, error } = useProject<Changes>(
    session,
    "changes",
    query,
    `${revision} ${steps.length}`,
  );
  const { files = [], total = 0, branch, base } = value ?? {};
  const noGit = ofGit && !!value && !branch;
  const review = reviewOf(session);
  useEffect(() => {
    if (noGit && !review.value.scope && steps.length) review.value = { scope: "session" };
  }, [noGit, steps.length]);

  const turn = entry ?? steps.findLast(({ kind, files }) => kind === "turn" && files)?.entry;
  const shown = steps.filter((step) => !ofGit && (scope === "session" || step.entry === turn));
  const compared = base ? t("against", { branch: branch ?? "", base }) : branch;
  const facts = dotted(compared, total && t("files", { n: total }));
  return (
    <>
      <div class="panel-bar">
        {branch && <GitBranch />}
        <span class="grow clip">{plain(facts)}</span>
        {value && !value.counted && <span class="muted">{t("atLeast")}</span>}
        {value && <LineCounts {...value} />}
        <IconButton
          class="small"
          icon={Columns2}
          label={t("split")}
          aria-pressed={split.value}
          onClick={() => {
            split.value = !split.value;
          }}
        />
        <IconButton class="small" icon={RefreshCw} label={t("refresh")} onClick={refresh} />
      </div>
      {error && <Callout tone="error">{error}</Callout>}
      {off && !ofGit && <Callout tone="warning">{t(off, { detail })}</Callout>}
      {shown.some(({ kind, doubt }) => kind === "turn" && doubt) && (
        <Callout tone="warning">{t("shared")}</Callout>
      )}
      {total ? (
        <ChangeList {...{ session, query, files, total, refresh }} split={split.value} />
      ) : (
        <div class="panel-scroll">
          {value && (
            <Nothing icon={noGit ? GitBranch : CircleCheck}>
              {t(noGit ? "noGit" : `no_${scope}`)}
            </Nothing>
          )}
        </div>
      )}
      <CommentsBar session={session} />
    </>
  );
}

export function ChangesPanel({ session }: { session: Session }) {
  const review = reviewOf(session);
  const { scope = "uncommitted", entry } = review.value;
  return (
    <>
      <fieldset class="scopes" aria-label={t("scope")}>
        {SCOPES.map((each) => (
          <Button
            key={each}
            kind="quiet"
            class="small"
            aria-pressed={each === scope}
            onClick={() => {
              review.value = { scope: each };
            }}
          >
            {t(each)}
          </Button>
        ))}
      </fieldset>
      <Scoped key={`${scope} ${entry}`} {...{ session, scope, entry }} />
      <RepositoryBar session={session} />
    </>
  );
}
