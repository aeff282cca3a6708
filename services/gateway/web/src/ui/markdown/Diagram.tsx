import mermaid from "mermaid";
import { randomId } from "../../lib/browser.ts";
import { texts } from "../../lib/i18n.ts";
import { dark } from "../appearance.ts";
import { CopyButton } from "../Button.tsx";
import { useLoad } from "../loading.tsx";
import { CodeBlock } from "./Code.tsx";

const t = texts({
  diagram: ["Diagram", "图表"],
  invalid: ["This diagram cannot be drawn: {reason}", "无法绘制此图表：{reason}"],
});

// Mermaid measures text in the page, where the security policy blocks its style sheet. The
// stage's own CSS therefore has the same font.
const FONT = { fontFamily: "Arial, sans-serif", fontSize: 16 };

async function draw(source: string, theme: "dark" | "neutral") {
  const strict = { securityLevel: "strict", htmlLabels: false } as const;
  mermaid.initialize({
    ...strict,
    ...FONT,
    theme,
    startOnLoad: false,
    suppressErrorRendering: true,
  });
  const stage = document.body.appendChild(document.createElement("div"));
  stage.className = "diagram-stage";
  try {
    const { svg } = await mermaid.render(`diagram${randomId()}`, source, stage);
    const width = Number(/viewBox="\S+ \S+ (\S+)/.exec(svg)?.[1]);
    return { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, width: width || undefined };
  } finally {
    stage.remove();
  }
}

/** Shown as an image, in which no script runs and from which nothing is fetched. */
export function Diagram({ source }: { source: string }) {
  const theme = dark.value ? "dark" : "neutral";
  const { value, error } = useLoad(() => draw(source, theme), [source, theme]);
  if (!value) {
    return (
      <>
        <CodeBlock code={source.trimEnd()} language="mermaid" />
        {error && <p class="muted">{t("invalid", { reason: error })}</p>}
      </>
    );
  }
  return (
    <figure class="diagram">
      <img {...value} alt={t("diagram")} />
      <CopyButton text={source} />
    </figure>
  );
}
