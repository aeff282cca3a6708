/** Where features add to a session's page. Wrap a component in `lazy` unless it is tiny. */

import { signal } from "@preact/signals";
import { GitBranch } from "lucide-preact";
import type { ComponentType } from "preact";
import { CompactionBadge } from "../compaction/Badge.tsx";
import { contextPanel } from "../compaction/panel.ts";
import { lazy } from "../lib/async.tsx";
import { texts } from "../lib/i18n.ts";
import type { Session } from "../session/session.ts";
import type { Icon } from "../ui/Button.tsx";
import { ContextMeter } from "./ContextMeter.tsx";

const t = texts({ tree: ["Session tree", "会话树"] });

export type SessionPart = ComponentType<{ session: Session }>;

export interface Panel {
  id: string;
  icon: Icon;
  label(): string;
  content: SessionPart;
  /** Half the page wide, for code. */
  wide?: boolean;
}

/** Side panels. Each gets a button in the header, a command in the palette and `/id`. */
export const panels: Panel[] = [
  {
    id: "tree",
    icon: GitBranch,
    label: () => t("tree"),
    content: lazy(async () => (await import("../finding/Tree.tsx")).Tree),
  },
  contextPanel,
];

/** The `id` of the open panel. */
export const openPanel = signal<string | null>(null);

/** In the header, before the panels' buttons. */
export const headerParts: SessionPart[] = [CompactionBadge, ContextMeter];

/** Above the composer. A part that draws nothing can still run effects for the open session. */
export const dockParts: SessionPart[] = [];
