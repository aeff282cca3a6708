import { PanelLeft } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { texts } from "../lib/i18n.ts";
import { pageTitle, sidebarOpen, toggleSidebar } from "./appearance.ts";
import { IconButton } from "./Button.tsx";

const t = texts({ show: ["Show the sidebar", "显示侧栏"] });

interface Props {
  title: string;
  subtitle?: ComponentChildren;
  children?: ComponentChildren;
}

/** Every page starts with this bar. It also names the tab. */
export function TopBar({ title, subtitle, children }: Props) {
  useEffect(() => {
    pageTitle.value = title;
  }, [title]);
  return (
    <header class="top-bar">
      {!sidebarOpen.value && (
        <IconButton icon={PanelLeft} label={t("show")} onClick={toggleSidebar} />
      )}
      <div class="top-titles">
        <h1 class="clip">{title}</h1>
        {subtitle && <div class="top-subtitle">{subtitle}</div>}
      </div>
      {children}
    </header>
  );
}
