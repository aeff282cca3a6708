/** A list that is driven from a text field: the list half of a combobox. */

import fuzzysort from "fuzzysort";
import { Check } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { composing } from "../lib/browser.ts";
import { type Action, Keys } from "./action.tsx";

export interface Choice extends Action {
  /** Tells choices with one label apart. */
  id?: string;
  /** A heading, shown above the first choice that has it. */
  group?: string;
  /** Beside the label. */
  note?: string;
  /** It answers an earlier query, and is shown only until the new answer is there. */
  stale?: boolean;
  /** It makes something, and so is not for an Enter that was pressed before it was shown. */
  deliberate?: boolean;
  /** Below the label. */
  detail?: ComponentChildren;
}

/** The items that match `query`, best first; all of them, in order, for an empty one. */
export function matching<T>(query: string, items: T[], text: (item: T) => string): T[] {
  if (!query.trim()) return items;
  return fuzzysort
    .go(query, items, { key: text, limit: 100, threshold: 0.3 })
    .map(({ obj }) => obj);
}

/** The highlight goes back to the top when `query` changes. */
export function useChoices(choices: Choice[], query: string, choose: (choice: Choice) => void) {
  const id = useId();
  const [moved, setMoved] = useState({ query, index: 0 });
  const active = Math.min(moved.query === query ? moved.index : 0, choices.length - 1);
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  /** True if the key was the list's. */
  function onKey(event: KeyboardEvent): boolean {
    const choice = choices[active];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!choice || composing(event) || event.shiftKey) return false;
    if (step) setMoved({ query, index: (active + step + choices.length) % choices.length });
    else if (event.key === "Enter") choose(choice);
    else return false;
    event.preventDefault();
    return true;
  }

  const list = (label: string) =>
    choices.length > 0 && (
      <div class="choices" id={id} role="listbox" aria-label={label} tabIndex={0}>
        {choices.map((choice, index) => (
          <Fragment key={choice.id ?? choice.label}>
            {choice.group !== choices[index - 1]?.group && (
              <div class="choices-group" role="presentation">
                {choice.group}
              </div>
            )}
            {/* biome-ignore lint/a11y/useKeyWithClickEvents: the text field has the keys */}
            {/* biome-ignore lint/a11y/useFocusableInteractive: the focus stays in the text field */}
            <div
              class="option"
              id={`${id}-${index}`}
              role="option"
              aria-selected={index === active}
              onPointerMove={() => index === active || setMoved({ query, index })}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => choose(choice)}
            >
              {choice.icon && <choice.icon />}
              <div class="grow">
                <div class="option-line">
                  <span class="clip">{choice.label}</span>
                  {choice.note && <span class="clip note">{choice.note}</span>}
                </div>
                {choice.detail && <div class="option-detail">{choice.detail}</div>}
              </div>
              {choice.keys && <Keys keys={choice.keys} />}
              {choice.checked && <Check class="accent" />}
            </div>
          </Fragment>
        ))}
      </div>
    );

  const field = choices.length
    ? { "aria-controls": id, "aria-activedescendant": `${id}-${active}` }
    : {};
  return { onKey, list, field, active: choices[active] };
}
