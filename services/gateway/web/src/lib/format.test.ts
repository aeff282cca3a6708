import { expect, test } from "vitest";

test("counts read as the browser's compact notation", async () => {
  Object.assign(globalThis, {
    location: { pathname: "/" },
    localStorage: { getItem: () => null, removeItem() {} },
  });
  const { count } = await import("./format.ts");
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
  const numbers = [0, 2.5, 999, 1000, 1234, 200_000, 999_949, 999_990, 1_500_000, 7e9, 2e12];
  expect(numbers.map(count)).toEqual(numbers.map((n) => compact.format(n)));
});
