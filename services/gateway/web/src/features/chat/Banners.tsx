/** What the user should know about the session before writing in it. */

import { useComputed } from "@preact/signals";
import { Square } from "lucide-preact";
import { pause } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { sessionHref } from "../../lib/router.ts";
import type { TrashList } from "../../protocol/generated.ts";
import { unsent } from "../../session/delivery.ts";
import { detailsOf } from "../../session/details.ts";
import { leftBehind } from "../../session/leftBranch.ts";
import { readMessage } from "../../session/message.ts";
import { forget, keep } from "../../session/outbox.ts";
import { shortPath, useNotices } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { useOpen, viewOf } from "../../session/view.ts";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { useGet, useLoad } from "../../ui/loading.tsx";
import { continueFrom, moveTo } from "../branching/branching.ts";
import { draftOf } from "../composer/drafts.ts";
import { NoModel } from "../composer/ModelPicker.tsx";
import { moveNewChat } from "../composer/moveNewChat.ts";
import { stop } from "../composer/submit.ts";
import { LinkBanner } from "../link/Link.tsx";
import { TrustBanner } from "../project/Trust.tsx";
import { restore } from "../sidebar/rowActions.ts";
import { SecondAgent, WorktreeChoice } from "../worktrees/starting.tsx";
import { pickProject } from "./actions.ts";

const t = texts({
  refused: ["This session cannot be opened", "无法打开此会话"],
  outage: [
    "The agent cannot be reached, so this may be out of date",
    "无法连接到代理，显示的内容可能已过时",
  ],
  folder: ["The project's folder is gone", "项目文件夹已不存在"],
  folderHelp: [
    "{cwd} was moved or deleted. You can continue in a copy of this session, in another folder.",
    "{cwd} 已被移动或删除。你可以在另一个文件夹中，用此会话的副本继续。",
  ],
  folderOther: ["Choose another folder", "选择其他文件夹"],
  folderGone: ["{cwd} was moved or deleted.", "{cwd} 已被移动或删除。"],
  folderFork: ["Fork into another folder", "分叉到另一个文件夹"],
  branch: ["You are reading another branch of this session.", "你正在查看此会话的另一个分支。"],
  switch: ["Switch to it", "切换到此分支"],
  back: ["Back", "返回"],
  left: [
    "The session went on from an earlier point, here or elsewhere. Messages that you saw are now on another branch, and the model does not see them.",
    "会话已从较早的位置继续（在此处或别处）。你看过的一些消息现在位于另一个分支，模型看不到它们。",
  ],
  showLeft: ["Show them", "查看"],
  trashed: ["This session is in the trash.", "此会话在回收站中。"],
  restore: ["Restore", "恢复"],
  starting: ["pi is still starting.", "pi 仍在启动。"],
  stop: ["Stop", "停止"],
  switched: ["pi has moved to another session.", "pi 已切换到另一个会话。"],
  subagent: ["This is a subagent's session.", "这是子代理的会话。"],
  parent: ["Open its parent", "打开上级会话"],
  follow: ["Open it", "打开"],
  skipped: [
    "{n} {n|line|lines} of this session's file could not be read",
    "此会话文件中有 {n} 行无法读取",
  ],
  line: ["Line {line}: {reason}", "第 {line} 行：{reason}"],
  cuts: ["The model sees only what follows it.", "模型只能看到此行之后的内容。"],
  dismiss: ["Dismiss", "关闭"],
});

const SLOW_START_MS = 1500;

/** The draft and the refused messages come along, as the copy's draft. */
async function forkToFolder(session: Session, cwd: string) {
  const waiting = unsent(session);
  const moved = await moveTo(session, { type: "fork_to_folder", cwd });
  if (!moved) return;
  draftOf(moved.opened).takeFrom(draftOf(session));
  for (const item of waiting.toReversed()) {
    const refusal = draftOf(moved.opened).restore(readMessage(item));
    // What cannot share the composer waits in the copy's list.
    await (refusal ? keep({ ...item, ...moved.opened.query }) : forget(item.key));
  }
}

function Skipped({ session }: { session: Session }) {
  const [shown, hide] = useOpen("skipped", true);
  const head = session.head.value;
  if (!shown || !head?.skippedCount) return null;
  const lines = head.skipped
    .slice(0, 3)
    .map(
      ({ line, reason, cutsContext }) =>
        `${t("line", { line, reason })} ${cutsContext ? t("cuts") : ""}`,
    );
  return (
    <Callout
      title={t("skipped", { n: head.skippedCount })}
      actions={<Button onClick={hide}>{t("dismiss")}</Button>}
    >
      {lines.join("\n")}
    </Callout>
  );
}

