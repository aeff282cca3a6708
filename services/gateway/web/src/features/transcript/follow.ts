import { useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** This close to its end, a scroller counts as being there. */
export const NEAR_PX = 32;
/** How long after a wheel, touch or key a scroll is taken to be the user's. */
const INTENT_MS = 400;

/**
 * Keeps a scroller at its end while its content grows, until the user scrolls up or opens
 * something. The virtualizer scrolls too, as it measures rows, so a scroll alone proves no intent.
 */
export function useFollow(
  scroller: RefObject<HTMLElement | null>,
  content: RefObject<HTMLElement | null>,
  allowed: () => boolean,
) {
  const following = useSignal(allowed());
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || !content.current) return;
    const gap = () => element.scrollHeight - element.scrollTop - element.clientHeight;
    let last = { top: 0, height: 0 };
    let intentAt = Number.NEGATIVE_INFINITY;
    const listeners = new AbortController();
    const on = <K extends keyof HTMLElementEventMap>(
      type: K,
      listener: (event: HTMLElementEventMap[K]) => void,
    ) => element.addEventListener(type, listener, { passive: true, signal: listeners.signal });

    for (const type of ["wheel", "touchmove", "keydown", "pointerdown"] as const) {
      on(type, ({ timeStamp }) => {
        intentAt = timeStamp;
      });
    }
    on("click", ({ target }) => {
      if (!(target as Element).closest("[aria-expanded]")) return;
      following.value = false;
      setTimeout(() => {
        following.value ||= allowed() && gap() < NEAR_PX;
      }, INTENT_MS);
    });
    on("scroll", ({ timeStamp }) => {
      const { scrollTop: top, scrollHeight: height } = element;
      const meant = timeStamp - intentAt < INTENT_MS || (height === last.height && gap() > 200);
      if (top < last.top && meant && gap() > 1) following.value = false;
      else if (top > last.top && gap() < NEAR_PX && allowed()) following.value = true;
      last = { top, height };
    });

    const stay = () => {
      if (following.peek()) element.scrollTop = element.scrollHeight;
    };
    const sizes = new ResizeObserver(stay);
    sizes.observe(element);
    sizes.observe(content.current);
    const unsubscribe = following.subscribe(stay);
    // Or the virtualizer would hear of it a frame later, and draw the first rows for nothing.
    queueMicrotask(() => element.dispatchEvent(new Event("scroll")));
    return () => {
      listeners.abort();
      sizes.disconnect();
      unsubscribe();
    };
  }, []);
  return following;
}
