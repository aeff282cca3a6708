import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** A browser moves the caret to the end when `text` is set, as by another device's edit. */
export function useKeptCaret(input: RefObject<HTMLTextAreaElement | null>, text: string) {
  const { value: old = text, selectionStart: caret = 0 } = input.current ?? {};
  useLayoutEffect(() => {
    if (old === text || caret === old.length) return;
    const at = text.startsWith(old.slice(0, caret)) ? caret : caret + text.length - old.length;
    input.current?.setSelectionRange(Math.max(at, 0), Math.max(at, 0));
  }, [text]);
}
