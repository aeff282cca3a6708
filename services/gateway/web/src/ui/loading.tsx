import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { address, get, type Query, reasonOf } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { report } from "./toast.tsx";

const t = texts({
  failed: [
    "A part of the page did not load, and is tried again. If pibus was updated, reload the page.",
    "页面的一部分未能加载，将会重试。如果 pibus 已更新，请刷新页面。",
  ],
});

const ASK_AGAIN_MS = 2000;

/** A module that is fetched when a component first asks for it. Undefined until then. */
export function onDemand<T>(load: () => Promise<T>): () => T | undefined {
  const loaded = signal<T>();
  const failures = signal(0);
  let askedAfter = -1;
  return () => {
    if (askedAfter < failures.value) {
      askedAfter = failures.value;
      load().then(
        (module) => {
          loaded.value = module;
        },
        () => {
          if (!askedAfter) report(new Error(t("failed")));
          setTimeout(() => failures.value++, ASK_AGAIN_MS);
        },
      );
    }
    return loaded.value;
  };
}

/** A component whose code stays out of the first download. */
export function lazy<P extends object>(load: () => Promise<ComponentType<P>>): ComponentType<P> {
  const loaded = onDemand(load);
  return (props) => {
    const Component = loaded();
    return Component ? <Component {...props} /> : null;
  };
}

interface Loading<T> {
  value?: T;
  error?: string;
  pending: boolean;
}

/** Runs `load` whenever `inputs` change. The last value stays until the next one is there. */
export function useLoad<T>(
  load: (signal: AbortSignal) => Promise<T> | undefined,
  inputs: unknown[],
  useWhen = useEffect,
): Loading<T> {
  const [state, setState] = useState<Loading<T>>({ pending: true });
  useWhen(() => {
    const superseded = new AbortController();
    const settle = (result: Partial<Loading<T>>) =>
      superseded.signal.aborted || setState({ ...result, pending: false });
    const loading = load(superseded.signal);
    setState((last) => (loading ? { ...last, pending: true } : { pending: false }));
    loading?.then(
      (value) => settle({ value }),
      (error) => settle({ error: reasonOf(error) }),
    );
    return () => superseded.abort();
  }, inputs);
  return state;
}

/** Reads a route, and again when its address or `inputs` change. Without a path, it reads nothing. */
export function useGet<T>(
  path: string | false,
  query?: Query,
  inputs: unknown[] = [],
  useWhen = useEffect,
) {
  const load = (signal: AbortSignal) => (path ? get<T>(path, query, signal) : undefined);
  return useLoad(load, [path && address(path, query), ...inputs], useWhen);
}
