import { plain } from "../../lib/format.ts";
import { address, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Losses, Removed, Terminals } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Callout } from "../../ui/Callout.tsx";
import { closeDialog, FormDialog } from "../../ui/Dialog.tsx";
import { Checkbox, useSubmit } from "../../ui/form.tsx";
import { useGet } from "../../ui/loading.tsx";
import { openPanel } from "../../ui/panel.ts";
import { toast } from "../../ui/toast.tsx";
import { useProject } from "../project/reading.ts";

const t = texts({
  title: ["Remove the worktree", "移除工作树"],
  safe: ["All of its work is merged or kept elsewhere.", "其中的工作都已合并或另有保存。"],
  sessions: ["Its sessions stay readable.", "其会话仍可查看。"],
  uncommitted: ["These uncommitted changes would be lost", "以下未提交的改动将会丢失"],
  ignored: ["These ignored files would be lost", "以下被忽略的文件将会丢失"],
  commits: [
    "These commits are not merged, so a branch keeps them",
    "以下提交尚未合并，将保留在分支中",
  ],
  programs: ["These programs are running in its terminals", "以下程序正在其终端中运行"],
  force: ["Remove it all the same", "仍要移除"],
  remove: ["Remove", "移除"],
  removed: ["The worktree is removed.", "工作树已移除。"],
  kept: [
    "The worktree is removed. The branch {branch} stays.",
    "工作树已移除，分支 {branch} 仍保留。",
  ],
});

const KINDS = ["uncommitted", "ignored", "commits", "programs"] as const;

export function RemoveDialog({ session }: { session: Session }) {
  const { value, error } = useProject<Losses>(session, "worktrees/losses", {}, 0);
  const open = useGet<Terminals>("api/terminals", session.project);
  const programs = open.value?.terminals.filter(({ busy }) => busy).map(({ program }) => program);
  const losses = value && !open.pending ? { ...value, programs: programs ?? [] } : undefined;
  const atStake = KINDS.filter((kind) => losses?.[kind].length);
  const form = useSubmit(async ({ force }) => {
    const { cwd: path, site } = session.project;
    const url = address("api/project/worktrees", { path, site, force: !!force });
    const { keptBranch } = await send<Removed>("DELETE", url);
    toast({ text: keptBranch ? t("kept", { branch: plain(keptBranch) }) : t("removed") });
    closeDialog();
    openPanel.value = null;
  });
  const button = { kind: "danger", disabled: !losses, children: t("remove") } as const;
  return (
    <FormDialog title={t("title")} form={form} button={button}>
      {error && <Callout tone="error">{error}</Callout>}
      {atStake.map((kind) => (
        <Callout key={kind} tone="warning" title={t(kind)}>
          <ul class="named-files">
            {losses?.[kind].map((name) => (
              <li key={name}>{plain(name)}</li>
            ))}
          </ul>
        </Callout>
      ))}
      <p>
        {losses && !atStake.length && t("safe")} {t("sessions")}
      </p>
      {atStake.length > 0 && (
        <Checkbox name="force" required>
          {t("force")}
        </Checkbox>
      )}
    </FormDialog>
  );
}
