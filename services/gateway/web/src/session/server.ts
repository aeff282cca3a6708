/** The server as a whole: its notices, its sites and its default project. */

import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { within } from "../lib/format.ts";
import { get, isRefusal } from "../lib/http.ts";
import { Link } from "../lib/link.ts";
import type { BusNotice, SiteConfig } from "../protocol/generated.ts";
import { report } from "../ui/toast.tsx";

interface Site {
  id: string;
  host: string;
  online: boolean;
}

const SITES_EVERY_MS = 15_000;
const RETRY_MS = 1500;

export const config = signal<SiteConfig | null>(null);
export const sites = signal<Site[]>([]);
export const onlineSites = () => sites.value.filter(({ online }) => online);
/** Grows when notices may have been missed, or a project changed. Lists are read again then. */
export const refreshes = signal(0);
/** Whether notices arrive. */
export const connected = signal(false);

const listeners = new Set<(notice: BusNotice) => void>();

export function onNotice(listener: (notice: BusNotice) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Grows when one of these notices arrives, or may have been missed. */
export function useNotices(...types: BusNotice["type"][]): number {
  const [heard, setHeard] = useState(0);
  useEffect(() => onNotice(({ type }) => types.includes(type) && setHeard((n) => n + 1)), []);
  return heard + refreshes.value;
}

/** The `site` to put in an address or a request: none while there is only one. */
export const siteParam = (site: string) => (sites.value.length > 1 ? site : undefined);

/** What to call a site, if there are several. */
export function siteName(site: string): string | undefined {
  if (sites.value.length < 2) return;
  const host = sites.value.find(({ id }) => id === site)?.host;
  return sites.value.filter((other) => other.host === host).length === 1 ? host : site;
}

export const shortPath = (path: string) => within(path, config.value?.home ?? "", "~/");

let retry: ReturnType<typeof setTimeout> | undefined;

/** For a read that nobody asked for: a service that is away is no news, and is tried again. */
export function retryLater(error: unknown) {
  if (isRefusal(error, "unauthorized")) return;
  if (!isRefusal(error, "unavailable")) return report(error);
  clearTimeout(retry);
  retry = setTimeout(() => refreshes.value++, RETRY_MS);
}

async function readSites() {
  const answer = await get<{ sites: Site[] }>("api/sites");
  if (JSON.stringify(answer.sites) === JSON.stringify(sites.value)) return;
  const changed = sites.value.length > 0;
  sites.value = answer.sites;
  if (changed) refreshes.value++;
}

async function readConfig() {
  await readSites();
  const site = onlineSites()[0]?.id;
  config.value = await get<SiteConfig>("api/config", { site: site && siteParam(site) });
}

export function watchServer() {
  const link: Link<BusNotice> = new Link({
    path: "ws/events",
    onOpen() {
      link.healthy();
      connected.value = true;
      refreshes.value++;
    },
    onRecord(notice) {
      if (notice.type === "project_changed") refreshes.value++;
      for (const listener of listeners) listener(notice);
    },
    onClose() {
      connected.value = false;
      // A browser hides why a socket was refused. An HTTP request tells if the sign-in has ended.
      readSites().catch(retryLater);
    },
  });
  refreshes.subscribe(() => void readConfig().catch(retryLater));
  setInterval(() => document.hidden || readSites().catch(retryLater), SITES_EVERY_MS);
}
