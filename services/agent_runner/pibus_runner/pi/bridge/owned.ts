// A pi that pibus has started. Its input and output stay open when its runner ends, so that the
// next runner can go on with it.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Channel, NAME, type Wire } from "./channel.ts";
import { aroundDialogs, watchStatus } from "./dialogs.ts";
import { guardWrites, nameSlowStarters, onBind, stopWriting, takesInput } from "./internals.ts";
import { live } from "./live.ts";

const UNCLAIMED_MS = 120_000;
const WATCH_MS = 1000;

interface Claim {
  runner: number;
  /** The session's lock, which names this pi's tag while this pi may write. A spare has none. */
  lock?: string;
  tag?: string;
}

const shared = globalThis as { pibusClaim?: Claim };

/** Calls come in as an extension command, and reports go out as a status line. */
export const rpcWire = (pi: ExtensionAPI): Wire => ({
  attached: () => isAlive(shared.pibusClaim?.runner),
  send: (ctx, text) => ctx.ui.setStatus(NAME, text),
  listen: (handler) => pi.registerCommand(NAME, { description: "Used by pibus", handler }),
});

export function owned(pi: ExtensionAPI, channel: Channel): void {
  if (!shared.pibusClaim) {
    shared.pibusClaim = { runner: Number(process.env.PI_RUNNER_PID) };
    delete process.env.PI_RUNNER_PID;
    endWhenUnclaimed();
  }
  channel.serve("claim", (claim: Claim) => {
    shared.pibusClaim = claim;
  });
  channel.serve("quit", quit);

  // Each piece of work tags its processes anew, so that ending it spares those of earlier work.
  function tagWork(_event: unknown, ctx: ExtensionContext): undefined {
    process.env.PI_PROCESS_MARK = randomBytes(8).toString("hex");
    channel.report(ctx, "work", process.env.PI_PROCESS_MARK);
  }
  pi.on("agent_start", tagWork);
  pi.on("user_bash", tagWork);

  pi.on("session_start", (_event, ctx) => {
    guardWrites(ctx, "stop", (cause) => channel.report(ctx, "save_failed", cause));
  });

  onBind("owned", (session, ui) => {
    // As pi's own warnings, which the runner reads while pi answers nothing.
    nameSlowStarters(session, (path) => console.error(`Warning: pi's start waits for ${path}.`));
    live.observe(session, () => {});
    watchStatus(ui, (key, record) => record.statusKey !== NAME && live.hold(key, record));
    aroundDialogs(ui, (request, ask, detail, options) => {
      if (!takesInput()) {
        const asked = `An extension asked "${request.title}" before pi could take an answer`;
        ui.notify(`${asked}, and got none.`, "warning");
        return request.method === "confirm" ? false : undefined;
      }
      return new Promise((resolve, reject) => {
        const repeat = () => {
          const answer = ask(request.title, detail, options);
          answer.finally(() => live.questions.delete(question)).then(resolve, reject);
        };
        const question = { request, repeat };
        live.questions.add(question);
        // pi closes it without a word.
        options?.signal?.addEventListener("abort", () => {
          if (live.questions.has(question))
            channel.report({ ui }, "dialog_withdrawn", request.title);
        });
        repeat();
      });
    });
    return undefined;
  });
}

/** As at the end of its input, pi saves a partial answer and ends its tools. */
function quit(): void {
  if (!process.stdin.emit("end")) process.kill(process.pid, "SIGTERM");
  setTimeout(() => process.kill(process.pid, "SIGTERM"), 2000).unref();
}

function endWhenUnclaimed(): void {
  let claimed = Date.now();
  const watch = setInterval(() => {
    const { runner, lock, tag } = shared.pibusClaim as Claim;
    if (isAlive(runner)) {
      claimed = Date.now();
      return;
    }
    // A runner on another machine cannot reach this pi, and starts one of its own.
    const isReplaced = !!lock && !names(lock, tag ?? "");
    if (isReplaced) stopWriting();
    if (lock && !isReplaced && Date.now() < claimed + UNCLAIMED_MS) return;
    clearInterval(watch);
    quit();
  }, WATCH_MS).unref();
}

function names(lock: string, tag: string): boolean {
  try {
    return readFileSync(lock, "utf8").includes(tag);
  } catch {
    return false;
  }
}

function isAlive(pid?: number): boolean {
  try {
    return !!pid && process.kill(pid, 0);
  } catch {
    return false;
  }
}
