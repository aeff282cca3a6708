/** A user's message as data, and the one way in which it is written for pi and read back. */

import type { Image } from "../protocol/generated.ts";
import { type Content, imagesOf, textOf } from "../protocol/pi.ts";

export type Attachment = { name: string } & ({ image: Image } | { text: string });

export interface Message {
  text: string;
  attachments: Attachment[];
}

/** As a `prompt` command, the inbox and the outbox carry it. */
export interface Written {
  message: string;
  images: Image[];
}

const FILE_START = /(?:^|\n\n)<file name="[^"\n]*">\n/;
/** A file's text may hold `</file>` too, so a file ends only where another starts or all ends. */
const FILE = /<file name="([^"\n]*)">\n(.*?)\n<\/file>(?=\n\n<file name="[^"\n]*">\n|$)/gs;
/** Those of pi's command line come before the text. */
const LEADING_FILE = /<file name="([^"\n]*)">\n(.*?)\n<\/file>\n/gsy;
const SKILL = /^<skill name="([^"\n]*)" location="[^\n]*">\n(.*?)\n<\/skill>(?:\n\n|$)/s;
/** What pi tells the model about an image that it has scaled down. */
const RESIZED = /(?:\n+\[Image: original \d+x\d+, displayed at \d+x\d+\.[^\]\n]*\])+$/;

export const textOnly = (text: string): Message => ({ text, attachments: [] });

/** Files follow the text, wrapped as pi wraps those named on its command line. */
export function writeMessage({ text, attachments }: Message): Written {
  const files = attachments.flatMap((item) =>
    "text" in item
      ? `<file name="${item.name.replace(/["\n]/g, "_")}">\n${item.text.replace(/\n$/, "")}\n</file>`
      : [],
  );
  // For pi, only a space ends a skill's name.
  const words = files.length ? text.replace(/^\/skill:\S+(?=\n|$)/, "$& ") : text;
  return {
    message: [words, ...files].filter(Boolean).join("\n\n"),
    images: attachments.flatMap((item) => ("image" in item ? [item.image] : [])),
  };
}

const filesIn = (source: string, pattern: RegExp) =>
  [...source.matchAll(pattern)].map(([, name = "", text]) => ({ name, text: `${text}\n` }));

export function readMessage({ message, images }: Written): Message {
  const start = message.endsWith("\n</file>") ? message.search(FILE_START) : -1;
  const files = start < 0 ? [] : filesIn(message.slice(start), FILE);
  return {
    text: files.length ? message.slice(0, start).trimEnd() : message,
    attachments: [...images.map((image) => ({ name: "", image })), ...files],
  };
}

/** A saved prompt, in which pi has expanded a skill and noted what it did to images. */
export function readPrompt(content: Content) {
  const images = imagesOf(content);
  const source = images.length ? textOf(content).replace(RESIZED, "") : textOf(content);
  const [expansion = "", name, body = ""] = SKILL.exec(source) ?? [];
  const rest = readMessage({ message: source.slice(expansion.length), images });
  const text = rest.text.replace(LEADING_FILE, "");
  const attachments = [...filesIn(rest.text, LEADING_FILE), ...rest.attachments];
  const typed: Message = { text: name ? `/skill:${name} ${text}`.trimEnd() : text, attachments };
  return { typed, words: text, skill: name ? { name, text: body } : undefined };
}

/** What `!command` and `!!command` ask for. Any other text is no shell command. */
export function shellCommand(text: string) {
  const [, bangs, command] = /^(!!?)\s*([^!\s].*)$/s.exec(text.trim()) ?? [];
  return command ? { command, excludeFromContext: bangs === "!!" } : undefined;
}

export const isCommand = (text: string) => text.trimStart().startsWith("/") || !!shellCommand(text);

/** Null if one is a command: it would take the other as its arguments, or stop being one. */
export function joined(first: Message, second: Message): Message | null {
  const texts = [first.text, second.text].filter((text) => text.trim());
  if (texts.length > 1 && texts.some(isCommand)) return null;
  return { text: texts.join("\n\n"), attachments: [...first.attachments, ...second.attachments] };
}
