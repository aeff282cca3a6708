/** Where keys for an extension are typed, with buttons for those that a phone's keyboard lacks. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { composing, touch } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { Button } from "../../ui/Button.tsx";
import { withCtrl } from "../terminal/keys.ts";
import { pasted, sequenceOf } from "./keys.ts";

const t = texts({
  type: ["Keys for the extension", "发给扩展的按键"],
  hint: ["Type here", "在此输入"],
});

const BUTTONS = {
  Esc: "\x1b",
  Tab: "\t",
  "←": "\x1b[D",
  "↓": "\x1b[B",
  "↑": "\x1b[A",
  "→": "\x1b[C",
  Enter: "\r",
};

const keepFocus = (event: Event) => event.preventDefault();

export function Keyboard({ send }: { send(keys: string[]): void }) {
  const field = useRef<HTMLInputElement>(null);
  const [ctrl, setCtrl] = useState(false);
  useLayoutEffect(() => {
    // Words on their way into the composer must not become a panel's keys.
    const before = document.activeElement as HTMLInputElement | null;
    if (touch.peek() || before?.value) return;
    field.current?.focus();
    // The composer is out of sight until the panel has gone.
    return () => queueMicrotask(() => before?.focus());
  }, []);

  /** After what has been typed so far. */
  function press(...more: string[]) {
    const keys = [...(field.current?.value ?? ""), ...more];
    if (field.current) field.current.value = "";
    if (!keys.length) return;
    send(ctrl ? keys.map(withCtrl) : keys);
    setCtrl(false);
  }
  function onKeyDown(event: KeyboardEvent) {
    const sequence = composing(event) ? undefined : sequenceOf(event);
    if (!sequence) return;
    event.preventDefault();
    event.stopPropagation();
    press(sequence);
  }
  function onPaste(event: ClipboardEvent) {
    event.preventDefault();
    press(pasted(event.clipboardData?.getData("text") ?? ""));
  }
  const key = (name: string, sequence: string) => (
    <button
      key={name}
      type="button"
      class="button plain"
      onMouseDown={keepFocus}
      onClick={() => press(sequence)}
    >
      {name}
    </button>
  );
  return (
    <div class="extension-keys">
      <div>
        <input
          ref={field}
          aria-label={t("type")}
          placeholder={t("hint")}
          autocapitalize="off"
          autocomplete="off"
          autocorrect="off"
          spellcheck={false}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
          onInput={(event) => event.isComposing || press()}
          onCompositionEnd={() => press()}
        />
        <Button aria-pressed={ctrl} onMouseDown={keepFocus} onClick={() => setCtrl(!ctrl)}>
          Ctrl
        </Button>
        {key("Space", " ")}
        {key("⌫", "\x7f")}
      </div>
      <div>{Object.entries(BUTTONS).map(([name, sequence]) => key(name, sequence))}</div>
    </div>
  );
}
