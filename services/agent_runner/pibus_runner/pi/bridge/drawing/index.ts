// Extensions' widgets, footers and panels in a pi that has no terminal. Extensions are told that it
// has one, since most draw nothing otherwise.
import { spawnSync } from "node:child_process";
import type {
  AgentSession,
  ExtensionAPI,
  ExtensionContext,
  ExtensionUIContext,
  ReadonlyFooterDataProvider,
} from "@earendil-works/pi-coding-agent";
import { type Channel, NAME } from "../channel.ts";
import { onBind } from "../internals.ts";
import { panels } from "./panels.ts";
import { type Part, Screen } from "./screen.ts";

const BRANCH_KEPT_MS = 5000;

interface Input {
  keys: string[];
  columns: number;
  rows: number;
}

// A reload loads this file anew, but binds no session.
const shared = globalThis as { pibusScreen?: Screen };

export function drawing(pi: ExtensionAPI, channel: Channel): void {
  channel.serve("keys", ({ keys, ...size }: Input) => shared.pibusScreen?.type(keys, size));
  pi.on("session_shutdown", () => shared.pibusScreen?.clear());

  onBind("drawing", (session, ui, bindings) => {
    const screen = new Screen((frame) => channel.report({ ui }, "frame", frame));
    shared.pibusScreen = screen;
    bindings.mode = "tui";
    session.subscribe(() => screen.redraw());
    ui.custom = panels(ui, screen);
    ui.onTerminalInput = (listener) => screen.listen(listener);
    ui.getToolsExpanded = () => screen.expanded;
    drawWidgets(ui, screen);
    drawFooter(ui, screen, session);
    return undefined;
  });
}

/** A key has either lines, which go out as pi sends them, or a component. */
function drawWidgets(ui: ExtensionUIContext, screen: Screen): void {
  const { setWidget } = ui;
  const ofLines = new Set<string>();
  ui.setWidget = (key: string, content: unknown, options?: { placement?: string }) => {
    const make =
      typeof content === "function" ? (): Part => content(screen.tui, ui.theme) : undefined;
    screen.put(`widget ${key}`, options?.placement === "belowEditor" ? "below" : "above", make);
    const hadLines = ofLines.delete(key);
    if (Array.isArray(content)) ofLines.add(key);
    if (!make || hadLines) setWidget(key, (make ? undefined : content) as never, options as never);
  };
}

function drawFooter(ui: ExtensionUIContext, screen: Screen, session: AgentSession): void {
  const { setStatus } = ui;
  const statuses = new Map<string, string>();
  ui.setStatus = (key, text) => {
    setStatus(key, text);
    if (key === NAME) return;
    if (text === undefined) statuses.delete(key);
    else statuses.set(key, text);
    screen.redraw();
  };

  let branch = { name: "", until: 0 };
  const context = (): ExtensionContext => session.extensionRunner.createContext();
  const data: ReadonlyFooterDataProvider = {
    getExtensionStatuses: () => statuses,
    getAvailableProviderCount() {
      const models = context().modelRegistry.getAvailable();
      return new Set(models.map(({ provider }) => provider)).size;
    },
    getGitBranch() {
      if (Date.now() > branch.until) {
        const options = { cwd: context().cwd, encoding: "utf8", timeout: 1000 } as const;
        const git = spawnSync("git", ["branch", "--show-current"], options);
        const name = git.status === 0 ? git.stdout.trim() || "detached" : "";
        branch = { name, until: Date.now() + BRANCH_KEPT_MS };
      }
      return branch.name || null;
    },
    // The footer is drawn again at each of the session's events in any case.
    onBranchChange: () => () => {},
  };
  ui.setFooter = (make) =>
    screen.put("footer", "footer", make && (() => make(screen.tui, ui.theme, data)));
}
