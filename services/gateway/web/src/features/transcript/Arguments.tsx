/** What the card of a tool that the page does not know shows besides the result. */

import { Check, X } from "lucide-preact";
import { Fragment } from "preact";
import { plain, preciseDuration } from "../../lib/format.ts";
import type { Json } from "../../protocol/pi.ts";
import { Spinner } from "../../ui/Button.tsx";

const MAX_VALUE_CHARS = 60_000;
const ONE_LINE_CHARS = 60;

function readable(value: unknown): string {
  if (typeof value === "string") return value;
  const line = JSON.stringify(value) ?? "";
  return line.length > ONE_LINE_CHARS ? JSON.stringify(value, null, 2) : line;
}

export function Arguments({ given }: { given: Json }) {
  if (!Object.keys(given).length) return null;
  return (
    <dl class="tool-arguments">
      {Object.entries(given).map(([name, value]) => {
        const text = plain(readable(value));
        return (
          <Fragment key={name}>
            <dt>{plain(name)}</dt>
            <dd>{text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS)}…` : text}</dd>
          </Fragment>
        );
      })}
    </dl>
  );
}

interface ScriptCall {
  id: string;
  name: string;
  args: string;
  status: string;
  durationMs?: number;
  error?: string;
}

/** The calls that a codemode script has made, from its result's details. */
export function ScriptCalls({ calls }: { calls: unknown }) {
  if (!Array.isArray(calls) || !calls.length) return null;
  return (
    <ol class="script-calls">
      {(calls as ScriptCall[]).map(({ id, name, args, status, durationMs, error }) => (
        <li key={id} class={status}>
          {status === "running" ? <Spinner /> : status === "ok" ? <Check /> : <X />}
          <span class="grow">
            <b>{plain(String(name))}</b> {plain(String(args ?? ""))}
            {error && <div class="ansi-red">{plain(String(error))}</div>}
          </span>
          {durationMs !== undefined && <span class="muted">{preciseDuration(durationMs)}</span>}
        </li>
      ))}
    </ol>
  );
}
