import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { useEffect, useState } from "preact/hooks";
import { report } from "../ui/toast.tsx";
import { reasonOf } from "./http.ts";

const ASK_AGAIN_MS = 10_000;

/** A module that is fetched when a component first asks for it. Undefined until then. */
export function onDemand<T>(load: () => Promise<T>): () => T | undefined {
  const loaded = signal<T>();
  let asked = false;
  return () => {
    if (!asked) {
      asked = true;
      load().then(
        (module) => {
          loaded.value = module;
        },
        (error) => {
          report(error);
          setTimeout(() => {
            asked = false;
          }, ASK_AGAIN_MS);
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
): Loading<T> {
  const [state, setState] = useState<Loading<T>>({ pending: true });
  useEffect(() => {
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
