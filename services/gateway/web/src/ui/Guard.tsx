import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { post, Refusal, reasonOf } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { Callout } from "./Callout.tsx";

const t = texts({ failed: ["This could not be shown", "无法显示此内容"] });

let reportsLeft = 10;

/** Put a fault of the page in the server's log, where a user can find it for a bug report. */
export function logError(error: unknown) {
  if (error instanceof Refusal || reportsLeft-- <= 0) return;
  const stack = error instanceof Error ? error.stack : undefined;
  post("api/log-error", { message: reasonOf(error), stack }).catch(console.error);
}

/** Keeps one part that cannot be drawn, such as a malformed entry, from blanking the rest. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary(logError);
  if (!error) return children;
  return (
    <Callout tone="error" title={t("failed")}>
      {reasonOf(error)}
    </Callout>
  );
}