function LeftBehind({ session }: { session: Session }) {
  const left = leftBehind(session);
  const id = left.value;
  if (!id || viewOf(session).otherLeaf.value) return null;
  const dismiss = () => {
    left.value = null;
  };
  const show = () => viewOf(session).show({ id }).then(dismiss);
  return (
    <Callout
      actions={
        <>
          <Button onClick={dismiss}>{t("dismiss")}</Button>
          <Button onClick={show}>{t("showLeft")}</Button>
        </>
      }
    >
      {t("left")}
    </Callout>
  );
}

/** Why the session cannot be followed or written to. */
function Problem({ session }: { session: Session }) {
  const problem = session.problem.value;
  const refused = session.connection.value === "refused";
  const { file, site } = session.target.value;
  const trash = useGet<TrashList>(refused && "api/trash", { site }, [useNotices("trash_changed")]);
  const item = refused && trash.value?.items.find((each) => each.session.file === file);
  if (item) {
    const actions = (
      <Button kind="primary" onClick={() => restore(item)}>
        {t("restore")}
      </Button>
    );
    return (
      <Callout tone="warning" actions={actions}>
        {t("trashed")}
      </Callout>
    );
  }
  return (
    problem && (
      <Callout tone={refused ? "error" : "warning"} title={refused ? t("refused") : undefined}>
        {problem.message}
      </Callout>
    )
  );
}

/** An ordinary start is over before anyone could stop it, and must not make the composer jump. */
function SlowStart({ session }: { session: Session }) {
  const { pending } = useLoad(() => pause(SLOW_START_MS), []);
  const actions = (
    <Button icon={Square} onClick={() => stop(session)}>
      {t("stop")}
    </Button>
  );
  return pending ? null : <Callout actions={actions}>{t("starting")}</Callout>;
}

export function Banners({ session }: { session: Session }) {
  const view = viewOf(session);
  const away = view.away.value;
  const { status, busy } = detailsOf(session);
  const { cwd = "", site } = session.target.value;
  const outage = useComputed(() => session.state.value.outage).value;
  const switchedTo = useComputed(() => session.state.value.switchedTo).value;
  const parent = detailsOf(session).row.value?.subagentOf;
  const homeless =
    session.folderMissing.value ||
    unsent(session).some(({ refusal }) => refusal?.code === "folder_missing");
  const isNew = session.loaded.value && detailsOf(session).empty.value;
  const pickFolder = () =>
    pickProject((folder) =>
      isNew ? moveNewChat(session, folder) : forkToFolder(session, folder.cwd),
    );
  return (
    <>
      <Problem session={session} />
      {status.value === "starting" && !busy.value && <SlowStart session={session} />}
      {outage && (
        <Callout tone="warning" title={t("outage")}>
          {outage.reason}
        </Callout>
      )}
      {homeless && (
        <Callout
          tone="warning"
          title={t("folder")}
          actions={
            <Button kind="primary" onClick={pickFolder}>
              {t(isNew ? "folderOther" : "folderFork")}
            </Button>
          }
        >
          {t(isNew ? "folderGone" : "folderHelp", { cwd: shortPath(cwd) })}
        </Callout>
      )}
      {away && !away.active && (
        <Callout
          actions={
            <>
              <Button onClick={() => view.show("bottom")}>{t("back")}</Button>
              <Button kind="primary" onClick={() => continueFrom(session, away.leafId)}>
                {t("switch")}
              </Button>
            </>
          }
        >
          {t("branch")}
        </Callout>
      )}
      {switchedTo && (
        <Callout
          actions={
            <a class="button plain" href={sessionHref({ file: switchedTo, site })}>
              {t("follow")}
            </a>
          }
        >
          {t("switched")}
        </Callout>
      )}
      {parent && (
        <Callout
          actions={
            <a class="button plain" href={sessionHref({ file: parent, site })}>
              {t("parent")}
            </a>
          }
        >
          {t("subagent")}
        </Callout>
      )}
      <LinkBanner session={session} />
      <LeftBehind session={session} />
      <Skipped session={session} />
      {detailsOf(session).models.value?.length === 0 && <NoModel />}
      <TrustBanner session={session} />
      <SecondAgent session={session} />
      {isNew && !busy.value && !homeless && <WorktreeChoice session={session} />}
    </>
  );
}
