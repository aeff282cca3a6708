import type { ComponentType } from "preact";
import { ChatPage } from "../chat/ChatPage.tsx";
import type { Icon } from "../ui/Button.tsx";

export interface Route {
  /** The hash's path, as in `#/usage`. */
  path: string;
  /** Wrap it in `lazy` to keep it out of the first download. */
  page: ComponentType;
  /** Gives the page a link in the sidebar and a command in the palette. */
  link?: { icon: Icon; label(): string };
}

export const routes: Route[] = [
  { path: "/", page: ChatPage },
  { path: "/session", page: ChatPage },
];
