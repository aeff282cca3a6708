/** What a session's turns did to the files, and the offer to put files back. */

import { computed, effect, signal } from "@preact/signals";
import { get } from "../../lib/http.ts";
import type { FileSteps } from "../../protocol/generated.ts";
import { detailsOf } from "../../session/details.ts";
import { perSession } from "../../session/perSession.ts";
import { refreshes, retryLater } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { openDialog } from "../../ui/Dialog.tsx";
import { lazy } from "../../ui/loading.tsx";
import { openPanel } from "../../ui/panel.ts";
import type { Extent, FilesChoice } from "./RestoreDialogs.tsx";

export type Scope = "turn" | "session" | "uncommitted" | "branch";

const UndoDialog = lazy(async () => (await import("./RestoreDialogs.tsx")).UndoDialog);
const BringDialog = lazy(async () => (await import("./RestoreDialogs.tsx")).BringDialog);

export const stepsOf = perSession(() => signal<FileSteps | undefined>(undefined));

/** What Changes shows. `entry` is a turn's prompt, and `path` a file to go to. */
export const reviewOf = perSession(() =>
  signal<{ scope?: Scope; entry?: string; path?: string }>({}),
);

export function openTurn(session: Session, entry: string, path?: string) {
  reviewOf(session).value = { scope: "turn", entry, path };
  openPanel.value = "changes";
}

/** Keeps `stepsOf` current until the returned function is called. */
export function followSteps(session: Session) {
  const news = computed(() => {
    const { named, interruption } = session.state.value;
    const known = session.loaded.value && session.target.value.cwd;
    const recorded = [named.get("file_step"), named.get("snapshot_missed")];
    if (!known || (detailsOf(session).empty.value && !recorded[0])) return "";
    return JSON.stringify([session.query, refreshes.value, !interruption, recorded]);
  });
  return effect(() => {
    if (!news.value) return;
    const superseded = new AbortController();
    const { file, cwd, site } = session.target.peek();
    get<FileSteps>("api/project/steps", { file, cwd, site }, superseded.signal).then(
      (found) => {
        stepsOf(session).value = found;
      },
      (error) => superseded.signal.aborted || retryLater(error),
    );
    return () => superseded.abort();
  });
}

export function undo(session: Session, entryId: string, title: string, extent: Extent = "only") {
  const steps = stepsOf(session).peek()?.steps ?? [];
  const own = steps.findLastIndex(({ entry }) => entry === entryId);
  const hasLater = steps[own]?.kind === "turn" && own < steps.length - 1;
  openDialog(UndoDialog, { session, entryId, title, extent, hasLater });
}

/** Before going to an entry: whether its files come along. Null if the user does not go after all. */
export async function offerFiles(session: Session, entryId: string): Promise<FilesChoice | null> {
  if (
    !stepsOf(session)
      .peek()
      ?.steps.some(({ files }) => files)
  )
    return {};
  const { previewOf } = await import("./RestoreDialogs.tsx");
  const preview = await previewOf(session, entryId, "since").catch((error: Error) => error);
  if (!(preview instanceof Error || preview.total)) return {};
  return new Promise((answer) => openDialog(BringDialog, { preview, answer }));
}
