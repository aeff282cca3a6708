import { expect, test, vi } from "vitest";
import { language } from "./i18n.ts";
import { sentenceOf } from "./refusals.ts";

vi.mock("./i18n.ts", () => ({ language: { value: "en" } }));

const taken = { code: "conflict", cause: "name_taken", about: "a$&b", error: "Taken." } as const;

test("English is the server's own sentence", () => {
  language.value = "en";
  expect(sentenceOf(taken)).toBe("Taken.");
  expect(sentenceOf({ code: "forbidden", message: "No." })).toBe("No.");
});

test("Chinese comes from the cause, or else from the code", () => {
  language.value = "zh";
  expect(sentenceOf(taken)).toBe("名称 a$&b 已被使用，请换一个。");
  expect(sentenceOf({ code: "unavailable", error: "No runner." })).not.toMatch(/runner/);
  expect(sentenceOf({ error: "pi's own words" })).toBe("操作未能完成（pi's own words）");
});
