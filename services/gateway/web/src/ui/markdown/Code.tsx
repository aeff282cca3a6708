import { h } from "preact";
import { useMemo } from "preact/hooks";
import { settled } from "../../lib/firstScreen.ts";
import { baseName } from "../../lib/format.ts";
import { CopyButton } from "../Button.tsx";
import { onDemand } from "../loading.tsx";

export const highlighter = onDemand(() => import("./highlight.ts"));

/** Highlighting takes about a millisecond a kilobyte, and growing code repeats it each frame. */
const MAX_HIGHLIGHTED = { finished: 30_000, growing: 4000 };

export const languageOf = (path: string) => baseName(path).split(".").at(-1)?.toLowerCase() ?? "";

interface Props {
  code: string;
  language: string;
  growing?: boolean;
}

export function Code({ code, language, growing }: Props) {
  const wanted = language && code.length <= MAX_HIGHLIGHTED[growing ? "growing" : "finished"];
  const loaded = wanted && settled.value ? highlighter() : undefined;
  const html = useMemo(() => loaded?.highlight(code, language), [loaded, code, language]);
  const content = html
    ? { key: "html", dangerouslySetInnerHTML: { __html: html } }
    : { children: code };
  // Focusable, so that a keyboard can scroll it.
  return h("pre", { class: "code", tabIndex: 0 }, <code {...content} />);
}

export function CodeBlock(props: Props) {
  return (
    <div class="code-block">
      <div class="code-head">
        <span class="clip grow">{props.language}</span>
        <CopyButton text={props.code} />
      </div>
      <Code {...props} />
    </div>
  );
}
