import { type Refusal, refusalOf, unreachable } from "../lib/http.ts";
import type { Response } from "../protocol/generated.ts";

export type Command = { type: string; [field: string]: unknown };

interface Pending {
  command: Command;
  sent: boolean;
  resolve(data: unknown): void;
  reject(error: Refusal): void;
  timer: ReturnType<typeof setTimeout>;
}

/** How long a command waits for a connection. Later than this, it would surprise the user. */
const CONNECTION_WAIT_MS = 10_000;

/**
 * Commands that wait for their response. One that was cut off is sent again on the next
 * connection, which is safe because each is a query or has an `idempotencyKey`.
 */
export class Commands {
  private readonly pending = new Map<string, Pending>();
  private readonly send: (command: Command) => boolean;
  private lastId = 0;

  constructor(send: (command: Command) => boolean) {
    this.send = send;
  }

  ask<T>(command: Command): Promise<T> {
    const id = String(++this.lastId);
    return new Promise((resolve, reject) => {
      this.pending.set(id, { command, sent: false, resolve, reject, timer: this.giveUp(id) });
      this.flush();
    });
  }

  flush() {
    for (const [id, pending] of this.pending) {
      if (pending.sent || !this.send({ ...pending.command, id })) continue;
      pending.sent = true;
      clearTimeout(pending.timer);
    }
  }

  disconnected() {
    for (const [id, pending] of this.pending) {
      if (pending.sent) Object.assign(pending, { sent: false, timer: this.giveUp(id) });
    }
  }

  answer(response: Response & { id?: string }) {
    const pending = this.take(response.id ?? "");
    if (response.success) pending?.resolve(response.data);
    else pending?.reject(refusalOf(response));
  }

  get waiting() {
    return this.pending.size > 0;
  }

  private giveUp(id: string) {
    return setTimeout(() => this.take(id)?.reject(unreachable()), CONNECTION_WAIT_MS);
  }

  private take(id: string) {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    clearTimeout(pending?.timer);
    return pending;
  }
}
