import { useState } from "preact/hooks";
import type { Session } from "../../session/session.ts";
import type { Action } from "../../ui/action.tsx";
import { useChoices } from "../../ui/Choices.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { sources } from "./completions.ts";

/** Offers completions for `before`, the text up to the caret, and calls `replace` with its new form. */
export function useCompletion(
  session: Session,
  builtIns: () => Action[],
  before: string,
  replace: (before: string) => void,
) {
  const [dismissedAt, setDismissedAt] = useState<string>();
  const source =
    before === dismissedAt ? undefined : sources.find(({ pattern }) => pattern.test(before));
  const match = source?.pattern.exec(before);
  const query = match?.[1] ?? "";
  const { value, error } = useLoad(
    (signal) =>
      source
        ?.complete(query, session, signal, builtIns())
        .then((found) => ({ source, query, found })),
    [source, query],
  );
  const found = source && value?.source === source ? value.found : [];
  const choices = found.map(({ insert, ...shown }) => ({
    ...shown,
    id: insert,
    run: () => replace(before.slice(0, match?.index) + insert),
  }));
  const { onKey, list, field, active } = useChoices(choices, query, (choice) => choice.run());

  /** True if the key was the list's. */
  function handle(event: KeyboardEvent): boolean {
    if (!active) return false;
    // Enter on what is already typed in full, or on a list that is behind the typing, sends.
    if (event.key === "Enter" && (active.label === match?.[0] || value?.query !== query))
      return false;
    if (event.key === "Escape") setDismissedAt(before);
    else if (event.key === "Tab" && !event.shiftKey) active.run();
    else return onKey(event);
    event.preventDefault();
    return true;
  }

  return { handle, list, field, error: source && error };
}
