import { useComputed } from "@preact/signals";
import type { Session } from "../../session/session.ts";
import { Spinner } from "../../ui/Button.tsx";
import { phaseText, statusOf } from "./status.ts";

/** In the header, while a summary is written in the background. */
export function CompactionBadge({ session }: { session: Session }) {
  if (!useComputed(() => statusOf(session)?.phase === "summarizing").value) return null;
  const label = phaseText("summarizing");
  return (
    <span class="meter" role="img" aria-label={label} title={label}>
      <Spinner />
    </span>
  );
}
