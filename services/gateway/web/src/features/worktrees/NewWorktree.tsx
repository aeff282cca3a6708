import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { MadeWorktree } from "../../protocol/generated.ts";
import { decideTrust } from "../../session/configuration.ts";
import { detailsOf } from "../../session/details.ts";
import type { Session } from "../../session/session.ts";
import { Button, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { closeDialog, Dialog, FormDialog } from "../../ui/Dialog.tsx";
import { Checkbox, Field, useSubmit } from "../../ui/form.tsx";
import { toast } from "../../ui/toast.tsx";
import { editFrom, moveTo } from "../branching/branching.ts";
import { draftOf } from "../composer/drafts.ts";
import { moveNewChat } from "../composer/moveNewChat.ts";
import { checkoutOf } from "./checkout.ts";
import { Printed } from "./Printed.tsx";

const t = texts({
  title: ["New worktree", "新工作树"],
  about: [
    "The task gets a folder and a branch of its own, and is merged back when it is done.",
    "此任务将有自己的文件夹和分支，完成后再合并回来。",
  ],
  name: ["Name", "名称"],
  base: ["Start from", "起点"],
  changes: ["Bring the {n} uncommitted {n|change|changes}", "带上 {n} 项未提交的改动"],
  trust: [
    "Trust the project, so that its hooks, filters and set-up command run",
    "信任此项目，以运行其钩子、过滤器和初始化命令",
  ],
  make: ["Create", "创建"],
  making: ["Setting it up", "正在初始化"],
  failed: ["The worktree is there, but its set-up failed.", "工作树已创建，但初始化失败。"],
  anyway: ["Use it anyway", "仍然使用"],
  skipped: [
    "The set-up command was skipped, as the project is not trusted.",
    "项目未受信任，已跳过初始化命令。",
  ],
});

const NAME_CHARACTERS = 60;

/** A session that has messages is forked: at the prompt `entryId`, or else as a whole. */
export function NewWorktree({ session, entryId }: { session: Session; entryId?: string }) {
  const { empty, title } = detailsOf(session);
  const { branch, changes = 0, trusted } = checkoutOf(session).value ?? {};
  const [broken, setBroken] = useState<MadeWorktree>();
  const [base, setBase] = useState("");
  const [name, setName] = useState(() =>
    (draftOf(session).text.peek() || title.peek()).replace(/\s+/g, " ").slice(0, NAME_CHARACTERS),
  );

  async function enter({ path: cwd }: MadeWorktree) {
    if (empty.value) moveNewChat(session, { ...session.project, cwd });
    else {
      const moved = await moveTo(session, { type: "fork_to_folder", cwd });
      if (moved && entryId) await editFrom(moved.opened, entryId);
      else if (moved) draftOf(moved.opened).takeFrom(draftOf(session));
    }
    closeDialog();
  }

  const form = useSubmit(async (fields) => {
    if (fields.trust) await decideTrust(session, true);
    const wanted = { name, base: base.trim() || null, withChanges: !!fields.changes };
    const made = await post<MadeWorktree>("api/project/worktrees", {
      ...session.project,
      ...wanted,
    });
    if (made.setup === "failed") return setBroken(made);
    if (made.setup === "untrusted") toast({ text: t("skipped") });
    await enter(made);
  });

  if (broken) {
    return (
      <Dialog title={t("title")}>
        <div class="stack">
          <Callout tone="error">{t("failed")}</Callout>
          <Printed text={broken.output} />
          <div class="buttons">
            <Button kind="primary" onClick={() => enter(broken)}>
              {t("anyway")}
            </Button>
          </div>
        </div>
      </Dialog>
    );
  }
  const children = form.pending ? [<Spinner key="spinner" />, t("making")] : t("make");
  return (
    <FormDialog title={t("title")} form={form} button={{ children }}>
      <p class="muted">{t("about")}</p>
      <Field
        label={t("name")}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
        onFocus={(event) => event.currentTarget.select()}
        autocomplete="off"
        data-autofocus
      />
      <Field
        label={t("base")}
        value={base}
        onInput={(event) => setBase(event.currentTarget.value)}
        placeholder={plain(branch ?? "")}
        autocomplete="off"
        autocapitalize="off"
      />
      {changes > 0 && !base.trim() && (
        <Checkbox name="changes" defaultChecked={!empty.value}>
          {t("changes", { n: changes })}
        </Checkbox>
      )}
      {!trusted && <Checkbox name="trust">{t("trust")}</Checkbox>}
    </FormDialog>
  );
}
