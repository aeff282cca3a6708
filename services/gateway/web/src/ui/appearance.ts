/** Theme, language and the size of the visible page. */

import { computed, effect, signal } from "@preact/signals";
import { narrow, prefersDark } from "../lib/browser.ts";
import { locale } from "../lib/i18n.ts";
import { route } from "../lib/router.ts";
import { stored } from "../lib/stored.ts";

export const theme = stored<"system" | "light" | "dark">("theme", "system");
export const dark = computed(() =>
  theme.value === "system" ? prefersDark.value : theme.value === "dark",
);

const docked = stored("sidebar", true);
const drawer = signal(false);
export const sidebarOpen = computed(() => (narrow.value ? drawer : docked).value);

export function toggleSidebar() {
  (narrow.value ? drawer : docked).value = !sidebarOpen.value;
}

export function closeDrawer() {
  drawer.value = false;
}

/** The tab's title is `titlePrefix`, which says that something needs the user, then `pageTitle`. */
export const pageTitle = signal("");
export const titlePrefix = signal("");

export function applyLook() {
  const root = document.documentElement;
  effect(() => {
    root.dataset.theme = dark.value ? "dark" : "light";
    root.lang = locale();
    const color = getComputedStyle(document.body).backgroundColor;
    document.querySelector("meta[name=theme-color]")?.setAttribute("content", color);
  });
  effect(() => {
    const name = pageTitle.value ? `${pageTitle.value} · pibus` : "pibus";
    document.title = `${titlePrefix.value} ${name}`;
  });
  route.subscribe(closeDrawer);
  // iOS lays the keyboard over the page instead of resizing it, whatever the viewport tag says.
  visualViewport?.addEventListener("resize", function () {
    const covered = this.scale === 1 && this.height < root.clientHeight - 1;
    root.style.setProperty("--page-height", covered ? `${this.height}px` : null);
    if (covered) scrollTo(0, 0);
  });
}
