import { effect, type Signal, signal } from "@preact/signals";

/** Two instances under different paths of one origin must not share what they store. */
export const STORE_PREFIX = `pibus.v1${location.pathname}`;

/** A small preference that this browser remembers. */
export function stored<T>(name: string, initial: T): Signal<T> {
  const key = STORE_PREFIX + name;
  const saved = localStorage.getItem(key);
  const value = signal<T>(saved === null ? initial : JSON.parse(saved));
  effect(() => {
    if (value.value === initial) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value.value));
  });
  return value;
}
