/** What can be done from anywhere. The palette, the sidebar and the shortcuts all read this. */

import {
  Archive,
  FolderOpen,
  Keyboard,
  Languages,
  LogOut,
  Monitor,
  Moon,
  PanelLeft,
  Search,
  Smartphone,
  Sun,
} from "lucide-preact";
import { nextAction } from "../features/attention/attention.tsx";
import { notificationsAction } from "../features/attention/notifications.ts";
import { newChat, pickProject, sessionActions } from "../features/chat/actions.ts";
import { offerAsCommands } from "../features/chat/builtIns.ts";
import { language, texts } from "../lib/i18n.ts";
import { href, navigate, newSessionHref } from "../lib/router.ts";
import { current } from "../session/current.ts";
import type { Action } from "../ui/action.tsx";
import { theme, toggleSidebar } from "../ui/appearance.ts";
import { openDialog } from "../ui/Dialog.tsx";
import { lazy } from "../ui/loading.tsx";
import { routes } from "./routes.ts";
import { signOut } from "./signOut.ts";

const t = texts({
  search: ["Search", "搜索"],
  project: ["Open a project…", "打开项目…"],
  sidebar: ["Toggle the sidebar", "切换侧栏"],
  put: ["Archive and trash", "归档与回收站"],
  devices: ["Devices and notices", "设备与通知"],
  keys: ["Keyboard shortcuts", "键盘快捷键"],
  system: ["System theme", "跟随系统主题"],
  light: ["Light theme", "浅色主题"],
  dark: ["Dark theme", "深色主题"],
  language: ["简体中文", "English"],
  out: ["Sign out", "退出登录"],
});

const Palette = lazy(async () => (await import("../features/search/Palette.tsx")).Palette);
const Shortcuts = lazy(async () => (await import("./Shortcuts.tsx")).Shortcuts);
const ArchiveAndTrash = lazy(
  async () => (await import("../features/sidebar/ArchiveAndTrash.tsx")).ArchiveAndTrash,
);

export const search = (): Action => ({
  label: t("search"),
  icon: Search,
  keys: "Mod+K",
  slash: "resume",
  run: () =>
    openDialog(Palette, { actions: () => allActions().filter(({ keys }) => keys !== "Mod+K") }),
});

export const openProject = (): Action => ({
  label: t("project"),
  icon: FolderOpen,
  run: () => pickProject((project) => navigate(newSessionHref(project))),
});

export function preferences(): Action[] {
  const themes = [
    ["system", Monitor],
    ["light", Sun],
    ["dark", Moon],
  ] as const;
  return [
    ...themes.map(([name, icon]) => ({
      label: t(name),
      icon,
      checked: theme.value === name,
      run() {
        theme.value = name;
      },
    })),
    {
      label: t("language"),
      icon: Languages,
      divided: true,
      run() {
        language.value = language.value === "en" ? "zh" : "en";
      },
    },
    notificationsAction(),
    { label: t("devices"), icon: Smartphone, run: () => navigate(href("/devices")) },
    { label: t("put"), icon: Archive, run: () => openDialog(ArchiveAndTrash, {}) },
    {
      label: t("keys"),
      icon: Keyboard,
      keys: "Mod+/",
      slash: "hotkeys",
      run: () => openDialog(Shortcuts, { actions: allActions() }),
    },
    {
      label: t("out"),
      icon: LogOut,
      divided: true,
      run: signOut,
    },
  ];
}

offerAsCommands(() => [search(), ...preferences()]);

export function allActions(): Action[] {
  return [
    newChat(),
    openProject(),
    search(),
    nextAction(),
    ...(current.value ? sessionActions(current.value) : []),
    ...routes.flatMap(({ path, link }) =>
      link ? [{ label: link.label(), icon: link.icon, run: () => navigate(href(path)) }] : [],
    ),
    { label: t("sidebar"), icon: PanelLeft, keys: "Mod+B", run: toggleSidebar },
    ...preferences(),
  ];
}
