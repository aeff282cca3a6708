/** What the page was opened for is drawn first. On a phone, everything else would delay it. */

import { type ReadonlySignal, signal } from "@preact/signals";
import { pause } from "./browser.ts";

/** True once that is on screen, or has had its time. */
export const settled = signal(false);

/** Content that is this close is waited for, which saves drawing the page without it. */
const NEARLY_THERE_MS = 100;
/** Also for a hidden tab, which has no frames. */
const AT_MOST_MS = 1000;
/** To measure a list, draw it and scroll to its end. */
const FRAMES = 4;

async function painted(content: Promise<void>) {
  await content;
  for (let frame = 0; frame < FRAMES; frame++) await new Promise(requestAnimationFrame);
  await pause(0);
}

/** `isLoaded` tells when the content has arrived. Without it, there is none to put first. */
export async function drawFirst(draw: () => void, isLoaded: ReadonlySignal<boolean> | null) {
  const content = isLoaded && new Promise<void>((done) => isLoaded.subscribe((is) => is && done()));
  if (content) await Promise.race([content, pause(NEARLY_THERE_MS)]);
  else settled.value = true;
  draw();
  if (content) await Promise.race([painted(content), pause(AT_MOST_MS)]);
  settled.value = true;
}
