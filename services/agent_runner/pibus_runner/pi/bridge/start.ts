// pi reads no input until every extension has handled `session_start`.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { nameSlowStarters } from "./internals.ts";

const DIALOGS = ["select", "confirm", "input", "editor"] as const;

export function start(pi: ExtensionAPI): void {
  // As pi's own warnings, which the runner reads while pi answers nothing.
  nameSlowStarters((path) => console.error(`Warning: pi's start is waiting for ${path}.`));

  pi.on("session_start", (_event, { ui }) => {
    for (const name of DIALOGS) {
      const ask = ui[name] as (title: string, ...rest: unknown[]) => Promise<unknown>;
      const askIfHeard = async (title: string, ...rest: unknown[]) => {
        if (process.stdin.listenerCount("data")) return ask(title, ...rest);
        const text = `An extension asked "${title}" before pi could take an answer, and got none.`;
        ui.notify(text, "warning");
        return name === "confirm" ? false : undefined;
      };
      Object.assign(ui, { [name]: askIfHeard });
    }
  });
}
