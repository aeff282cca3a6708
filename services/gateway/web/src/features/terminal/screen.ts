/** One terminal on screen: xterm.js, joined to the terminal's socket. */

import "@xterm/xterm/css/xterm.css";
import { effect, signal } from "@preact/signals";
import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { type IFunctionIdentifier, Terminal } from "@xterm/xterm";
import { copyText, MOD, touch } from "../../lib/browser.ts";
import { refusalOf } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { Link } from "../../lib/link.ts";
import type { Refused } from "../../lib/refusals.ts";
import { dark } from "../../ui/appearance.ts";
import { askFirst } from "../../ui/Dialog.tsx";
import { report } from "../../ui/toast.tsx";
import { withCtrl } from "./keys.ts";
import { themeOf, withoutStyleElements } from "./look.ts";

const t = texts({
  link: ["Open this link?", "打开此链接？"],
  open: ["Open", "打开"],
  input: ["Terminal input", "终端输入"],
});

type Control =
  | { type: "resize"; columns: number; rows: number }
  | { type: "answer"; on: boolean }
  | { type: "restored" | "exit" | "pong" }
  | ({ type: "error" } & Refused);

/** The sequences with which a program asks its terminal something. */
const QUESTIONS: IFunctionIdentifier[] = [
  { final: "c" },
  { prefix: ">", final: "c" },
  { final: "n" },
  { prefix: "?", final: "n" },
  { intermediates: "$", final: "p" },
  { prefix: "?", intermediates: "$", final: "p" },
];
const COLOUR_QUESTIONS = [4, 10, 11, 12];
const FOCUS_REPORTS = ["\x1b[I", "\x1b[O"];

const openLink = (address: string) => void open(address, "_blank", "noopener,noreferrer");

export class Screen {
  readonly connected = signal(false);
  readonly hasSelection = signal(false);
  /** The next key is taken as pressed with Ctrl. */
  readonly ctrl = signal(false);
  readonly xterm: Terminal;
  private readonly fitter = new FitAddon();
  private readonly closed = new AbortController();
  private readonly link: Link<Control>;
  /** Of all the devices, one answers a program's question, and only when it is new. */
  private answers = false;
  /** What was typed while the screen was first being restored. */
  private early: string[] | null = [];

  constructor(host: HTMLElement, query: { id: string; site?: string }, onChange: () => void) {
    this.xterm = new Terminal({
      allowProposedApi: true,
      fontFamily: getComputedStyle(host).fontFamily,
      fontSize: touch.value ? 12 : 13,
      minimumContrastRatio: 4.5,
      scrollback: 5000,
      macOptionClickForcesSelection: true,
      // Such a link's text can differ from its address. xterm.js passes on only http and https.
      linkHandler: {
        activate: (_, text) =>
          askFirst({ title: t("link"), text, label: t("open"), run: () => openLink(text) }),
      },
    });
    this.link = new Link<Control>({
      path: "ws/terminal",
      query: () => ({ ...query, pace: "shown" }),
      onOpen: () => this.inTurn({ type: "answer", on: false }),
      onRecord: (control) => this.inTurn(control),
      onBytes: (bytes) => {
        this.xterm.write(bytes, () => this.link.send({ type: "shown", bytes: bytes.length }));
        onChange();
      },
      onClose: () => {
        this.connected.value = false;
        onChange();
      },
    });
    this.draw(host);
    this.takeKeys();
    this.scrollByTouch(host);
  }

