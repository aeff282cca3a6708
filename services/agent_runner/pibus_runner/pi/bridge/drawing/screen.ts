// What takes the terminal's place for extensions' components: it draws them into frames, of which
// the latest holds, and gives them keys.
import type {
  Component,
  OverlayHandle,
  OverlayOptions,
  TUI,
  TuiInputListener,
} from "@earendil-works/pi-tui";
import { linesOf } from "./lines.ts";

export type Place = "above" | "below" | "footer" | "panel";
export type Part = Component & { dispose?(): void; focused?: boolean };

export interface Frame {
  name: string;
  place: Place;
  /** Null once it is gone. */
  lines: string[] | null;
  columns?: number;
  /** The titles of the questions that stand for the open panels. */
  questions?: string[];
  takesKeys?: boolean;
}

interface Layer {
  part: Part;
  hidden: boolean;
  /** A layer that takes no keys is shown as a widget. */
  passive: boolean;
  question?: string;
}

/** Every frame is stored in the log, so an animation gets little unless someone is typing. */
const PACE = {
  typing: { pauseMs: 30, bytesPerMs: 200 },
  watching: { pauseMs: 250, bytesPerMs: 8 },
};
const USUAL_COLUMNS = 80;
const CTRL_O = "\x0f";
const TYPING_MS = 3000;
const nothing = () => {};

/** Extensions take a key that no panel has for one typed in pi's editor, and look for that. */
const EMPTY_EDITOR = {
  render: () => [],
  invalidate: nothing,
  handleInput: nothing,
  getText: () => "",
  setText: nothing,
};

/** Whatever else a component asks of a terminal, such as to clear it, does nothing. */
const lenient = <T extends object>(known: T) =>
  new Proxy(known, {
    get: (target, name) =>
      name in target || name === "then" ? Reflect.get(target, name) : nothing,
  });

export class Screen {
  readonly size = { columns: USUAL_COLUMNS, rows: 24, kittyProtocolActive: false };
  readonly tui: TUI;
  /** Widgets show more while pi's key for that has switched it on. */
  expanded = false;
  private readonly parts = new Map<string, { place: Place; part: Part }>();
  private layers: Layer[] = [];
  private readonly listeners = new Set<TuiInputListener>();
  private readonly sent = new Map<string, { place: Place; text: string }>();
  private readonly send: (frame: Frame) => void;
  private deviceColumns = USUAL_COLUMNS;
  private focused: Part | null = null;
  private timer?: NodeJS.Timeout;
  private last = { at: 0, bytes: 0 };
  private typedAt = Number.NEGATIVE_INFINITY;

  constructor(send: (frame: Frame) => void) {
    this.send = send;
    const focused = () => this.focused ?? EMPTY_EDITOR;
    this.tui = lenient({
      mode: "regular",
      children: [],
      terminal: lenient(this.size),
      requestRender: () => this.redraw(),
      renderNow: () => this.redraw(),
      showOverlay: (part: Part, options?: OverlayOptions) => this.open(part, options),
      hideOverlay: () => this.close(this.layers.at(-1)?.part),
      hasOverlay: () => !!this.top,
      setFocus: (part: Part | null) => this.focus(part),
      getFocusedComponent: focused,
      get focusedComponent() {
        return focused();
      },
      addInputListener: (listener: TuiInputListener) => this.listen(listener),
      removeInputListener: (listener: TuiInputListener) => this.listeners.delete(listener),
    }) as unknown as TUI;
  }

  /** Show a widget or the footer in place of the last one of that name, or nothing. */
  put(name: string, place: Place, make?: () => Part): void {
    const old = this.parts.get(name);
    this.parts.delete(name);
    old?.part.dispose?.();
    if (make) this.parts.set(name, { place, part: make() });
    this.redraw();
  }

  open(part: Part, options?: OverlayOptions, question?: string): OverlayHandle {
    const layer = { part, hidden: false, passive: !!options?.nonCapturing, question };
    const change = (changes: Partial<Layer>) => {
      Object.assign(layer, changes);
      this.restack();
    };
    this.layers.push(layer);
    this.restack();
    return {
      hide: () => this.close(part),
      setHidden: (hidden) => change({ hidden }),
      isHidden: () => layer.hidden,
      focus: () => change({ passive: false }),
      unfocus: () => change({ passive: true }),
      isFocused: () => this.focused === part,
      getBounds: () => undefined,
    };
  }

