import { useComputed } from "@preact/signals";
import { Ellipsis } from "lucide-preact";
import { narrow } from "../../lib/browser.ts";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { detailsOf } from "../../session/details.ts";
import { projectName } from "../../session/lists.ts";
import { shortPath, siteName } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { statusName } from "../../session/statusName.ts";
import { IconButton } from "../../ui/Button.tsx";
import { Menu } from "../../ui/Menu.tsx";
import { openPanel } from "../../ui/panel.ts";
import { TopBar } from "../../ui/TopBar.tsx";
import { AttentionLink } from "../attention/attention.tsx";
import { CompactionBadge } from "../compaction/Badge.tsx";
import { TerminalTag } from "../link/Link.tsx";
import { BranchChip } from "../worktrees/BranchChip.tsx";
import { checkoutOf } from "../worktrees/checkout.ts";
import { menuActions } from "./actions.ts";
import { ContextMeter } from "./ContextMeter.tsx";
import { panelName, panels } from "./panels.ts";

const t = texts({
  new: ["New chat", "新对话"],
  menu: ["Session menu", "会话菜单"],
});

export function Header({ session }: { session: Session }) {
  const details = detailsOf(session);
  const status = details.status.value;
  const { cwd } = session.target.value;
  const project = checkoutOf(session).value?.project;
  const host = siteName(details.site.value);
  const extensionTitle = useComputed(() => session.state.value.title).value;
  const untitled = session.loaded.value || session.startedIn !== null ? t("new") : "pibus";
  const subtitle = (
    <>
      {cwd && (
        <span class="clip" title={shortPath(cwd)}>
          {extensionTitle
            ? plain(extensionTitle)
            : projectName({ cwd: project ?? cwd, site: details.site.value })}
        </span>
      )}
      <BranchChip session={session} />
      {host && <span class="tag">{host}</span>}
      <TerminalTag session={session} />
      <span class="status" role="status" data-status={status}>
        <span class={`dot ${status}`} />
        {statusName(status)}
      </span>
    </>
  );
  const toggles = panels.map(({ id, icon, inHeader }) => ({
    icon,
    inHeader,
    label: panelName(id),
    checked: openPanel.value === id,
    run() {
      openPanel.value = openPanel.value === id ? null : id;
    },
  }));
  // A phone's bar has no room for the panels' buttons.
  const [inBar, inMenu] = narrow.value
    ? [[], toggles]
    : [toggles.filter(({ inHeader }) => inHeader), toggles.filter(({ inHeader }) => !inHeader)];
  return (
    <TopBar title={details.title.value || untitled} subtitle={subtitle}>
      <AttentionLink />
      <CompactionBadge session={session} />
      <ContextMeter session={session} />
      {inBar.map(({ icon, label, checked, run }) => (
        <IconButton key={label} icon={icon} label={label} aria-pressed={checked} onClick={run} />
      ))}
      <Menu label={t("menu")} actions={() => [...inMenu, ...menuActions(session)]}>
        <Ellipsis />
      </Menu>
    </TopBar>
  );
}
