// All that the bridge needs from pi beyond its extension API. pi does not promise any of it, so
// each use has to do without.
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  AgentSession,
  type Extension,
  type ExtensionContext,
  getPackageDir,
  type SessionManager,
} from "@earendil-works/pi-coding-agent";

// pi loads the bridge anew for each session and at each reload, and this has to outlast that.
const shared = globalThis as {
  pibusSessions?: WeakMap<object, AgentSession>;
  pibusBeforeStart?: (session: AgentSession) => void;
};
const SLOW_START_MS = 3000;

if (!shared.pibusSessions) {
  const sessions = new WeakMap<object, AgentSession>();
  shared.pibusSessions = sessions;
  const bind = AgentSession?.prototype.bindExtensions;
  if (bind) {
    AgentSession.prototype.bindExtensions = function (bindings) {
      sessions.set(this.sessionManager, this);
      shared.pibusBeforeStart?.(this);
      return bind.call(this, bindings);
    };
  }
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

/** Tell which extension holds up a session's start. */
export function nameSlowStarters(tell: (path: string) => void): void {
  shared.pibusBeforeStart = (session) => {
    const runner = session.extensionRunner as unknown as { extensions?: Extension[] } | undefined;
    for (const { path, handlers } of runner?.extensions ?? []) {
      let timer: NodeJS.Timeout;
      const waits = handlers.get("session_start");
      waits?.unshift(async () => {
        timer = setTimeout(tell, SLOW_START_MS, path);
      });
      waits?.push(async () => clearTimeout(timer));
    }
  };
}

/** A failed write can leave half a line, and the next entry would be lost by joining it. */
export function stopWritingOnFailure(
  ctx: ExtensionContext,
  tell: (error: NodeJS.ErrnoException) => void,
): void {
  const manager = ctx.sessionManager as SessionManager;
  if (!manager._persist) return;
  let failure: NodeJS.ErrnoException | undefined;
  around(manager, "_persist", (persist) => (entry) => {
    if (failure) throw failure;
    try {
      persist(entry);
    } catch (error) {
      failure = error as NodeJS.ErrnoException;
      tell(failure);
      throw error;
    }
  });
}

/** `/name arguments` as pi expands it, with a function that its package does not export. */
export async function expandTemplate(session: AgentSession | undefined, text: string) {
  const file = pathToFileURL(join(getPackageDir(), "dist/core/prompt-templates.js"));
  const found = await import(file.href).catch(() => undefined);
  return (session && found?.expandPromptTemplate?.(text, session.promptTemplates)) as
    | string
    | undefined;
}
