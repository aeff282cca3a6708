import { effect, type Signal, signal } from "@preact/signals";
import { promisifyRequest } from "idb-keyval";

/** Two instances under different paths of one origin must not share what they store. */
export const STORE_PREFIX = `pibus.v1${location.pathname}`;

const isOurs = (name = "") =>
  name.startsWith(STORE_PREFIX) && /^[^/:]*(:|$)/.test(name.slice(STORE_PREFIX.length));

/** The databases are emptied, because deleting one waits for every tab that has it open. */
export async function eraseStorage() {
  for (const { name } of await indexedDB.databases()) {
    if (!name || !isOurs(name)) continue;
    const database = await promisifyRequest(indexedDB.open(name));
    for (const store of database.objectStoreNames) {
      const { transaction } = database.transaction(store, "readwrite").objectStore(store).clear();
      if (transaction) await promisifyRequest(transaction);
    }
  }
  eraseWebStorage();
  // An answer that is still on its way can be stored until the page is gone.
  addEventListener("pagehide", eraseWebStorage);
}

function eraseWebStorage() {
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of Object.keys(storage).filter(isOurs)) storage.removeItem(key);
  }
}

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

/** A list that the user writes. Tabs share it, and an empty one leaves nothing behind. */
export function storedList<T>(name: string): Signal<T[]> {
  const key = STORE_PREFIX + name;
  const read = (): T[] => JSON.parse(localStorage.getItem(key) ?? "[]");
  const list = signal(read());
  effect(() => {
    if (list.value.length) localStorage.setItem(key, JSON.stringify(list.value));
    else localStorage.removeItem(key);
  });
  addEventListener("storage", (event) => {
    if (event.key === key) list.value = read();
  });
  return list;
}
