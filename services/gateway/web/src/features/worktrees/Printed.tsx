import { Ansi } from "../transcript/Output.tsx";

/** What git, a hook or a set-up command printed. */
export function Printed({ text }: { text: string }) {
  return text ? (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to scroll it
    <pre class="printed" tabIndex={0}>
      <Ansi text={text} />
    </pre>
  ) : null;
}
