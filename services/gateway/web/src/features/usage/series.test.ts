import { expect, test } from "vitest";
import type { UsageRow } from "../../protocol/generated.ts";
import { ceiling, columns, costLabels } from "./series.ts";

const rows = [
  { day: "2024-02-28", model: "a", cost: 1 },
  { day: "2024-03-01", model: "a", cost: 2 },
  { day: "2024-03-01", model: "b", cost: 4 },
] as UsageRow[];

const drawn = (first: string) =>
  columns(rows, [first, "2024-03-01"], ["a"], "cost").map(({ period, parts }) => [period, parts]);

test("a day without usage has a column, and unnamed models share the last part", () => {
  expect(drawn("2024-02-28")).toEqual([
    ["2024-02-28", [1, 0]],
    ["2024-02-29", [0, 0]],
    ["2024-03-01", [2, 4]],
  ]);
});

test("a long span is drawn by month", () => {
  const months = drawn("2023-01-31");
  expect(months[0]).toEqual(["2023-01", [0, 0]]);
  expect(months.slice(-2)).toEqual([
    ["2024-02", [1, 0]],
    ["2024-03", [2, 4]],
  ]);
});

test.each([
  [0.093, "$0.10 $0.05 $0.00"],
  [0.027, "$0.030 $0.015 $0.000"],
  [0.0027, "$0.0030 $0.0015 $0.0000"],
  [2.5, "$3.00 $1.50 $0.00"],
  [110, "$120 $60 $0"],
])("a scale for %d dollars has exact labels with equally many decimals", (highest, labels) => {
  expect(costLabels(ceiling(highest)).join(" ")).toBe(labels);
});
