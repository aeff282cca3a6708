// `!` commands in a terminal's session, wherever they were typed.
import { randomBytes } from "node:crypto";
import type { AgentSession } from "@earendil-works/pi-coding-agent";
import { reportRecord } from "../channel.ts";
import { around, terminal } from "../internals.ts";
import type { Rec } from "../live.ts";

export class Shells {
  private session!: AgentSession;
  /** The runner's command that the terminal is carrying out. */
  private asked?: { id: string; result?: unknown };
  /** That a command typed in the terminal is running. */
  private typed?: Rec;

  constructor(private readonly send: (record: Rec) => void) {}

  observe(session: AgentSession): void {
    this.session = session;
    around(session, "recordBashResult", (record) => (command, result, options) => {
      if (this.asked) this.asked.result = result;
      record(command, result, options);
    });
    around(session, "executeBash", (execute) => async (command, onChunk, options) => {
      if (this.asked) return execute(command, onChunk, { ...options, id: this.asked.id });
      // The runner takes it for one of its own, and so gets a response.
      const id = `pibus-${randomBytes(8).toString("hex")}`;
      const head = { id, type: "response", command: "bash" };
      const excludeFromContext = !!options?.excludeFromContext;
      this.typed = reportRecord("shell", { id, command, excludeFromContext });
      this.announce();
      try {
        const data = await execute(command, onChunk, { ...options, id });
        this.send({ ...head, success: true, data });
        return data;
      } catch (error) {
        this.send({ ...head, success: false, error: (error as Error).message });
        throw error;
      } finally {
        this.typed = undefined;
      }
    });
  }

  announce(): void {
    if (this.typed) this.send(this.typed);
  }

  /** Through the terminal's own code, which shows the command and its output. */
  async run({ id, command, excludeFromContext }: Rec): Promise<unknown> {
    const run = terminal()?.handleBashCommand;
    if (!run) throw new Error("This pi cannot run a command from elsewhere in its terminal.");
    if (this.asked || this.session.isBashRunning) {
      throw new Error("A terminal runs one shell command at a time.");
    }
    const asked: { id: string; result?: unknown } = { id: String(id) };
    this.asked = asked;
    try {
      await run.call(terminal(), String(command), !!excludeFromContext);
    } finally {
      this.asked = undefined;
    }
    if (!asked.result) throw new Error("The command failed. The terminal shows why.");
    return asked.result;
  }
}