  /** The whole text, with the lines that were wrapped joined again. */
  get text(): string {
    const buffer = this.xterm.buffer.active;
    const lines = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));
    const parts = lines.map(
      (line) => `${line?.isWrapped ? "" : "\n"}${line?.translateToString(true)}`,
    );
    return parts.join("").slice(1).trimEnd();
  }

  close() {
    this.closed.abort();
    this.link.close();
    this.xterm.dispose();
  }

  private draw(host: HTMLElement) {
    const { xterm } = this;
    xterm.loadAddon(this.fitter);
    xterm.loadAddon(new WebLinksAddon((_, address) => openLink(address)));
    xterm.loadAddon(new Unicode11Addon());
    xterm.unicode.activeVersion = "11";
    withoutStyleElements(() => xterm.open(host), this.closed.signal);
    xterm.textarea?.setAttribute("aria-label", t("input"));
    xterm.textarea?.addEventListener("focus", () => this.fit());
    xterm.onSelectionChange(() => {
      this.hasSelection.value = xterm.hasSelection();
    });
    const sizes = new ResizeObserver(() => this.fit());
    sizes.observe(host);
    const stopTheme = effect(() => {
      xterm.options.theme = themeOf(dark.value);
    });
    this.closed.signal.addEventListener("abort", () => {
      sizes.disconnect();
      stopTheme();
    });
  }

  private takeKeys() {
    const { xterm } = this;
    const isSilent = () => !this.answers;
    for (const question of QUESTIONS) xterm.parser.registerCsiHandler(question, isSilent);
    xterm.parser.registerDcsHandler({ intermediates: "$", final: "q" }, isSilent);
    for (const number of COLOUR_QUESTIONS) {
      xterm.parser.registerOscHandler(number, (data) => isSilent() && data.includes("?"));
    }
    xterm.onData((keys) => {
      const isReport = FOCUS_REPORTS.includes(keys);
      if (isReport && !this.connected.peek()) return;
      this.type(this.ctrl.peek() ? withCtrl(keys) : keys);
      if (!isReport) this.ctrl.value = false;
    });
    xterm.onKey(() => this.fit());
    xterm.onBinary((keys) => this.link.send(Uint8Array.from(keys, (key) => key.charCodeAt(0))));
    xterm.attachCustomKeyEventHandler((event) => {
      if (event.type !== "keydown" || !event.ctrlKey || event.altKey || MOD !== "Ctrl") return true;
      if (event.code !== "KeyC" || !event.shiftKey) return true;
      event.preventDefault();
      copyText(xterm.getSelection()).catch(report);
      return false;
    });
  }

  /** xterm.js scrolls by the wheel only, and knows what that means to each kind of program. */
  private scrollByTouch(host: HTMLElement) {
    const options = { signal: this.closed.signal, passive: false };
    let from = 0;
    const begin = ({ touches }: TouchEvent) => {
      from = touches[0]?.clientY ?? 0;
    };
    const move = (event: TouchEvent) => {
      const { clientX, clientY } = event.touches[0] as Touch;
      const rowHeight = host.clientHeight / this.xterm.rows;
      const rows = Math.trunc((from - clientY) / rowHeight);
      event.preventDefault();
      from -= rows * rowHeight;
      if (this.xterm.buffer.active.type === "normal") return this.xterm.scrollLines(rows);
      const wheel = {
        deltaY: Math.sign(rows),
        deltaMode: WheelEvent.DOM_DELTA_LINE,
        clientX,
        clientY,
      };
      for (let left = Math.abs(rows); left; left--) {
        this.xterm.element?.dispatchEvent(new WheelEvent("wheel", wheel));
      }
    };
    host.addEventListener("touchstart", begin, options);
    host.addEventListener("touchmove", move, options);
  }

  private type(keys: string) {
    if (this.early) this.early.push(keys);
    else this.link.send(new TextEncoder().encode(keys));
  }

  /** The terminal has the size of the device that used it last. */
  private fit() {
    const { cols: columns, rows } = this.fitter.proposeDimensions() ?? {};
    const differs = columns !== this.xterm.cols || rows !== this.xterm.rows;
    if (columns && rows && differs && this.connected.peek() && !document.hidden) {
      this.link.send({ type: "resize", columns, rows });
    }
  }

  /** After the bytes that came before it, which xterm.js parses at its own pace. */
  private inTurn(control: Control) {
    this.xterm.write("", () => {
      if (this.closed.signal.aborted) return;
      if (control.type === "resize") this.xterm.resize(control.columns, control.rows);
      if (control.type === "answer") this.answers = control.on;
      if (control.type === "error" && control.code === "too_large") report(refusalOf(control));
      if (control.type !== "restored") return;
      const early = this.early?.join("");
      this.early = null;
      this.connected.value = true;
      this.link.healthy();
      this.fit();
      if (early) this.type(early);
    });
  }
}
