/** What comes after the review, at the foot of Changes: commit, push, merge back and clear away. */

import { signal } from "@preact/signals";
import { GitCommitHorizontal, GitMerge, Trash2, Upload, X } from "lucide-preact";
import { plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Merged, Ran } from "../../protocol/generated.ts";
import { perSession } from "../../session/perSession.ts";
import type { Session } from "../../session/session.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { openDialog } from "../../ui/Dialog.tsx";
import { uncoverConversation } from "../../ui/panel.ts";
import { sendMessage } from "../composer/submit.ts";
import { CommitDialog } from "./CommitDialog.tsx";
import { checkoutOf, onceTrusted } from "./checkout.ts";
import { Printed } from "./Printed.tsx";
import { RemoveDialog } from "./RemoveDialog.tsx";

const t = texts({
  commit: ["Commit…", "提交…"],
  push: ["Push", "推送"],
  merge: ["Merge into {base}", "合并到 {base}"],
  remove: ["Remove the worktree…", "移除工作树…"],
  committed: ["Committed", "已提交"],
  pushed: ["Pushed", "已推送"],
  merged: ["Merged into {base}", "已合并到 {base}"],
  notCommitted: ["The commit failed", "提交失败"],
  notPushed: ["The push failed", "推送失败"],
  notMerged: ["Nothing was merged", "未能合并"],
  conflicts: ["These files conflict with {base}:", "以下文件与 {base} 冲突："],
  hand: ["Have the agent resolve them", "交给代理解决"],
  prompt: [
    "Merge the branch `{base}` into this worktree's branch and resolve the conflicts, keeping what both sides meant to do. Check the result and commit the merge. Leave `{base}` itself as it is. The conflicts are in:",
    "请把分支 `{base}` 合并到此工作树的分支并解决冲突，保留双方的意图。检查结果后提交这次合并，不要改动 `{base}` 本身。冲突位于：",
  ],
  dismiss: ["Dismiss", "关闭"],
});

type Outcome = Ran & Partial<Merged> & { title: Parameters<typeof t>[0] };

/** It outlasts the panel, which can be closed while a hook runs. */
const outcomeOf = perSession(() => signal<Outcome | null>(null));

function LastOutcome({ session }: { session: Session }) {
  const last = outcomeOf(session);
  if (!last.value) return null;
  const { ok, output, title, base = "", conflicts = [] } = last.value;
  const dismiss = () => {
    last.value = null;
  };
  const handOver = async () => {
    const message = [t("prompt", { base }), ...conflicts.map((path) => `- ${path}`)].join("\n");
    await sendMessage(session, { message, images: [], behavior: "followUp" });
    dismiss();
    uncoverConversation();
  };
  const actions = (
    <>
      {conflicts.length > 0 && (
        <Button kind="primary" onClick={handOver}>
          {t("hand")}
        </Button>
      )}
      <IconButton class="small" icon={X} label={t("dismiss")} onClick={dismiss} />
    </>
  );
  return (
    <>
      <Callout
        tone={ok ? "info" : "error"}
        title={t(title, { base: plain(base) })}
        actions={actions}
      >
        {conflicts.length > 0 && (
          <>
            {t("conflicts", { base: plain(base) })}
            <ul class="named-files">
              {conflicts.map((path) => (
                <li key={path}>{plain(path)}</li>
              ))}
            </ul>
          </>
        )}
      </Callout>
      <Printed text={output} />
    </>
  );
}

export function RepositoryBar({ session }: { session: Session }) {
  const checkout = checkoutOf(session).value;
  if (!checkout?.branch) return null;
  const { changes, remote, unpushed, base, unmerged, project } = checkout;
  const tell = (done: Outcome["title"], failed: Outcome["title"]) => (ran: Ran) => {
    outcomeOf(session).value = { ...ran, title: ran.ok ? done : failed };
  };
  const run = (route: string, onDone: (ran: Ran) => void) => () =>
    onceTrusted(session, async () => {
      outcomeOf(session).value = null;
      onDone(await post<Ran>(`api/project/${route}`, session.project));
    });
  const commit = () =>
    onceTrusted(session, () =>
      openDialog(CommitDialog, { session, onDone: tell("committed", "notCommitted") }),
    );
  return (
    <div class="repository-bar">
      <div role="status">
        <LastOutcome session={session} />
      </div>
      <div class="buttons">
        {project && (
          <IconButton
            icon={Trash2}
            label={t("remove")}
            onClick={() => openDialog(RemoveDialog, { session })}
          />
        )}
        {remote && unpushed !== 0 && (
          <Button icon={Upload} onClick={run("push", tell("pushed", "notPushed"))}>
            {t("push")}
          </Button>
        )}
        {base && unmerged > 0 && (
          <Button
            kind={changes ? "plain" : "primary"}
            icon={GitMerge}
            onClick={run("worktrees/merge", tell("merged", "notMerged"))}
          >
            <span class="clip">{t("merge", { base: plain(base) })}</span>
          </Button>
        )}
        <Button
          kind={changes ? "primary" : "plain"}
          icon={GitCommitHorizontal}
          disabled={!changes}
          onClick={commit}
        >
          {t("commit")}
        </Button>
      </div>
    </div>
  );
}
