/** Any colour of a terminal as the nearest of the page's own, which suit both of its themes. Pure. */

/** Each with the hue at which it ends. */
const HUES = [
  [20, "red"],
  [65, "yellow"],
  [160, "green"],
  [195, "cyan"],
  [255, "blue"],
  [335, "magenta"],
  [360, "red"],
] as const;
const GREY_BELOW = 32;
const TEXT_ABOVE = 180;

/** `rgb` is "r, g, b". Undefined is the colour of ordinary text. */
export function nearest(rgb: string): string | undefined {
  const [r = 0, g = 0, b = 0] = rgb.split(",").map(Number);
  const [high, low] = [Math.max(r, g, b), Math.min(r, g, b)];
  if (high - low < GREY_BELOW) return low > TEXT_ABOVE ? undefined : "black";
  const hue = ((Math.atan2(Math.sqrt(3) * (g - b), 2 * r - g - b) * 180) / Math.PI + 360) % 360;
  return HUES.find(([end]) => hue < end)?.[1];
}
