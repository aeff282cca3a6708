/** The ways into a worktree: from a new chat, from a fork, and away from another agent. */

import { useComputed } from "@preact/signals";
import { ChevronDown, FolderGit2, GitBranch } from "lucide-preact";
import { baseName, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { Worktrees } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import { activities } from "../../session/lists.ts";
import type { Session } from "../../session/session.ts";
import type { Action } from "../../ui/action.tsx";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { openDialog } from "../../ui/Dialog.tsx";
import { lazy, useGet } from "../../ui/loading.tsx";
import { Menu } from "../../ui/Menu.tsx";
import { draftOf } from "../composer/drafts.ts";
import { moveNewChat } from "../composer/moveNewChat.ts";
import { checkoutOf } from "./checkout.ts";

const t = texts({
  chat: ["In a new worktree…", "在新工作树中…"],
  fork: ["Fork into a new worktree…", "分叉到新工作树…"],
  others: ["Other worktrees", "其他工作树"],
  second: [
    "Another agent is working in this folder. You would both change the same files.",
    "另一个代理正在此文件夹中工作，两者会改动同样的文件。",
  ],
  offer: ["Use a new worktree", "改用新工作树"],
});

const NewWorktree = lazy(async () => (await import("./NewWorktree.tsx")).NewWorktree);

interface Props {
  session: Session;
}

export function worktreeActions(session: Session): Action[] {
  if (!checkoutOf(session).value?.branch) return [];
  const label = t(detailsOf(session).empty.value ? "chat" : "fork");
  return [{ label, icon: FolderGit2, run: () => openDialog(NewWorktree, { session }) }];
}

export function ForkIntoWorktree({ session, entryId }: Props & { entryId: string }) {
  if (!useComputed(() => !!checkoutOf(session).value?.branch).value) return null;
  const open = () => openDialog(NewWorktree, { session, entryId });
  return <IconButton class="small" icon={FolderGit2} label={t("fork")} onClick={open} />;
}

/** Above a new chat's composer. */
export function WorktreeChoice({ session }: Props) {
  const [action] = worktreeActions(session);
  const { cwd, site } = session.project;
  const { value } = useGet<Worktrees>(!!action && "api/project/worktrees", session.project);
  if (!action) return null;
  const others = (value?.worktrees ?? [])
    .filter(({ path, exists }) => exists && !`${cwd}/`.startsWith(`${path}/`))
    .map(({ path, branch }) => ({
      label: plain(branch ?? baseName(path)),
      icon: GitBranch,
      run: () => moveNewChat(session, { cwd: path, site }),
    }));
  return (
    <div class="worktree-choice">
      <Button kind="quiet" icon={FolderGit2} onClick={() => action.run()}>
        {action.label}
      </Button>
      {others.length > 0 && (
        <Menu label={t("others")} actions={() => others}>
          <ChevronDown />
        </Menu>
      )}
    </div>
  );
}

/** Said to someone who is about to start a run, and not to one who only reads. */
export function SecondAgent({ session }: Props) {
  const isDue = useComputed(() => {
    const { busy, empty, site } = detailsOf(session);
    const { cwd, file } = session.target.value;
    const isOther = [...activities.value.values()].some(
      (other) =>
        ["working", "waiting"].includes(other.activity) &&
        [other.cwd === cwd, other.site === (site.value || other.site), other.file !== file].every(
          Boolean,
        ),
    );
    return isOther && !busy.value && (empty.value || !!draftOf(session).text.value);
  }).value;
  if (!isDue) return null;
  const [action] = worktreeActions(session);
  const offer = action && <Button onClick={() => action.run()}>{t("offer")}</Button>;
  return (
    <Callout tone="warning" actions={offer}>
      {t("second")}
    </Callout>
  );
}
