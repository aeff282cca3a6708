import { X } from "lucide-preact";
import { touch } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import type { Session } from "../../session/session.ts";
import { Button, IconButton } from "../../ui/Button.tsx";
import { Guard } from "../../ui/Guard.tsx";
import { openPanel, useBackToClose } from "../../ui/panel.ts";
import { draftOf } from "../composer/drafts.ts";
import { type Panel, panelName, panels } from "./panels.ts";

const t = texts({ close: ["Close the panel", "关闭面板"], tabs: ["Panels", "面板"] });

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

function Tabs({ shown }: { shown: Panel }) {
  const step = (event: KeyboardEvent) => {
    const by = STEPS[event.key];
    if (!by) return;
    const next = (panels.indexOf(shown) + by + panels.length) % panels.length;
    openPanel.value = panels[next]?.id ?? null;
    ((event.currentTarget as Element).children[next] as HTMLElement).focus();
  };
  return (
    <div class="panel-tabs grow" role="tablist" aria-label={t("tabs")} onKeyDown={step}>
      {panels.map(({ id, icon }) => (
        <Button
          key={id}
          role="tab"
          kind="quiet"
          class={id === shown.id ? "" : "icon"}
          icon={icon}
          title={panelName(id)}
          aria-selected={id === shown.id}
          tabIndex={id === shown.id ? 0 : -1}
          onClick={() => {
            openPanel.value = id;
          }}
        >
          {id === shown.id && panelName(id)}
        </Button>
      ))}
    </div>
  );
}

function Open({ session, panel }: { session: Session; panel: Panel }) {
  const close = () => {
    openPanel.value = null;
    if (!touch.value) draftOf(session).focus.value++;
  };
  useBackToClose(close);
  const onKeyDown = (event: KeyboardEvent) => {
    const hasOwnUse = (event.target as Element).closest(
      "[role=menu], textarea, input:not(:placeholder-shown, [type=checkbox])",
    );
    if (event.key === "Escape" && !hasOwnUse) close();
  };
  return (
    <aside
      class={panel.wide ? "panel wide" : "panel"}
      aria-label={panelName(panel.id)}
      onKeyDown={onKeyDown}
    >
      <div class="panel-head">
        <Tabs shown={panel} />
        <IconButton icon={X} label={t("close")} onClick={close} />
      </div>
      <div class="panel-body" role="tabpanel" aria-label={panelName(panel.id)}>
        <Guard key={panel.id}>
          <panel.content session={session} />
        </Guard>
      </div>
    </aside>
  );
}

export function SidePanel({ session }: { session: Session }) {
  const panel = panels.find(({ id }) => id === openPanel.value);
  return panel ? <Open session={session} panel={panel} /> : null;
}
