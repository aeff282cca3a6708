import "./worktrees.css";
import { GitBranch } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { get, isRefusal } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Checkout } from "../../protocol/generated.ts";
import { configuration } from "../../session/configuration.ts";
import { refreshes } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { useLoad } from "../../ui/loading.tsx";
import { openPanel } from "../../ui/panel.ts";
import { useRevision } from "../project/reading.ts";
import { checkoutOf } from "./checkout.ts";

/** `git status` takes every core in a large repository, so a panel that opens is drawn before it. */
const PANEL_FIRST_MS = 300;

const t = texts({
  label: ["Branch {branch}, {n} changed {n|file|files}", "分支 {branch}，{n} 个文件有改动"],
});

export function BranchChip({ session }: { session: Session }) {
  const { project } = session;
  const [revision, refresh] = useRevision(session);
  const shownPanel = useRef(openPanel.value);
  useEffect(() => {
    if (shownPanel.current === openPanel.value) return undefined;
    shownPanel.current = openPanel.value;
    const timer = setTimeout(refresh, PANEL_FIRST_MS);
    return () => clearTimeout(timer);
  }, [openPanel.value]);
  const news = [revision, refreshes.value, configuration.value];
  async function read(signal: AbortSignal) {
    try {
      const checkout = await get<Checkout>("api/project/checkout", project, signal);
      session.folderMissing.value = false;
      return checkout;
    } catch (error) {
      if (isRefusal(error, "not_found") && error.cause === "no_folder")
        session.folderMissing.value = true;
      throw error;
    }
  }
  const inputs = [project.cwd, project.site, ...news];
  const { value } = useLoad((signal) => (project.cwd ? read(signal) : undefined), inputs);
  useEffect(() => {
    checkoutOf(session).value = value;
  }, [value]);
  if (!value?.branch) return null;
  const label = t("label", { branch: plain(value.branch), n: value.changes });
  const open = () => {
    openPanel.value = "changes";
  };
  return (
    <button type="button" class="branch-chip" title={label} onClick={open}>
      <GitBranch />
      <span class="clip">{plain(value.branch)}</span>
      {value.changes > 0 && <span class="tag">{value.changes}</span>}
    </button>
  );
}
