import { ChartColumn, Cpu, Inbox, Package } from "lucide-preact";
import type { ComponentType } from "preact";
import { ChatPage } from "../features/chat/ChatPage.tsx";
import { texts } from "../lib/i18n.ts";
import type { Icon } from "../ui/Button.tsx";
import { lazy } from "../ui/loading.tsx";

const t = texts({
  agents: ["Inbox", "收件箱"],
  usage: ["Usage", "用量"],
  packages: ["Packages", "软件包"],
  models: ["Models", "模型"],
});

interface Route {
  /** The hash's path, as in `#/usage`. */
  path: string;
  /** Wrap it in `lazy` to keep it out of the first download. */
  page: ComponentType;
  /** Gives the page a link in the sidebar and a command in the palette. */
  link?: { icon: Icon; label(): string };
}

export const routes: readonly Route[] = [
  { path: "/", page: ChatPage },
  { path: "/session", page: ChatPage },
  {
    path: "/agents",
    page: lazy(async () => (await import("../features/agents/Agents.tsx")).AgentsPage),
    link: { icon: Inbox, label: () => t("agents") },
  },
  {
    path: "/devices",
    page: lazy(async () => (await import("../features/settings/Settings.tsx")).SettingsPage),
  },
  {
    path: "/usage",
    page: lazy(async () => (await import("../features/usage/Usage.tsx")).UsagePage),
    link: { icon: ChartColumn, label: () => t("usage") },
  },
  {
    path: "/models",
    page: lazy(async () => (await import("../features/models/Models.tsx")).ModelsPage),
    link: { icon: Cpu, label: () => t("models") },
  },
  {
    path: "/packages",
    page: lazy(async () => (await import("../features/packages/Packages.tsx")).PackagesPage),
    link: { icon: Package, label: () => t("packages") },
  },
];
