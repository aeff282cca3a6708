// All that the bridge needs from pi beyond its extension API. pi does not promise any of it, so
// each use has to do without.
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { getSystemErrorMap } from "node:util";
import {
  AgentSession,
  type Extension,
  type ExtensionContext,
  type ExtensionUIContext,
  getPackageDir,
  InteractiveMode,
  type KeybindingsManager,
  type SessionEntry,
  type SessionManager,
  type ToolRenderers,
} from "@earendil-works/pi-coding-agent";
import { getKeybindings, setKeybindings } from "@earendil-works/pi-tui";

/** Called before a session's extensions start. What it returns is called when they have. */
type OnBind = (
  session: AgentSession,
  ui: ExtensionUIContext,
  bindings: { mode?: string },
) => (() => unknown) | undefined;

interface Terminal {
  isShuttingDown?: boolean;
  extensionDialogs?: { component: unknown }[];
  removeExtensionDialog?(dialog: unknown): void;
  handleBashCommand?(command: string, excludeFromContext: boolean): Promise<void>;
}

interface Entries {
  _appendEntry(entry: SessionEntry): void;
  fileEntries: unknown[];
  byId: Map<string, unknown>;
  leafId: string | null;
}

// pi loads the bridge anew for each session and at each reload, and this has to outlast that.
const shared = globalThis as {
  pibusSessions?: WeakMap<object, AgentSession>;
  pibusOnBind?: Map<string, OnBind>;
  pibusTerminal?: Terminal | null;
  pibusMayWrite?: boolean;
};
const SLOW_START_MS = 3000;

if (!shared.pibusSessions) {
  const sessions = new WeakMap<object, AgentSession>();
  const hooks = new Map<string, OnBind>();
  [shared.pibusSessions, shared.pibusOnBind] = [sessions, hooks];
  const bind = AgentSession?.prototype.bindExtensions;
  if (bind) {
    AgentSession.prototype.bindExtensions = async function (bindings) {
      sessions.set(this.sessionManager, this);
      const ui = bindings.uiContext;
      const afterwards = ui ? [...hooks.values()].map((hook) => hook(this, ui, bindings)) : [];
      await bind.call(this, bindings);
      for (const each of afterwards) each?.();
    };
  }
}

/** A hook takes the place of the last one of its name. */
export const onBind = (name: string, hook: OnBind) => void shared.pibusOnBind?.set(name, hook);

/** Have `terminal` give pi's interactive mode. */
export function watchTerminal(): void {
  if (shared.pibusTerminal !== undefined) return;
  shared.pibusTerminal = null;
  const mode = InteractiveMode.prototype as unknown as { createExtensionUIContext?(): unknown };
  const create = mode.createExtensionUIContext;
  if (!create) return;
  mode.createExtensionUIContext = function (this: Terminal) {
    shared.pibusTerminal = this;
    return create.call(this);
  };
}

export const terminal = () => shared.pibusTerminal ?? undefined;

export function closerOfNewestDialog(): () => void {
  const dialog = terminal()?.extensionDialogs?.at(-1);
  return () => dialog && terminal()?.removeExtensionDialog?.(dialog.component);
}

/** pi's own object for the session, from `session_start` on. */
export const liveSession = (ctx: ExtensionContext) => shared.pibusSessions?.get(ctx.sessionManager);

/** Put `change` around one object's method, in place of any that was put there before. */
export function around<T extends object, K extends keyof T>(
  object: T,
  name: K,
  change: (original: T[K]) => T[K],
): void {
  object[name] = change(Object.getPrototypeOf(object)[name].bind(object));
}

const extensionsOf = (session?: AgentSession) =>
  (session?.extensionRunner as unknown as { extensions?: Extension[] })?.extensions ?? [];

/** The types of custom entries that an extension draws. */
export const drawnEntryTypes = (ctx: ExtensionContext) =>
  extensionsOf(liveSession(ctx)).flatMap((each) => [...(each.entryRenderers?.keys() ?? [])]);

export function toolRenderers(session: AgentSession, name: string): ToolRenderers | undefined {
  const own = () => session.getToolDefinition(name);
  return session.extensionRunner.resolveToolRenderers?.(name, own) ?? own();
}

/** In RPC mode pi reads no input until every extension has handled `session_start`. */
export const takesInput = () => process.stdin.listenerCount("data") > 0;

/** pi's keys and the user's changes to them, which it loads only for a terminal. */
export async function keybindings(): Promise<KeybindingsManager> {
  if (!getKeybindings().getKeys("app.interrupt").length) {
    const found = await unexported("dist/core/keybindings.js");
    if (found?.KeybindingsManager) setKeybindings(found.KeybindingsManager.create());
  }
  return getKeybindings() as KeybindingsManager;
}

const unexported = (file: string) =>
  import(pathToFileURL(join(getPackageDir(), file)).href).catch(() => undefined);

/** Tell which extension holds up a session's start. */
export function nameSlowStarters(session: AgentSession, tell: (path: string) => void): void {
  for (const { path, handlers } of extensionsOf(session)) {
    let timer: NodeJS.Timeout;
    const waits = handlers.get("session_start");
    waits?.unshift(async () => {
      timer = setTimeout(tell, SLOW_START_MS, path);
    });
    waits?.push(async () => clearTimeout(timer));
  }
}

/** The session's file has another writer now. */
export function stopWriting(): void {
  shared.pibusMayWrite = false;
}

/**
 * A failed write can leave half a line, and the next entry would be lost by joining it. So pi either
 * writes no more, or first ends that line, as it does when it loads such a file.
 */
export function guardWrites(
  ctx: ExtensionContext,
  afterFailure: "stop" | "go on",
  tell: (cause: string) => void,
): void {
  const manager = ctx.sessionManager as SessionManager;
  if (!manager._persist) return;
  let failure: NodeJS.ErrnoException | undefined;
  around(manager, "_persist", (persist) => (entry) => {
    if (failure && afterFailure === "stop") throw failure;
    if (shared.pibusMayWrite === false) return;
    try {
      const file = manager.getSessionFile();
      if (failure && file && existsSync(file)) appendFileSync(file, "\n");
      persist(entry);
      failure = undefined;
    } catch (error) {
      failure = error as NodeJS.ErrnoException;
      tell(getSystemErrorMap().get(failure.errno ?? 0)?.[1] ?? failure.message);
      throw error;
    }
  });
  // An older pi keeps an entry that it could not write, and lists it as saved.
  const memory = manager as unknown as Entries;
  if (!memory._appendEntry) return;
  around(memory, "_appendEntry", (append) => (entry) => {
    try {
      append(entry);
    } catch (error) {
      if (memory.byId.delete(entry.id)) {
        memory.fileEntries.pop();
        memory.leafId = entry.parentId;
      }
      throw error;
    }
  });
}

/** `/name arguments` as pi expands it, with a function that its package does not export. */
export async function expandTemplate(session: AgentSession | undefined, text: string) {
  const found = await unexported("dist/core/prompt-templates.js");
  return (session && found?.expandPromptTemplate?.(text, session.promptTemplates)) as
    | string
    | undefined;
}