  close(part?: Part): void {
    this.layers = this.layers.filter((layer) => layer.part !== part);
    this.restack();
  }

  listen(listener: TuiInputListener): () => void {
    this.listeners.add(listener);
    this.redraw();
    return () => {
      this.listeners.delete(listener);
      this.redraw();
    };
  }

  /** Keys from a device, or only its size. Components are drawn for the last one heard from. */
  type(keys: string[], { columns, rows }: { columns: number; rows: number }): void {
    this.typedAt = performance.now();
    try {
      if (columns !== this.deviceColumns || rows !== this.size.rows) {
        [this.deviceColumns, this.size.rows] = [columns, rows];
        this.fit();
      }
      for (const key of keys) this.press(key);
    } finally {
      this.redraw(true);
    }
  }

  /** The extensions that drew all this have ended. */
  clear(): void {
    this.listeners.clear();
    this.layers = [];
    this.focus(null);
    for (const [name, { place }] of this.parts) this.put(name, place);
    this.draw();
  }

  redraw(sooner = false): void {
    if (sooner) clearTimeout(this.timer);
    else if (this.timer || !(this.parts.size || this.layers.length || this.sent.size)) return;
    const now = performance.now();
    const { pauseMs, bytesPerMs } = now < this.typedAt + TYPING_MS ? PACE.typing : PACE.watching;
    const due = this.last.at + Math.max(pauseMs, this.last.bytes / bytesPerMs);
    this.timer = setTimeout(() => this.draw(), Math.max(due - now, 0)).unref();
  }

  draw(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.last = { at: performance.now(), bytes: 0 };
    const frames = this.frames();
    for (const [name, { place }] of this.sent) {
      if (frames.some((frame) => frame.name === name)) continue;
      this.sent.delete(name);
      this.send({ name, place, lines: null });
    }
    for (const frame of frames) {
      const text = JSON.stringify(frame);
      if (this.sent.get(frame.name)?.text === text) continue;
      this.sent.set(frame.name, { place: frame.place, text });
      this.last.bytes += text.length;
      this.send(frame);
    }
  }

  private get top(): Layer | undefined {
    return this.layers.findLast(({ hidden, passive }) => !hidden && !passive);
  }

  private frames(): Frame[] {
    const takesKeys = this.listeners.size > 0;
    const frame = (name: string, place: Place, part: Part): Frame => {
      const columns = place === "panel" ? this.size.columns : this.deviceColumns;
      return { name, place, lines: linesOf(part, columns), columns, takesKeys };
    };
    const { top } = this;
    const passive = this.layers.filter(({ hidden, passive }) => passive && !hidden);
    const questions = this.layers.flatMap(({ question }) => question ?? []);
    return [
      ...[...this.parts].map(([name, { place, part }]) => frame(name, place, part)),
      ...passive.map(({ part }, index) => frame(`overlay ${index}`, "above", part)),
      ...(top ? [{ ...frame("panel", "panel", top.part), questions }] : []),
    ];
  }

  private press(key: string): void {
    let data = key;
    for (const listener of [...this.listeners]) {
      const result = listener(data);
      if (result?.consume) return;
      data = result?.data ?? data;
    }
    if (data) this.focused?.handleInput?.(data);
    if (data === CTRL_O && !this.top) {
      this.expanded = !this.expanded;
      this.fit();
    }
  }

  private restack(): void {
    this.focus(this.top?.part ?? null);
    this.fit();
    this.redraw();
  }

  /** A panel that is shorter on a narrow screen has given up there, and gets the usual width. */
  private fit(): void {
    const part = this.top?.part;
    const heightAt = (columns: number) => {
      this.size.columns = columns;
      part?.invalidate?.();
      return part ? linesOf(part, columns).length : 0;
    };
    const { deviceColumns: narrow } = this;
    const givesUp = narrow < USUAL_COLUMNS && heightAt(narrow) * 1.5 < heightAt(USUAL_COLUMNS);
    this.size.columns = givesUp ? USUAL_COLUMNS : narrow;
    for (const each of [...this.parts.values(), ...this.layers]) each.part.invalidate?.();
  }

  private focus(part: Part | null): void {
    if (this.focused && "focused" in this.focused) this.focused.focused = false;
    this.focused = part;
    if (part && "focused" in part) part.focused = true;
  }
}
