/** Following a package's change or a sign-in, which goes on while the page is reloaded. */

import { useEffect, useState } from "preact/hooks";
import { pause } from "../lib/browser.ts";
import { address, get, isRefusal, reasonOf, send } from "../lib/http.ts";
import { STORE_PREFIX } from "../lib/stored.ts";
import type { Job } from "../protocol/generated.ts";

const ASK_EVERY_MS = 300;
const BLANK: Job = { id: "", state: "running", error: "", output: "", steps: [], question: null };

/** `about` is the job's name for the user. `onDone` gets it when the job has succeeded. */
export function useJob(kind: string, onDone: (about: string) => void) {
  const key = `${STORE_PREFIX}job-${kind}`;
  const [started, setStarted] = useState<{ id: string; about: string } | null>(() =>
    JSON.parse(sessionStorage.getItem(key) ?? "null"),
  );
  const [job, setJob] = useState(BLANK);
  const id = started?.id;

  async function follow(left: AbortSignal) {
    for (; ; await pause(ASK_EVERY_MS, left)) {
      const now = await get<Job>("api/jobs", { job: id }, left).catch((error): Job | null => {
        if (isRefusal(error, "unavailable")) return null;
        return { ...BLANK, state: "failed", error: reasonOf(error) };
      });
      left.throwIfAborted();
      if (!now) continue;
      setJob(now);
      if (now.state === "running") continue;
      sessionStorage.removeItem(key);
      return now.state === "done" && onDone(started?.about ?? "");
    }
  }
  useEffect(() => {
    const left = new AbortController();
    if (id) follow(left.signal).catch(() => {});
    return () => left.abort();
  }, [id]);

  return {
    job: started && { ...job, ...started },
    async start(starting: Promise<Job>, about: string) {
      const first = await starting;
      const named = { id: first.id, about };
      sessionStorage.setItem(key, JSON.stringify(named));
      setJob(first);
      setStarted(named);
    },
    /** Also cancels it, if it still runs. */
    async dismiss() {
      if (job.state === "running") await send("DELETE", address("api/jobs", { job: id }));
      sessionStorage.removeItem(key);
      setStarted(null);
    },
  };
}
