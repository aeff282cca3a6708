import { useEffect, useState } from "preact/hooks";

let skewMs = 0;

/** Learn the server's time from a `Date` header, which is exact only to a second or two. */
export function setServerTime(header: string | null) {
  const difference = Date.parse(header ?? "") - Date.now();
  skewMs = Math.abs(difference) > 5000 ? difference : 0;
}

/** Records carry the server's times, and a phone's clock can be minutes off. */
export const serverNow = () => Date.now() + skewMs;

export function useNow(everyMs = 1000): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((n) => n + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return serverNow();
}
