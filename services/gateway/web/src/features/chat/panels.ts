/** The tabs of the side panel. Each also gets a command in the palette and `/id`. */

import { ChartArea, FileDiff, FolderTree, GitBranch, SquareTerminal } from "lucide-preact";
import type { ComponentType } from "preact";
import { texts } from "../../lib/i18n.ts";
import type { Session } from "../../session/session.ts";
import type { Icon } from "../../ui/Button.tsx";
import { lazy } from "../../ui/loading.tsx";

export const panelName = texts({
  changes: ["Changes", "改动"],
  files: ["Files", "文件"],
  terminal: ["Terminal", "终端"],
  tree: ["Session tree", "会话树"],
  "context-use": ["Context use", "上下文用量"],
});

export interface Panel {
  id: Parameters<typeof panelName>[0];
  icon: Icon;
  content: ComponentType<{ session: Session }>;
  /** Half the page wide, for code. */
  wide?: boolean;
  /** It has a button in the header, which has room for no more. */
  inHeader?: boolean;
  keys?: string;
}

export const panels: readonly Panel[] = [
  {
    id: "changes",
    icon: FileDiff,
    content: lazy(async () => (await import("../project/Changes.tsx")).ChangesPanel),
    inHeader: true,
    wide: true,
  },
  {
    id: "files",
    icon: FolderTree,
    content: lazy(async () => (await import("../project/Files.tsx")).FilesPanel),
    inHeader: true,
    wide: true,
  },
  {
    id: "terminal",
    icon: SquareTerminal,
    content: lazy(async () => (await import("../terminal/Terminals.tsx")).TerminalPanel),
    wide: true,
    keys: "Mod+`",
  },
  {
    id: "tree",
    icon: GitBranch,
    content: lazy(async () => (await import("../branching/Tree.tsx")).Tree),
    inHeader: true,
  },
  {
    id: "context-use",
    icon: ChartArea,
    content: lazy(async () => (await import("../compaction/ContextPanel.tsx")).ContextPanel),
    inHeader: true,
  },
];
