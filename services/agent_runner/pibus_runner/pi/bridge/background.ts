// Work that goes on between runs: the processes that extensions have started for a tool or a command
// and that outlive it, and whatever an extension itself calls unfinished.
import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { basename } from "node:path";
import type { AgentSession, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { Channel } from "./channel.ts";
import { around, onBind, takesInput } from "./internals.ts";

interface Job {
  label: string;
  since: number;
  pid?: number;
  tag?: string;
}

interface Child extends Job {
  /** The tool calls under way at its start. It is theirs until they end. */
  calls: string[];
  /** Until then it is no work, since it may be about to end. */
  briefUntil: number;
  endedAt?: number;
}

/** What pi-subagents and others register with a host that ends idle agents. */
interface Provider {
  name: string;
  isActive(): boolean;
}

const LIVENESS = Symbol.for("@agegr/pi-web/session-liveness/v1");
const LOOK_MS = 500;
/** A status line's `git status` is no work. */
const BRIEF_MS = 1000;
/** After its process has ended, an extension needs a moment to wake the agent. */
const LINGER_MS = 1500;
const LABEL_CHARACTERS = 200;
const MAX_JOBS = 50;

/** Other arguments than a shell's command may be long, or secret. */
function labelOf([program = "", ...args]: string[]): string {
  const isShell = /sh$/.test(program) && /^-\w*c$/.test(args.at(-2) ?? "");
  const script = args.findLast((arg) => /^[^-\s]\S*\.\w{2,3}$/.test(arg)) ?? "";
  const label = isShell ? (args.at(-1) ?? "") : `${basename(program)} ${basename(script)}`;
  return [...label.trim()].slice(0, LABEL_CHARACTERS).join("");
}

class Background {
  session?: AgentSession;
  tell: (jobs: Job[]) => void = () => {};
  told = "[]";
  readonly calls = new Set<string>();
  private readonly children = new Set<Child>();
  private readonly providers = new Map<Provider, number | undefined>();
  private timer?: NodeJS.Timeout;

  constructor() {
    // Node announces a process before it is spawned.
    subscribe("child_process", (message) => {
      if (!takesInput() || this.session?.isBashRunning) return;
      const child = (message as { process: ChildProcess & { spawn(how: object): unknown } })
        .process;
      around(child, "spawn", (spawn) => (how) => {
        const result = spawn(how);
        this.follow(child);
        return result;
      });
    });
    const register = (provider: Provider) => {
      this.providers.set(provider, undefined);
      this.lookSoon();
      return () => void this.providers.delete(provider);
    };
    Object.assign(globalThis, { [LIVENESS]: { version: 1, register } });
  }

  look(): void {
    const now = Date.now();
    const jobs: Job[] = [];
    for (const [provider, known] of this.providers) {
      const since = isActive(provider) && (known || !this.calls.size) ? (known ?? now) : undefined;
      this.providers.set(provider, since);
      if (since) jobs.push({ label: String(provider.name), since });
    }
    for (const child of this.children) {
      const { calls, briefUntil, endedAt, ...job } = child;
      const isLeft = now > briefUntil && !calls.some((call) => this.calls.has(call));
      const lingers = this.told.includes(`"pid":${job.pid},`) && now < (endedAt ?? 0) + LINGER_MS;
      if (endedAt && !lingers) this.children.delete(child);
      else if (isLeft) jobs.push(job);
    }
    jobs.splice(MAX_JOBS);
    if (JSON.stringify(jobs) !== this.told) this.tell(jobs);
    this.told = JSON.stringify(jobs);
    if (this.children.size || this.providers.size) this.lookSoon();
  }

  /** A call that was aborted has only just asked its processes to end. */
  endCall(id: string, failed: boolean): void {
    this.calls.delete(id);
    for (const child of failed ? this.children : []) {
      if (child.calls.includes(id)) child.briefUntil = Date.now() + BRIEF_MS;
    }
  }

  private lookSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.look();
    }, LOOK_MS).unref();
  }

  private follow(spawned: ChildProcess): void {
    const { pid, stdin, spawnargs } = spawned;
    if (!pid) return;
    const [label, tag] = [labelOf(spawnargs), process.env.PI_PROCESS_MARK];
    const [since, calls] = [Date.now(), [...this.calls]];
    const briefUntil = calls.length ? 0 : since + BRIEF_MS;
    const child: Child = { pid, label, since, tag, calls, briefUntil };
    this.children.add(child);
    this.lookSoon();
    spawned.once("exit", () => {
      child.endedAt = Date.now();
    });
    if (!stdin) return;
    // An MCP or a language server works only when it is asked to, in JSON-RPC.
    const write = stdin.write.bind(stdin) as (...args: unknown[]) => boolean;
    stdin.write = (...args: unknown[]) => {
      if (this.children.has(child) && String(args[0]).includes('"jsonrpc"')) {
        this.children.delete(child);
      }
      return write(...args);
    };
  }
}

function isActive(provider: Provider): boolean {
  try {
    return provider.isActive();
  } catch {
    return false;
  }
}

// Processes outlast a reload, which loads this file anew.
const shared = globalThis as { pibusBackground?: Background };

export function background(pi: ExtensionAPI, channel: Channel): void {
  shared.pibusBackground ??= new Background();
  const work = shared.pibusBackground;

  onBind("background", (session, ui) => {
    work.session = session;
    work.told = "[]";
    work.tell = (jobs) => channel.report({ ui }, "background", jobs);
    return undefined;
  });
  pi.on("tool_execution_start", ({ toolCallId }) => void work.calls.add(toolCallId));
  pi.on("tool_execution_end", ({ toolCallId, isError }) => work.endCall(toolCallId, isError));
  pi.on("agent_end", () => {
    work.calls.clear();
    work.look();
  });
  // What extensions end because pi quits stays in the list, so that the user is told of it.
  pi.on("session_shutdown", ({ reason }) => {
    if (reason === "quit") work.tell = () => {};
  });

  channel.serve("note_ended_work", (ended: { labels: string[]; cause: string }) => {
    const list = ended.labels.map((label) => `- ${label}`).join("\n");
    pi.sendMessage({
      customType: "pibus-work-ended",
      content: `${ended.cause} This background work was ended with it:\n${list}`,
      display: true,
      details: { version: 1, ...ended },
    });
  });
}
