/** Addresses live in the hash, so that any path behind a proxy serves the page. */

import { signal } from "@preact/signals";
import { address, type Query } from "./http.ts";

function parse() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const params: Record<string, string | undefined> = Object.fromEntries(new URLSearchParams(query));
  return { path: path || "/", params };
}

export const route = signal(parse());

// Slashes are legal in a fragment, and a path is easier to read with them.
export const href = (path: string, query?: Query) =>
  `#${address(path, query).replaceAll("%2F", "/")}`;

export const sessionHref = ({ file, site }: { file?: string; site?: string }, more?: Query) =>
  href("/session", { file, site, ...more });

export const newSessionHref = ({ cwd, site }: { cwd?: string; site?: string } = {}) =>
  href("/", { cwd, site });

export function navigate(to: string, { replace = false } = {}) {
  if (replace) history.replaceState(history.state, "", to);
  else history.pushState(null, "", to);
  last = here();
  route.value = parse();
}

// Back closes what covers a phone's screen. Such a cover adds a copy of the current entry to the
// history. Closing it otherwise leaves the copy, for the next cover to use or for Back to skip:
// taking it away is asynchronous, and would race with the navigation that often follows.

const covers: (() => void)[] = [];
const here = () => ({ copy: history.state?.copy as number | undefined, url: location.href });
let last = here();

function addCopy() {
  if (history.state?.copy) return;
  const id = Math.random();
  history.replaceState({ original: id }, "");
  history.pushState({ copy: id }, "");
  last = here();
}

addEventListener("popstate", () => {
  const { copy, url } = last;
  const leftCopy = copy && history.state?.original === copy;
  if (leftCopy) history.replaceState(history.state, "", url);
  last = here();
  // Not on `hashchange`, which comes later: a new chat could write its own address in between.
  if (location.href !== url) route.value = parse();
  if (!leftCopy) return;
  const close = covers.pop();
  if (covers.length) addCopy();
  if (close) close();
  else history.back();
});

/** Make Back call `close` and stay on the page, until the result is called. */
export function closeOnBack(close: () => void): () => void {
  covers.push(close);
  addCopy();
  return () => {
    if (covers.includes(close)) covers.splice(covers.indexOf(close), 1);
  };
}
