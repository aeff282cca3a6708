import type { InputHTMLAttributes } from "preact";
import { useState } from "preact/hooks";
import { reasonOf } from "../lib/http.ts";

export type Fields = Record<string, string | undefined>;

/** For a field whose text a phone must not correct. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

/** Saves a form's fields, once at a time. `refusal` draws the reason if that failed. */
export function useSubmit(save: (fields: Fields, form: HTMLFormElement) => Promise<unknown>) {
  const [error, setError] = useState("");
  const [pending, setPending] = useState(false);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    if (pending) return;
    const form = event.target as HTMLFormElement;
    setError("");
    setPending(true);
    save(Object.fromEntries(new FormData(form)) as Fields, form)
      .catch((refusal) => setError(reasonOf(refusal)))
      .finally(() => setPending(false));
  };
  const refusal = error && (
    <p class="danger" role="alert">
      {error}
    </p>
  );
  return { submit, pending, refusal };
}

type Input = InputHTMLAttributes<HTMLInputElement>;

export const Field = ({ label, ...input }: Input & { label: string }) => (
  <label class="field">
    {label}
    <input {...input} />
  </label>
);

export const Checkbox = ({ children, title, ...input }: Omit<Input, "role">) => (
  <label class="check" title={title}>
    <input {...input} type="checkbox" />
    {children}
  </label>
);
