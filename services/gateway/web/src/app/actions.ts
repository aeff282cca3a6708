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
  SquarePen,
  Sun,
} from "lucide-preact";
import { notificationsAction, stopNotifying } from "../attention/notifications.ts";
import { sessionActions } from "../chat/actions.ts";
import { post } from "../lib/http.ts";
import { language, texts } from "../lib/i18n.ts";
import { lazy } from "../lib/loading.tsx";
import { current } from "../session/current.ts";
import type { Action } from "../ui/action.tsx";
import { openDialog } from "../ui/Dialog.tsx";
import { theme, toggleSidebar } from "./look.ts";
import { href, navigate, newSessionHref } from "./router.ts";
import { routes } from "./routes.ts";

const t = texts({
  new: ["New chat", "新对话"],
  search: ["Search", "搜索"],
  project: ["Open a project…", "打开项目…"],
  sidebar: ["Toggle the sidebar", "切换侧栏"],
  put: ["Archive and trash", "归档与回收站"],
  keys: ["Keyboard shortcuts", "键盘快捷键"],
  system: ["System theme", "跟随系统主题"],
  light: ["Light theme", "浅色主题"],
  dark: ["Dark theme", "深色主题"],
  language: ["简体中文", "English"],
  out: ["Sign out", "退出登录"],
});

const Palette = lazy(async () => (await import("../finding/Palette.tsx")).Palette);
const Shortcuts = lazy(async () => (await import("./Shortcuts.tsx")).Shortcuts);
const Shelf = lazy(async () => (await import("../finding/Shelf.tsx")).Shelf);
export const ProjectPicker = lazy(
  async () => (await import("../finding/ProjectPicker.tsx")).ProjectPicker,
);

export const newChat = (): Action => ({
  label: t("new"),
  icon: SquarePen,
  keys: "Mod+Shift+O",
  slash: "new",
  run: () => navigate(newSessionHref(current.value?.target.value)),
});

export const search = (): Action => ({
  label: t("search"),
  icon: Search,
  keys: "Mod+K",
  run: () => openDialog(Palette, {}),
});

export const openProject = (): Action => ({
  label: t("project"),
  icon: FolderOpen,
  run: () => openDialog(ProjectPicker, { onPick: (project) => navigate(newSessionHref(project)) }),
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
    { label: t("put"), icon: Archive, run: () => openDialog(Shelf, {}) },
    { label: t("keys"), icon: Keyboard, keys: "Mod+/", run: () => openDialog(Shortcuts, {}) },
    {
      label: t("out"),
      icon: LogOut,
      divided: true,
      run: () => stopNotifying().finally(() => post("api/sign-out").then(() => location.reload())),
    },
  ];
}

export function allActions(): Action[] {
  return [
    newChat(),
    openProject(),
    search(),
    ...(current.value ? sessionActions(current.value) : []),
    ...routes.flatMap(({ path, link }) =>
      link ? [{ label: link.label(), icon: link.icon, run: () => navigate(href(path)) }] : [],
    ),
    { label: t("sidebar"), icon: PanelLeft, keys: "Mod+B", run: toggleSidebar },
    ...preferences(),
  ];
}
