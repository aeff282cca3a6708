import fc from "fast-check";
import { expect, test } from "vitest";
import { type Block, Growing } from "./parse.ts";

const PIECES = [
  ...["word ", "\n", "\n\n", "\r\n", "# ", "- ", "1. ", "  ", "    ", "> ", "```", "~~~", "**"],
  ...["| a | b |\n", "|---|---|\n", "---\n", "===\n", "[x]", "[x]: https://example.com\n", "`"],
  ...["$", "$$\n", "\\[\n", "\\]\n"],
];

const shape = (blocks: Block[]) =>
  blocks.map((block) =>
    block.map(({ type, content, hidden, children }) => [
      type,
      content,
      hidden,
      children?.map((child) => child.type),
    ]),
  );

test("a text that arrives in pieces is parsed as it would be whole", () => {
  const pieces = fc.array(fc.constantFrom(...PIECES), { maxLength: 60, size: "max" });
  const sameAtEveryStep = fc.property(pieces, (parts) => {
    const growing = new Growing();
    let text = "";
    for (const part of parts) {
      text += part;
      expect(shape(growing.parse(text))).toEqual(shape(new Growing().parse(text)));
    }
  });
  fc.assert(sameAtEveryStep, { seed: 1, numRuns: 400 });
}, 60_000);

test("earlier blocks are not parsed again", () => {
  const growing = new Growing();
  const [first] = growing.parse("one\n\ntwo\n\nthree\n\nfour");
  expect(growing.parse("one\n\ntwo\n\nthree\n\nfour and more")[0]).toBe(first);
});

test("the finished items of a growing list keep their inline tokens", () => {
  const growing = new Growing();
  const firstItem = (text: string) => growing.parse(text)[0]?.[3]?.children;
  const before = firstItem("- *one*\n- two");
  expect(before?.map(({ type }) => type)).toContain("em_open");
  expect(firstItem("- *one*\n- two\n- three")).toBe(before);
});

test("a file's name is no link, and bold text may end in Chinese punctuation", () => {
  const types = (text: string) =>
    new Growing().parse(text)[0]?.[1]?.children?.map(({ type }) => type);
  expect(types("see setup.py")).toEqual(["text"]);
  expect(types("**注意：**这里")).toContain("strong_open");
});

test("an address ends at Chinese punctuation", () => {
  const [block] = new Growing().parse("见https://example.com/甲。然后");
  const link = block?.[1]?.children?.find(({ type }) => type === "link_open");
  expect(decodeURI(String(link?.attrGet("href")))).toBe("https://example.com/甲");
});

function formulas(text: string) {
  const tokens = new Growing().parse(text).flat();
  const all = tokens.flatMap((token) => token.children ?? [token]);
  return all.filter(({ type }) => type.startsWith("math")).map(({ content }) => content.trim());
}

test.each([
  "PATH=$PATH:$HOME/bin",
  "一个是5$，另一个是10$",
  "价格$5或者6$。",
  "$$ is the shell's process id\n\nMore text",
  "$$ is the id, so run echo $$",
  "$5 and $10, or $5-$10, or $5 to 10$, or US$5 and CA$",
  'run "$1" "$@" and $(pwd)/$(date) with $A$B and $?/$#',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a shell's
  "${HOME}/${USER}",
  "it costs $5, see `a$`",
])("the dollars of %j stay text", (text) => {
  expect(formulas(text)).toEqual([]);
});

test.each([
  ["$x^2$", ["x^2"]],
  ["设$x$为 the $n$th, with $5 and $a + b = 3$.", ["x", "n", "a + b = 3"]],
  ["$\\text{价格} = \\$5$ and $$ y $$ too", ["\\text{价格} = \\$5", "y"]],
  ["$$x$$", ["x"]],
  ["So\n$$\na\n\nb\n$$\nholds", ["a\n\nb"]],
  ["- item\n  $$a\n  b$$", ["a\nb"]],
  ["$$ is a process id\n\n$$\nx\n$$", ["x"]],
  ["\\(a\\)\n\n\\[b\\]", ["a", "b"]],
])("%j has formulas", (text, found) => {
  expect(formulas(text)).toEqual(found);
});
