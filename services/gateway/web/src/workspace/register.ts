/** Adds the features around a session to the page. Their views are fetched when first shown. */

import { Activity, ChartColumn, Cpu, FileDiff, FolderTree } from "lucide-preact";
import { routes } from "../app/routes.ts";
import { dockParts, headerParts, panels } from "../chat/slots.ts";
import { sources } from "../composer/completions.ts";
import { stores } from "../composer/drafts.ts";
import { lazy } from "../lib/async.tsx";
import { texts } from "../lib/i18n.ts";
import { mentions } from "../project/mentions.ts";
import { TrustBanner } from "../project/Trust.tsx";
import { AttentionLink, watchAttention } from "./attention.tsx";
import { watchConfiguration } from "./configuration.ts";
import { watchNotifications } from "./notifications.ts";
import { sharedDrafts } from "./sharedDrafts.ts";

const t = texts({
  agents: ["Agents", "代理"],
  usage: ["Usage", "用量"],
  models: ["Models", "模型"],
  changes: ["Changes", "改动"],
  files: ["Files", "文件"],
});

export function registerWorkspace() {
  routes.push(
    {
      path: "/agents",
      page: lazy(async () => (await import("../agents/Agents.tsx")).Agents),
      link: { icon: Activity, label: () => t("agents") },
    },
    {
      path: "/usage",
      page: lazy(async () => (await import("../usage/Usage.tsx")).UsagePage),
      link: { icon: ChartColumn, label: () => t("usage") },
    },
    {
      path: "/models",
      page: lazy(async () => (await import("../models/Models.tsx")).Models),
      link: { icon: Cpu, label: () => t("models") },
    },
  );
  panels.unshift(
    {
      id: "changes",
      icon: FileDiff,
      label: () => t("changes"),
      content: lazy(async () => (await import("../project/Changes.tsx")).ChangesPanel),
      wide: true,
    },
    {
      id: "files",
      icon: FolderTree,
      label: () => t("files"),
      content: lazy(async () => (await import("../project/Files.tsx")).FilesPanel),
      wide: true,
    },
  );
  headerParts.unshift(AttentionLink);
  dockParts.push(TrustBanner);
  sources.push(mentions);
  stores.push(sharedDrafts);
  watchAttention();
  watchConfiguration();
  watchNotifications();
}
