/** Tokens become elements directly, so a model's text never passes through an HTML parser. */

import { Image } from "lucide-preact";
import type { Token } from "markdown-it";
import { type ComponentChild, createContext, h } from "preact";
import { memo } from "preact/compat";
import { useContext, useMemo } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { lazy } from "../loading.tsx";
import { CodeBlock } from "./Code.tsx";
import { addressText, type Block, Growing } from "./parse.ts";

const t = texts({
  image: ["Image", "图片"],
  open: ["Open this image from {host}", "从 {host} 打开此图片"],
});

const Formula = lazy(async () => (await import("./Formula.tsx")).Formula);
const Diagram = lazy(async () => (await import("./Diagram.tsx")).Diagram);

const SAFE_LINK = /^(https?:\/\/|mailto:)/i;
const INLINE_IMAGE = /^data:image\/(png|jpeg|gif|webp);/i;
const OUTSIDE = { target: "_blank", rel: "noopener noreferrer" };
const TASK = /^\[([ xX])\] /;

const noLinks = () => undefined;

type Kind = "code" | "link" | "image";

/** Draws what may name a local file as a link to it. Undefined if it names none. */
export const LocalLinks =
  createContext<(kind: Kind, target: string, shown: ComponentChild) => ComponentChild>(noLinks);

function Local({ kind, target, shown }: { kind: Kind; target: string; shown: ComponentChild }) {
  const link = useContext(LocalLinks)(kind, kind === "code" ? target : addressText(target), shown);
  return link ?? (kind === "code" ? shown : <span title={target}>{shown}</span>);
}

function picture(token: Token) {
  const source = token.attrGet("src") ?? "";
  const alt = token.content || t("image");
  if (INLINE_IMAGE.test(source)) return <img src={source} alt={alt} />;
  const host = /^https?:\/\/([^/?#]+)/i.exec(source)?.[1];
  if (!host) return <Local kind="image" target={source} shown={alt} />;
  // Loading it would tell its host whatever the model put in the address.
  return (
    <a class="remote-image" href={source} title={t("open", { host })} {...OUTSIDE}>
      <Image />
      {alt}
      <span class="muted">{host}</span>
    </a>
  );
}

function leaf(token: Token, growing: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return elements(token.children ?? [], growing);
    case "code_inline":
      return <Local kind="code" target={token.content} shown={<code>{token.content}</code>} />;
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image":
      return picture(token);
    case "math_inline":
    case "math_block":
      return <Formula tex={token.content} block={token.type === "math_block"} />;
    case "fence":
    case "code_block": {
      const language = token.info.trim().split(/\s/)[0] ?? "";
      if (language === "math") return <Formula tex={token.content} block />;
      if (language === "mermaid" && !growing) return <Diagram source={token.content} />;
      const code = token.content.replace(/\n$/, "");
      return <CodeBlock code={code} language={language} growing={growing} />;
    }
    default:
      return token.content;
  }
}

function listItem(children: ComponentChild[]) {
  const [first, ...rest] = children.flat(2);
  const task = typeof first === "string" && TASK.exec(first);
  if (!task) return <li>{children}</li>;
  const text = first.slice(task[0].length);
  return (
    <li class="task">
      <input type="checkbox" checked={task[1] !== " "} disabled aria-label={text || task[0]} />
      {text}
      {rest}
    </li>
  );
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  switch (token.tag) {
    case "a": {
      const href = token.attrGet("href") ?? "";
      const shown = <LocalLinks.Provider value={noLinks}>{children}</LocalLinks.Provider>;
      if (!SAFE_LINK.test(href)) return <Local kind="link" target={href} shown={shown} />;
      return h("a", { href, ...OUTSIDE }, shown);
    }
    case "li":
      return listItem(children);
    case "ol":
      return <ol start={Number(token.attrGet("start") ?? 1)}>{children}</ol>;
    case "table":
      return h("div", { class: "table", tabIndex: 0 }, <table>{children}</table>);
    default:
      return h(token.tag, { class: token.attrGet("style")?.split(":")[1] }, children);
  }
}

function elements(tokens: Token[], growing: boolean): ComponentChild[] {
  const root: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if (at > 0 && token.nesting > 0 && (token.tag === "li" || token.tag === "tr")) {
      const start = at++;
      while ((tokens[at]?.level ?? 0) > token.level) at++;
      const last = tokens[at + 1]?.type !== token.type;
      const item = <BlockView block={tokens.slice(start, at + 1)} growing={growing && last} />;
      (open.at(-1)?.children ?? root).push(item);
    } else if (token.nesting > 0) open.push({ token, children: [] });
    else {
      const closed = token.nesting < 0 ? open.pop() : undefined;
      const child = closed ? container(closed.token, closed.children) : leaf(token, growing);
      if (child !== "") (open.at(-1)?.children ?? root).push(child);
    }
  }
  return root;
}

const looksAlike = (a: Token, b: Token | undefined) =>
  a.tag === b?.tag &&
  a.type === b.type &&
  a.children === b.children &&
  a.content === b.content &&
  a.hidden === b.hidden &&
  a.info === b.info &&
  a.attrs?.join() === b.attrs?.join();

/** A block, a list's item or a table's row. Only those that changed are drawn again. */
const BlockView = memo(
  ({ block, growing }: { block: Block; growing: boolean }) => <>{elements(block, growing)}</>,
  (old, { block, growing }) =>
    old.growing === growing &&
    (old.block === block ||
      (old.block.length === block.length &&
        old.block.every((token, at) => looksAlike(token, block[at])))),
);

export const Markdown = memo(({ text, growing = false }: { text: string; growing?: boolean }) => {
  const parser = useMemo(() => new Growing(), []);
  const blocks = parser.parse(plain(text));
  return (
    <div class="markdown">
      {blocks.map((block, index) => (
        <BlockView key={index} block={block} growing={growing && index === blocks.length - 1} />
      ))}
    </div>
  );
});
