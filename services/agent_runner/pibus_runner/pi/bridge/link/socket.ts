// The way from a terminal's pi to a runner: a Unix socket in a folder that only this user can open.
import { createHash } from "node:crypto";
import { lstatSync, readdirSync, realpathSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import type { Rec } from "../live.ts";

const RETRY_MS = 500;
/** Past this much that the runner has not read, progress that the next record replaces is left out. */
const BEHIND_BYTES = 2 ** 20;
const MOST_BYTES = 64 * 2 ** 20;

/** The sockets of the runners that use this pi's folder. `link/sockets.py` names them. */
function runners(): string[] {
  const folder = `/tmp/pibus-${process.getuid?.()}`;
  try {
    const status = lstatSync(folder);
    if (status.uid !== process.getuid?.() || status.mode & 0o077) return [];
    const prefix = createHash("sha256").update(realpathSync(getAgentDir())).digest("hex");
    const names = readdirSync(folder).filter((name) => name.startsWith(prefix.slice(0, 16)));
    return names.map((name) => `${folder}/${name}`);
  } catch {
    return [];
  }
}

/** Tries each runner in turn, for as long as pi lives. Nothing here keeps pi alive or waiting. */
export class RunnerSocket {
  private socket?: Socket;
  private timer?: NodeJS.Timeout;
  private untried: string[] = [];

  constructor(
    private readonly receive: (command: Rec) => void,
    /** `trying` says whether another runner is asked right away. */
    private readonly closed: (trying: boolean) => void,
  ) {}

  /** Leave any connection, and begin with the first runner. False if there is none. */
  open(): boolean {
    this.close();
    this.untried = runners();
    return this.next();
  }

  close(): void {
    clearTimeout(this.timer);
    this.socket?.end();
    this.socket = undefined;
  }

  send(record: Rec): void {
    const behind = this.socket?.writableLength ?? 0;
    if (behind > MOST_BYTES) this.socket?.destroy();
    else if (behind < BEHIND_BYTES || record.type !== "tool_execution_update") {
      this.socket?.write(`${JSON.stringify(record)}\n`);
    }
  }

  private next(): boolean {
    const path = this.untried.shift();
    if (!path) {
      this.timer = setTimeout(() => this.open(), RETRY_MS).unref();
      return false;
    }
    const socket = connect(path).unref();
    this.socket = socket;
    let unread = "";
    socket.setEncoding("utf8").on("data", (data: string) => {
      // Not with readline, which also ends a line at U+2028.
      const lines = data.split("\n");
      lines[0] = unread + lines[0];
      unread = lines.pop() ?? "";
      for (const line of lines) if (socket === this.socket) this.receive(JSON.parse(line));
    });
    socket.on("error", () => {}); // `close` follows
    socket.on("close", () => {
      if (socket !== this.socket) return;
      this.socket = undefined;
      this.closed(this.next());
    });
    return true;
  }
}
