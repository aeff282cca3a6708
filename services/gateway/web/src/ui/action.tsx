import { MOD } from "../lib/browser.ts";
import type { Icon } from "./Button.tsx";
import { report } from "./toast.tsx";

/** Something the user can do, from a menu, the palette, a shortcut or a slash command. */
export interface Action {
  label: string;
  icon?: Icon;
  /** As in `Mod+Shift+O`. */
  keys?: string;
  /** The built-in command that runs it. */
  slash?: string;
  /** The command may be followed by text, which is then `argument`. */
  takesArgument?: boolean;
  /** Why it cannot be run now. */
  refusal?: string;
  checked?: boolean;
  danger?: boolean;
  /** A menu draws a line above it. */
  divided?: boolean;
  run(argument?: string): unknown;
}

export async function perform(action: Action) {
  try {
    await action.run();
  } catch (error) {
    report(error);
  }
}

export const Keys = ({ keys }: { keys: string }) => (
  <kbd>{keys.replace("Mod", MOD).replaceAll("+", " ")}</kbd>
);
