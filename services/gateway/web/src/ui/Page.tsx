/** The frame and the parts of a page that is not a chat. */

import "./page.css";
import type { ComponentChildren } from "preact";
import type { Icon } from "./Button.tsx";
import { Callout } from "./Callout.tsx";
import { TopBar } from "./TopBar.tsx";

interface Titled {
  title: string;
  children: ComponentChildren;
}

export function Page({ title, error, children }: Titled & { error?: string }) {
  return (
    <>
      <TopBar title={title} />
      <div class="page-body">
        <div class="column sections">
          {error && <Callout tone="error">{error}</Callout>}
          {children}
        </div>
      </div>
    </>
  );
}

export function Section({ title, beside, children }: Titled & { beside?: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <div class="section-head">
        <h2>{title}</h2>
        {beside}
      </div>
      {children}
    </section>
  );
}

export function Nothing({ icon: Icon, children }: { icon: Icon; children: ComponentChildren }) {
  return (
    <div class="nothing">
      <Icon />
      {children}
    </div>
  );
}

interface SegmentsProps<T> {
  label: string;
  options: readonly T[];
  name(option: NoInfer<T>): string;
  value: T;
  onChange(value: NoInfer<T>): void;
}

export function Segments<T>({ label, options, name, value, onChange }: SegmentsProps<T>) {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map((option) => (
        <button
          key={name(option)}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {name(option)}
        </button>
      ))}
    </fieldset>
  );
}
