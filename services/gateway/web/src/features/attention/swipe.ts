/** A quick swipe to the left, where nothing else has a use for one. */

const DISTANCE_PX = 90;
const WITHIN_MS = 600;
/** The system's own gestures start here. */
const EDGE_PX = 24;

const takesSwipes = (target: EventTarget) =>
  target instanceof Element &&
  (target.matches("input, textarea, aside, [role=dialog]") ||
    (target.scrollWidth > target.clientWidth &&
      /auto|scroll/.test(getComputedStyle(target).overflowX)));

export function onSwipeLeft(run: () => void) {
  let start: { x: number; y: number; at: number } | undefined;
  const begin = (event: TouchEvent) => {
    const [touch, second] = event.touches;
    const isFree = touch && !second && touch.clientX < innerWidth - EDGE_PX;
    start = isFree ? { x: touch.clientX, y: touch.clientY, at: event.timeStamp } : undefined;
  };
  const end = (event: TouchEvent) => {
    const [touch] = event.changedTouches;
    if (!start || !touch || event.timeStamp - start.at > WITHIN_MS) return;
    const [left, up] = [start.x - touch.clientX, Math.abs(start.y - touch.clientY)];
    if (left < DISTANCE_PX || up > left / 3 || (visualViewport?.scale ?? 1) > 1) return;
    if (!String(getSelection()) && !event.composedPath().some(takesSwipes)) run();
  };
  addEventListener("touchstart", begin, { passive: true });
  addEventListener("touchend", end, { passive: true });
}
