import { expect, test } from "vitest";
import {
  joined,
  readMessage,
  readPrompt,
  shellCommand,
  textOnly,
  writeMessage,
} from "./message.ts";

const image = { type: "image", mimeType: "image/png", data: "AAAA" } as const;
const attachments = [
  { name: "", image },
  { name: "a.xml", text: 'say "$1"\n</file>\n\n\n' },
  { name: "笔记.txt", text: "你好\n" },
];

test.each(["", "Two\n\nparagraphs", "/skill:git", "/review a.py", "<file>"])(
  "%j is read back with its attachments",
  (text) => expect(readMessage(writeMessage({ text, attachments }))).toEqual({ text, attachments }),
);

test("markup in the middle of a text stays text", () => {
  const message = 'Why does\n\n<file name="a">\nb\n</file>\n\nfail?';
  expect(readMessage({ message, images: [] })).toEqual(textOnly(message));
});

test("a saved prompt is read as it was typed", () => {
  const { message } = writeMessage({ text: "now", attachments });
  const note = "[Image: original 4000x10, displayed at 2000x5. Multiply by 2.]";
  const text = `<skill name="git" location="/a">\nRules\n</skill>\n\n${message}\n\n${note}`;
  const { typed } = readPrompt([{ type: "text", text }, image]);
  expect(typed).toEqual({ text: "/skill:git now", attachments });
});

test("files of pi's command line are attachments too", () => {
  const { typed } = readPrompt('<file name="/a">\nb\n</file>\nExplain');
  expect(typed).toEqual({ text: "Explain", attachments: [{ name: "/a", text: "b\n" }] });
});

test("a command is joined to no other text", () => {
  const join = (a: string, b: string) => joined(textOnly(a), textOnly(b))?.text;
  expect([join("a", "b"), join("/x", " "), join("!!! a", "b")]).toEqual([
    "a\n\nb",
    "/x",
    "!!! a\n\nb",
  ]);
  for (const command of ["/x", "!ls"])
    expect(join(command, "a") ?? join("a", command)).toBeUndefined();
});

test("one or two marks make a shell command, and three do not", () => {
  const hidden = ["!a", " !! a", "!!! a", "!!"].map(
    (text) => shellCommand(text)?.excludeFromContext,
  );
  expect(hidden).toEqual([false, true, undefined, undefined]);
});
