import { signal } from "@preact/signals";
import { isRefusal, reasonOf } from "../lib/http.ts";

interface Toast {
  text: string;
  error?: boolean;
  action?: { label: string; run(): Promise<unknown> };
}

const SHOWN_MS = 8000;
const toasts = signal<Toast[]>([]);

function dismiss(gone: Toast) {
  toasts.value = toasts.value.filter((other) => other !== gone);
}

export function toast(added: Toast) {
  const others = toasts.peek().filter((other) => other.action || other.text !== added.text);
  toasts.value = [...others.slice(-2), added];
  setTimeout(() => dismiss(added), SHOWN_MS);
}

/** Tell the user that something they asked for failed. */
export function report(error: unknown) {
  if (!isRefusal(error, "unauthorized")) toast({ text: reasonOf(error), error: true });
}

export function Toasts() {
  return (
    <div class="toasts" role="status" aria-live="polite">
      {toasts.value.map((shown) => (
        <div class={shown.error ? "toast failed" : "toast"} key={shown}>
          <span>{shown.text}</span>
          {shown.action && (
            <button
              type="button"
              onClick={() => {
                dismiss(shown);
                shown.action?.run().catch(report);
              }}
            >
              {shown.action.label}
            </button>
          )}
        </div>
      ))}
    </div>
  );
}
