import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { address, get, send } from "../../lib/http.ts";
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
  programs: [
    "These programs in its terminals would run on without their folder",
    "其终端中的以下程序会继续运行，但文件夹将不存在",
  ],
  changed: ["The worktree has changed. Read the list again.", "工作树已有变动，请重新查看列表。"],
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
  const [readings, setReadings] = useState(0);
  const { value, error } = useProject<Losses>(session, "worktrees/losses", {}, readings);
  const open = useGet<Terminals>("api/terminals", session.project);
  const programs = open.value?.terminals.filter(({ busy }) => busy).map(({ program }) => program);
  const losses = value && !open.pending ? { ...value, programs: programs ?? [] } : undefined;
  const atStake = KINDS.filter((kind) => losses?.[kind].length);
  const form = useSubmit(async ({ force }) => {
    const { cwd: path, site } = session.project;
    // The tick is for what was listed.
    const now = await get<Losses>("api/project/worktrees/losses", session.project);
    if (JSON.stringify(now) !== JSON.stringify(value)) {
      setReadings(readings + 1);
      throw new Error(t("changed"));
    }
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
