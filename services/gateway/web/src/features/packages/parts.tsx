/** What the lists of packages, resources and MCP servers have in common. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { Button, Spinner } from "../../ui/Button.tsx";
import { type Fields, useSubmit } from "../../ui/form.tsx";
import { report } from "../../ui/toast.tsx";

const t = texts({
  user: ["All projects", "所有项目"],
  project: ["This project", "此项目"],
  scope: ["Scope", "范围"],
  use: ["Use {name}", "启用 {name}"],
});

export type Place = { cwd?: string; site?: string };

interface RowProps {
  name: string;
  scope: "user" | "project";
  /** Of something that needs attention. */
  state?: string;
  note: string;
  errors?: string[];
  children: ComponentChildren;
}

export function Row({ name, scope, state, note, errors = [], children }: RowProps) {
  return (
    <li class="resource">
      <div class="grow">
        <div class="card-title">
          <span class="clip">{plain(name)}</span>
          <span class="tag">{t(scope)}</span>
          {state && <span class="tag warning">{state}</span>}
        </div>
        <div class="card-note clip" title={note}>
          {plain(note)}
        </div>
        {errors.length > 0 && <div class="resource-errors danger">{errors.join("\n")}</div>}
      </div>
      {children}
    </li>
  );
}

/** It shows the user's choice until the list has been read again. */
export function Switch(props: { name: string; on: boolean; turn(on: boolean): Promise<unknown> }) {
  const [chosen, choose] = useState<boolean>();
  const [pending, setPending] = useState(false);
  if (chosen === props.on && !pending) choose(undefined);
  const turn = (on: boolean) => {
    choose(on);
    setPending(true);
    const failed = (error: unknown) => {
      choose(undefined);
      report(error);
    };
    void props
      .turn(on)
      .catch(failed)
      .finally(() => setPending(false));
  };
  return (
    <>
      {pending && <Spinner />}
      <input
        type="checkbox"
        aria-label={t("use", { name: plain(props.name) })}
        checked={chosen ?? props.on}
        disabled={pending}
        onChange={({ currentTarget }) => turn(currentTarget.checked)}
      />
    </>
  );
}

interface AddProps {
  label: string;
  add(fields: Fields): Promise<unknown>;
  children: ComponentChildren;
}

export function AddForm({ label, add, children }: AddProps) {
  const { submit, pending, refusal } = useSubmit((fields, form) =>
    add(fields).then(() => form.reset()),
  );
  return (
    <form class="package-form" onSubmit={submit}>
      {children}
      <select name="scope" aria-label={t("scope")}>
        <option value="user">{t("user")}</option>
        <option value="project">{t("project")}</option>
      </select>
      <Button type="submit" aria-busy={pending}>
        {label}
      </Button>
      {refusal}
    </form>
  );
}
