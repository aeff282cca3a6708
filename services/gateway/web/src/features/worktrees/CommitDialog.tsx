import { Sparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { Changes, Ran } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { closeDialog, Dialog } from "../../ui/Dialog.tsx";
import { Checkbox, useSubmit } from "../../ui/form.tsx";
import { useProject } from "../project/reading.ts";
import { Printed } from "./Printed.tsx";

const t = texts({
  title: ["Commit", "提交"],
  all: ["All {n} {n|file|files}", "全部 {n} 个文件"],
  message: ["Commit message", "提交说明"],
  draft: ["Draft it", "让模型起草"],
  commit: ["Commit {n} {n|file|files}", "提交 {n} 个文件"],
  failed: ["Nothing was committed.", "未能提交。"],
});

/** By folder, until it is committed. */
const messages = stored<Record<string, string>>("commitMessages", {});

export function CommitDialog({ session, onDone }: { session: Session; onDone(ran: Ran): void }) {
  const { project } = session;
  const place = `${project.site ?? ""}:${project.cwd}`;
  // A hook that fails can have written files.
  const [attempts, setAttempts] = useState(0);
  const { value, error } = useProject<Changes>(session, "changes", {}, attempts);
  const { files = [], total = 0 } = value ?? {};
  const [left, setLeft] = useState<ReadonlySet<string>>(new Set());
  const [failure, setFailure] = useState<Ran>();
  const chosen = files.map(({ path }) => path).filter((path) => !left.has(path));
  // Only "all" reaches the files beyond the end of the list.
  const paths = !left.size && total > files.length ? null : chosen;
  const message = messages.value[place] ?? "";

  const write = (text: string) => {
    const { [place]: _, ...others } = messages.value;
    messages.value = text ? { ...others, [place]: text } : others;
  };
  const toggle = (path: string) => {
    const next = new Set(left);
    if (!next.delete(path)) next.add(path);
    setLeft(next);
  };
  const draft = async () => {
    const drafted = await session.ask<{ message: string }>({ type: "draft_commit_message", paths });
    write([messages.value[place]?.trim(), drafted.message].filter(Boolean).join("\n\n"));
  };
  const { submit, pending, refusal } = useSubmit(async () => {
    setFailure(undefined);
    const wanted = { ...project, message, paths };
    const ran = await post<Ran>("api/project/commit", wanted).finally(() => {
      setAttempts(attempts + 1);
    });
    onDone(ran);
    if (!ran.ok) return setFailure(ran);
    write("");
    closeDialog();
  });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && chosen.length)
      (event.currentTarget as HTMLFormElement).requestSubmit();
  };

  return (
    <Dialog title={t("title")}>
      <form class="stack" onSubmit={submit} onKeyDown={onKeyDown}>
        {error && <Callout tone="error">{error}</Callout>}
        <div class="commit-files">
          <Checkbox
            checked={!left.size}
            indeterminate={left.size > 0 && chosen.length > 0}
            onChange={() => setLeft(new Set(left.size ? [] : chosen))}
          >
            <strong>{t("all", { n: total })}</strong>
          </Checkbox>
          {files.map(({ path }) => (
            <Checkbox
              key={path}
              title={path}
              checked={!left.has(path)}
              onChange={() => toggle(path)}
            >
              <span class="clip">{plain(path)}</span>
            </Checkbox>
          ))}
        </div>
        <textarea
          aria-label={t("message")}
          placeholder={t("message")}
          rows={4}
          required
          data-autofocus
          value={message}
          onInput={(event) => write(event.currentTarget.value)}
        />
        {refusal}
        {failure && <Callout tone="error">{t("failed")}</Callout>}
        {failure && <Printed text={failure.output} />}
        <div class="buttons">
          <Button icon={Sparkles} disabled={!chosen.length} onClick={draft}>
            {t("draft")}
          </Button>
          <Button type="submit" kind="primary" disabled={!chosen.length} aria-busy={pending}>
            {pending && <Spinner />}
            {t("commit", { n: paths?.length ?? total })}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
