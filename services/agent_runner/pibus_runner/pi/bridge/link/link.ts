// Puts a terminal's pi on the bus. To the runner it speaks RPC mode, after a few commands of its own
// that settle who writes the session's file (link/server.py).
//
//   unlinked ──► asking ──► waiting ──► writer
//
// Only while it is asking or waiting does it hold back what is typed, and both end by themselves when
// the runner falls silent.
import { randomBytes } from "node:crypto";
import type {
  AgentSession,
  ExtensionCommandContext,
  ExtensionUIContext,
  InputEvent,
} from "@earendil-works/pi-coding-agent";
import { NAME, reportRecord } from "../channel.ts";
import { around, terminal } from "../internals.ts";
import { live, type Rec } from "../live.ts";
import { COMMANDS } from "./commands.ts";
import { shareInterface } from "./interface.ts";
import { Shells } from "./shells.ts";
import { RunnerSocket } from "./socket.ts";

const VERSION = 1;
const PATIENCE_MS = { asking: 500, waiting: 4000 };
const WAITING = {
  agent: "This session is running in pibus. What you type is sent when that run ends.",
  terminal: "This session is open in another terminal. Type here to take it over.",
  loading: "Loading what was added elsewhere ...",
};

type State = "unlinked" | "asking" | "waiting" | "writer";
type Handler = (text: string, ctx: ExtensionCommandContext) => Promise<void>;

/** The sender repeats its message, which then reaches the session's next pi. */
class Leaving extends Error {}

export class Link {
  state: State = "unlinked";
  /** Set anew each time that pi loads the bridge. */
  onCall?: Handler;
  listCommands?: () => unknown;
  /** pi is leaving the session, and takes no more messages for it. */
  leaving = false;

  private session!: AgentSession;
  /** The terminal alone: what is shown through this is not passed on. */
  private ui!: ExtensionUIContext;
  private answer: (response: Rec) => void = () => {};
  private file?: string;
  private tag = "";
  /** Whether this terminal asks for the session even if another has it. */
  private claims = false;
  private held: InputEvent[] = [];
  private timer?: NodeJS.Timeout;
  private readonly shells = new Shells((record) => this.send(record));
  private readonly socket = new RunnerSocket(
    (command) => void this.receive(command),
    (trying) => {
      if (this.state === "writer") this.enter("asking");
      else if (this.state === "asking" && !trying) this.enter("unlinked");
    },
  );

  /** pi is about to start a session. Call the result when it has. */
  bind(session: AgentSession, ui: ExtensionUIContext): () => void {
    const send = (record: Rec) => this.send(record);
    [this.session, this.ui] = [session, { ...ui }];
    live.observe(session, send);
    this.answer = shareInterface(ui, send);
    this.shells.observe(session);
    around(session, "clearQueue", (clear) => () => {
      const cleared = clear();
      send(reportRecord("dequeued", [...cleared.steering, ...cleared.followUp]));
      return cleared;
    });
    return () => session.sessionFile !== this.file && this.open();
  }

  send(record: Rec): void {
    // As it quits, pi aborts its run. That is an interruption, and no abort by the user.
    if (!terminal()?.isShuttingDown && (this.state === "writer" || record.statusKey === NAME)) {
      this.socket.send(record);
    }
  }

  /** Whether the input is kept until this terminal may write. */
  holds(input: InputEvent): boolean {
    if (!this.mustWait() || input.source === "rpc") return false;
    this.held.push(input);
    this.showHeld();
    return true;
  }

  mustWait(): boolean {
    if (this.state === "waiting" && !this.claims) {
      this.claims = true;
      this.socket.open();
    }
    return this.state === "asking" || this.state === "waiting";
  }

  show(status: string | null): void {
    this.ui.setStatus("pibus", status ? this.ui.theme.fg("dim", status) : undefined);
  }

  private open(): void {
    const typed = this.held.splice(0).map(({ text }) => text);
    if (typed.length) this.ui.setEditorText(typed.join("\n\n"));
    [this.file, this.claims] = [this.session.sessionFile, true];
    this.tag = randomBytes(8).toString("hex");
    this.socket.close();
    this.enter(this.file && this.socket.open() ? "asking" : "unlinked");
  }

  private enter(state: State, why?: keyof typeof WAITING): void {
    clearTimeout(this.timer);
    this.state = state;
    this.show(why ? WAITING[why] : null);
    if (state === "asking" || state === "waiting") {
      this.timer = setTimeout(() => this.enter("unlinked"), PATIENCE_MS[state]).unref();
      return;
    }
    const [session, held] = [this.session, this.held.splice(0)];
    this.showHeld();
    let sent: Promise<unknown> = Promise.resolve();
    for (const { text, images, streamingBehavior = "followUp" } of held) {
      const send = (taken: () => void) =>
        session
          .prompt(text, { images, streamingBehavior, preflightResult: taken })
          .catch((error) => {
            this.ui.notify(`${error.message}`, "error");
            this.ui.pasteToEditor(text);
            taken();
          });
      sent = sent.then(() => new Promise<void>(send));
    }
  }

  private showHeld(): void {
    const lines = this.held.map(({ text }) => `Waiting: ${text.split("\n")[0]}`);
    this.ui.setWidget("pibus", lines.length ? lines : undefined);
  }

  private async receive(command: Rec): Promise<void> {
    if (command.type === "extension_ui_response") return this.answer(command);
    // The runner tells a response by its first field.
    const head = { id: command.id, type: "response", command: command.type };
    try {
      const data = this.run(command);
      // A query is answered before pi does anything else, as in RPC mode.
      this.socket.send({
        ...head,
        success: true,
        data: data instanceof Promise ? await data : data,
      });
    } catch (error) {
      const code = error instanceof Leaving ? "unavailable" : undefined;
      this.socket.send({ ...head, success: false, error: (error as Error).message, code });
    }
  }

  private run(command: Rec): unknown {
    const { session, file, tag, claims } = this;
    switch (command.type) {
      case "link_hello": {
        const cwd = session.sessionManager.getCwd();
        return { version: VERSION, file, cwd, pid: process.pid, tag, claims };
      }
      case "link_wait":
        return this.enter("waiting", command.on as "agent");
      case "link_take":
        return this.take(command.last as string);
      case "get_commands":
        return { commands: this.listCommands?.() };
    }
    if (String(command.message).startsWith(`/${NAME} `)) {
      const call = String(command.message).slice(NAME.length + 2);
      return this.onCall?.(call, session.extensionRunner.createCommandContext());
    }
    if ((this.leaving || terminal()?.isShuttingDown) && !command.type.startsWith("get_")) {
      const Refusal = "message" in command ? Leaving : Error;
      throw new Refusal("The terminal is leaving this session.");
    }
    if (command.type === "bash") return this.shells.run(command);
    const known = COMMANDS[command.type as "abort"];
    if (!known) throw new Error(`Unknown command: ${command.type}`);
    return known(session, command as never);
  }

  /** The file has no other writer now. If it has had one, pi reads it again. */
  private async take(last: string): Promise<void> {
    const { session } = this;
    if (last && !session.sessionManager.getEntry(last) && session.isIdle && this.file) {
      this.enter("waiting", "loading");
      clearTimeout(this.timer);
      const switching = session.extensionRunner.createCommandContext().switchSession(this.file);
      await switching.finally(() => this.enter("waiting", "loading"));
    }
  }

  /** The runner is about to be told what it has missed, and gets every record from then on. */
  attached(): void {
    this.claims = false;
    this.state = "writer";
    queueMicrotask(() => {
      this.shells.announce();
      this.enter("writer");
    });
  }
}
