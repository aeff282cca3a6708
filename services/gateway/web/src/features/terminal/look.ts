import type { ITheme } from "@xterm/xterm";

const NAMES = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const LIGHT = ["#1d1e1c", "#b92d23", "#17702f", "#8a5700", "#1a58b8", "#7a3ab8", "#0b7064", "#ccc"];
const DARK = ["#3a3d41", "#ff948a", "#74d08c", "#e9b949", "#86b7ff", "#cfa6f7", "#55cbb8", "#ddd"];

export function themeOf(dark: boolean): ITheme {
  const { color, backgroundColor } = getComputedStyle(document.body);
  const named = NAMES.flatMap((name, index) => {
    const value = (dark ? DARK : LIGHT)[index];
    return [name, `bright${name[0]?.toUpperCase()}${name.slice(1)}`].map((each) => [each, value]);
  });
  return {
    ...Object.fromEntries(named),
    brightBlack: dark ? "#a0a4a6" : "#62645f",
    brightWhite: "#fff",
    foreground: color,
    background: backgroundColor,
    cursor: color,
    cursorAccent: backgroundColor,
    selectionBackground: dark ? "#55cbb850" : "#0b706438",
  };
}

/**
 * xterm.js writes its rules into `<style>` elements, which the page's security policy forbids.
 * Those that `draw` makes become constructed style sheets instead, until `closed`.
 */
export function withoutStyleElements(draw: () => void, closed: AbortSignal) {
  const create = document.createElement.bind(document);
  const createElement = (name: string) => {
    if (name !== "style") return create(name);
    const sheet = new CSSStyleSheet();
    document.adoptedStyleSheets.push(sheet);
    closed.addEventListener("abort", () => {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
    });
    const set = (rules: string) => sheet.replaceSync(rules);
    return Object.defineProperty(create("template"), "textContent", { set });
  };
  Object.assign(document, { createElement });
  try {
    draw();
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}
