import "katex/dist/katex.min.css";
import katex from "katex";
import { useLayoutEffect, useRef } from "preact/hooks";

export function Formula({ tex, block }: { tex: string; block: boolean }) {
  const place = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    // `trust: false` turns off the commands that make links, images and HTML.
    const options = { throwOnError: false, trust: false, strict: false, maxSize: 50 };
    if (place.current) katex.render(tex, place.current, { ...options, displayMode: block });
  }, [tex, block]);
  return <span ref={place} class={block ? "formula" : undefined} />;
}
