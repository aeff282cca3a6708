/** How the panels for changes and files read a project, and keep up with it. */

import { signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { gathered } from "../../lib/gathered.ts";
import type { Query } from "../../lib/http.ts";
import { detailsOf } from "../../session/details.ts";
import { perSession } from "../../session/perSession.ts";
import { refreshes } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { useGet } from "../../ui/loading.tsx";
import type { Place } from "./places.ts";

const REFRESH_AFTER_MS = 700;

/** What the file viewer shows. */
export const positionOf = perSession(() => signal<Place>({ path: "", isFolder: true }));

/** Grows when files may have changed: the agent did something, or the user was in an editor. */
export function useRevision(session: Session): [number, () => void] {
  const [revision, setRevision] = useState(0);
  const refresh = () => setRevision((n) => n + 1);
  useEffect(() => {
    const refreshIn = gathered(refresh);
    let started = false;
    const soon = () => started && refreshIn(REFRESH_AFTER_MS);
    const stops = [detailsOf(session).entries.subscribe(soon), refreshes.subscribe(soon)];
    started = true;
    addEventListener("focus", refresh);
    return () => {
      for (const stop of stops) stop();
      removeEventListener("focus", refresh);
    };
  }, []);
  return [revision, refresh];
}

export function useProject<T>(session: Session, what: string, query: Query, revision: unknown) {
  const asked = { ...session.project, ...query };
  return useGet<T>(`api/project/${what}`, asked, [revision], useLayoutEffect);
}
