// `ctx.ui.custom`. An open panel is also an ordinary question with one answer, which closes it. So
// the session waits for the user, Stop ends it, and a client that shows no frames is not stuck.
import { stripVTControlCharacters } from "node:util";
import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { keybindings, takesInput } from "../internals.ts";
import { linesOf } from "./lines.ts";
import type { Part, Screen } from "./screen.ts";

const ESCAPE = "\x1b";
/** Escape may first leave a field, and then a page of the panel. */
const ESCAPES_TO_CLOSE = 3;
const TITLE = { columns: 200, lines: 2, characters: 120 };

function titleOf(part: Part): string {
  const words = linesOf(part, TITLE.columns)
    .map((line) => stripVTControlCharacters(line).replace(/[\s\u2500-\u259f]+/g, " "))
    .filter((line) => /[\p{L}\p{N}]/u.test(line));
  const title = words.slice(0, TITLE.lines).map((line) => line.trim());
  return [...title.join(" · ")].slice(0, TITLE.characters).join("") || "…";
}

export function panels(ui: ExtensionUIContext, screen: Screen): ExtensionUIContext["custom"] {
  return async (factory, options) => {
    if (!takesInput()) {
      ui.notify("An extension opened a panel before pi could take keys for it.", "warning");
      return undefined as never;
    }
    const closed = new AbortController();
    let result: unknown;
    const done = (value: unknown) => {
      if (!closed.signal.aborted) result = value;
      closed.abort();
    };
    const part: Part = await factory(screen.tui, ui.theme, await keybindings(), done);
    try {
      if (closed.signal.aborted) return result as never;
      const { overlayOptions: given, onHandle } = options ?? {};
      const overlay = typeof given === "function" ? given() : given;
      const question = overlay?.nonCapturing ? undefined : titleOf(part);
      const handle = screen.open(part, overlay, question);
      closed.signal.addEventListener("abort", handle.hide);
      onHandle?.(handle);
      screen.draw();
      if (question) await ui.select(question, ["Close"], { signal: closed.signal });
      else await new Promise((resolve) => closed.signal.addEventListener("abort", resolve));
      // Only the panel knows what its extension takes for "cancelled".
      for (let n = 0; n < ESCAPES_TO_CLOSE && !closed.signal.aborted; n++) {
        part.handleInput?.(ESCAPE);
      }
      return result as never;
    } finally {
      screen.close(part);
      screen.draw();
      part.dispose?.();
    }
  };
}
