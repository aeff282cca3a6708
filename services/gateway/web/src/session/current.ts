/** The session on screen, kept in step with the address. */

import { effect, signal, untracked } from "@preact/signals";
import { navigate, newSessionHref, route, sessionHref } from "../lib/router.ts";
import { deliverFor, deliverInBackground, unsent } from "./delivery.ts";
import { detailsOf } from "./details.ts";
import { watchBranch } from "./leftBranch.ts";
import { onNotice } from "./server.ts";
import { Session, type Target } from "./session.ts";
import { copySession } from "./sessionCopy.ts";

export const current = signal<Session | null>(null);

/** The project of the chat that was last on screen, for a page that leads back to it. */
export const lastProject = signal<Target>({});

/** A new session gets an address as soon as it has a file, so that a reload reopens it. */
function showAddress(session: Session) {
  const { file, site, cwd } = session.target.value;
  const { params } = route.peek();
  if (!file) return;
  // `cwd` stays until something is said: the server forgets a session that was never used.
  const unused = detailsOf(session).empty.value;
  if (!params.file || (params.cwd && !unused && session.loaded.value)) {
    navigate(sessionHref({ file, site }, { cwd: unused ? cwd : null }), { replace: true });
  } else if (params.cwd && session.problem.value?.code === "not_found" && !unsent(session).length) {
    navigate(newSessionHref({ cwd: params.cwd, site }), { replace: true });
  }
}

export function followAddress() {
  let stops: (() => void)[] = [];
  let openedAs: string | undefined;
  effect(() => {
    const { path, params } = route.value;
    untracked(() => {
      const last = current.value;
      const { file, cwd, site } = params;
      const same = last && file && [last.target.value.file, openedAs].includes(file);
      if (path === "/session" && same && last.target.value.site === site) return;
      for (const stop of stops) stop();
      last?.close();
      if (last) lastProject.value = last.project;
      openedAs = file;
      const session = ["/", "/session"].includes(path) ? new Session({ file, cwd, site }) : null;
      current.value = session;
      stops = session
        ? [
            deliverFor(session),
            copySession(session),
            watchBranch(session),
            effect(() => showAddress(session)),
          ]
        : [];
    });
  });
  // A deleted session comes back, as when another device restores it.
  onNotice((notice) => {
    const listed = notice.type === "sessions_changed" ? notice.sessions : [];
    if (listed.some(({ file }) => file === current.value?.query.file)) current.value?.reopen();
  });
  deliverInBackground(() => current.value);
}
