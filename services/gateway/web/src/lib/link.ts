/** A WebSocket that notices a dead connection and comes back by itself. */

import { address, type Query } from "./http.ts";

const PING_EVERY_MS = 10_000;
/** Long enough for a large frame on a slow network to arrive ahead of the pong. */
const PONG_WITHIN_MS = 20_000;
/** While records are expected, silence is questioned this soon, and doubted without a pong. */
const EAGER_PING_MS = 1500;
const STALLED_AFTER_MS = 2000;
const RETRY_MS = [100, 300, 600, 1000, 2000, 3000];
const POLICY_VIOLATION = 1008;

interface LinkOptions<R> {
  path: string;
  /** Asked at each attempt, so that it can hold the newest cursor. */
  query?(): Query;
  onOpen?(): void;
  onRecord(record: R): void;
  onBytes?(bytes: Uint8Array): void;
  /** Whether the user is waiting for records, and so should soon know if none can arrive. */
  isAwaited?(): boolean;
  /** Whether a pong is overdue. The socket stays for a while, as the network may only be slow. */
  onStall?(stalled: boolean): void;
  /** `final` is a refusal that trying again cannot mend. */
  onClose(final: boolean): void;
}

export class Link<R> {
  private readonly options: LinkOptions<R>;
  private readonly listeners = new AbortController();
  private socket: WebSocket | null = null;
  private failures = 0;
  private pinged = false;
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(options: LinkOptions<R>) {
    this.options = options;
    const { signal } = this.listeners;
    addEventListener("online", () => this.wake(), { signal });
    addEventListener("offline", () => this.lost(false), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.wake(), { signal });
    this.connect();
  }

  /** Bytes go in a binary frame. */
  send(record: object): boolean {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(record instanceof Uint8Array ? record.slice() : JSON.stringify(record));
    if (!this.pinged) this.heard();
    return true;
  }

  /** The connection proved useful, so the next loss is retried at once. */
  healthy() {
    this.failures = 0;
  }

  close() {
    this.listeners.abort();
    this.drop();
  }

  private connect() {
    this.drop();
    const url = new URL(address(this.options.path, this.options.query?.()), location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url);
    socket.binaryType = "arraybuffer";
    this.socket = socket;
    this.expectAnswer();
    socket.onopen = () => {
      this.heard();
      this.options.onOpen?.();
    };
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data !== "string") this.options.onBytes?.(new Uint8Array(data));
      for (const line of typeof data === "string" ? data.split("\n") : []) {
        // A record can make the owner close this link; the rest of the frame is then void.
        if (line && this.socket === socket) this.options.onRecord(JSON.parse(line));
      }
      if (this.socket === socket) this.heard();
    };
    socket.onclose = ({ code }) => this.lost(code === POLICY_VIOLATION);
  }

  private drop() {
    clearTimeout(this.timer);
    if (!this.socket) return;
    this.socket.onopen = this.socket.onmessage = this.socket.onclose = null;
    this.socket.close();
    this.socket = null;
  }

  private lost(final: boolean) {
    if (final) this.close();
    else {
      this.drop();
      const delay = RETRY_MS[Math.min(this.failures++, RETRY_MS.length - 1)] ?? 0;
      this.schedule(() => this.connect(), delay * (0.75 + Math.random() / 2));
    }
    this.options.onClose(final);
  }

  /** A phone that slept may hold a socket that looks open and is dead. */
  private wake() {
    if (!this.socket) this.connect();
    else this.ping(PONG_WITHIN_MS / 4);
  }

  private heard() {
    this.pinged = false;
    this.options.onStall?.(false);
    this.schedule(() => this.ping(), this.options.isAwaited?.() ? EAGER_PING_MS : PING_EVERY_MS);
  }

  private ping(withinMs = PONG_WITHIN_MS) {
    this.pinged = true;
    if (!this.send({ type: "ping" })) return;
    this.schedule(() => {
      this.options.onStall?.(!this.socket?.bufferedAmount);
      this.expectAnswer(withinMs - STALLED_AFTER_MS);
    }, STALLED_AFTER_MS);
  }

  private expectAnswer(withinMs = PONG_WITHIN_MS) {
    const unsent = this.socket?.bufferedAmount ?? 0;
    this.schedule(() => {
      // The ping may be waiting behind an upload that is still moving.
      const left = this.socket?.bufferedAmount ?? 0;
      if (left > 0 && left < unsent) this.expectAnswer();
      else this.lost(false);
    }, withinMs);
  }

  private schedule(action: () => void, delayMs: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, delayMs);
  }
}
