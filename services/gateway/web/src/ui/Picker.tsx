import type { Signal } from "@preact/signals";
import { Search } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { composing } from "../lib/browser.ts";
import { perform } from "./action.tsx";
import { Spinner } from "./Button.tsx";
import { type Choice, useChoices } from "./Choices.tsx";
import { closeDialog, Dialog } from "./Dialog.tsx";

interface Props {
  title: string;
  placeholder: string;
  query: Signal<string>;
  /** Choosing closes the picker, unless the choice has `stay`. */
  choices: (Choice & { stay?: boolean })[];
  pending?: boolean;
  /** Shown when there are no choices. */
  empty: ComponentChildren;
  footer?: ComponentChildren;
}

/** A dialog with a search field above a list. */
export function Picker({ title, query, choices, pending, ...props }: Props) {
  const choose = (choice: Choice) => {
    if (!("stay" in choice)) closeDialog();
    requestAnimationFrame(() => perform(choice));
  };
  const { onKey, list, field, active } = useChoices(choices, query.value, choose);
  // An Enter that is quicker than the answer waits for it.
  const entered = useRef<string | null>(null);
  useEffect(() => {
    if (entered.current !== query.value) entered.current = null;
    else if (!pending) {
      entered.current = null;
      if (active && !active.deliberate) choose(active);
    }
  });
  const onKeyDown = (event: KeyboardEvent) => {
    const isEarly = pending && (!active || active.stale);
    if (isEarly && event.key === "Enter" && !composing(event)) entered.current = query.value;
    else onKey(event);
  };
  return (
    <Dialog title={title} kind="picker">
      <div class="picker-field">
        {pending ? <Spinner /> : <Search />}
        <input
          {...field}
          role="combobox"
          aria-label={title}
          aria-expanded={choices.length > 0}
          data-autofocus
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          placeholder={props.placeholder}
          value={query.value}
          onInput={(event) => {
            query.value = event.currentTarget.value;
          }}
          onKeyDown={onKeyDown}
        />
      </div>
      {list(title) || (!pending && <div class="picker-empty">{props.empty}</div>)}
      {props.footer && <div class="picker-foot">{props.footer}</div>}
    </Dialog>
  );
}
