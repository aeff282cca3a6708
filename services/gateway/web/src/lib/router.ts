/** Addresses live in the hash, so that any path behind a proxy serves the page. */

import { signal } from "@preact/signals";
import { address, type Query } from "./http.ts";

function parse() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const params: Record<string, string | undefined> = Object.fromEntries(new URLSearchParams(query));
  return { path: path || "/", params };
}

export const route = signal(parse());

addEventListener("hashchange", () => {
  route.value = parse();
});

// Slashes are legal in a fragment, and a path is easier to read with them.
export const href = (path: string, query?: Query) =>
  `#${address(path, query).replaceAll("%2F", "/")}`;

export const sessionHref = ({ file, site }: { file?: string; site?: string }, more?: Query) =>
  href("/session", { file, site, ...more });

export const newSessionHref = ({ cwd, site }: { cwd?: string; site?: string } = {}) =>
  href("/", { cwd, site });

export function navigate(to: string, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", to);
  route.value = parse();
}
