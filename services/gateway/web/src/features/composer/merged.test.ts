import fc from "fast-check";
import { expect, test } from "vitest";
import { merged } from "./merged.ts";

test.each([
  ["", "Theirs", "Ours", "Theirs\n\nOurs"],
  ["Fix it", "Please: Fix it", "Fix it now", "Please: Fix it now"],
  ["Fix it", "Fix it now", "Fix it now and test", "Fix it now and test"],
  ["Fix it", "", "Fix it now", "Fix it now"],
  ["Fix it", "Fix it", "", ""],
  ["Fix it. Test.", "Test.", "Fix it. Test. Ship.", "Test. Ship."],
  ["Drop the cache", "Drop the table", "Drop the database", "Drop the table\n\ndatabase"],
  ["Deploy it", "Deploy that", "Did it work?", "Deploy that\n\nDid it work?"],
  ["(😀)", "(😁)", "(😂)", "(😁\n\n😂)"],
])("from %j, %j and %j become %j", (base, theirs, ours, expected) => {
  expect(merged(theirs, ours, base)).toBe(expected);
});

const device = () => ({ base: "", text: "" });

test("two devices that type at once end with every letter, and each once", () => {
  const strokes = fc.array(fc.tuple(fc.boolean(), fc.boolean()), { maxLength: 80, size: "max" });
  const eachOnce = fc.property(strokes, (steps) => {
    const devices = [device(), device()] as const;
    let stored = "";
    const sync = (device: (typeof devices)[number]) => {
      stored = merged(stored, device.text, device.base);
      Object.assign(device, { base: stored, text: stored });
    };
    const letters = steps.map(([which, syncs], index) => {
      const device = devices[which ? 1 : 0];
      const letter = String.fromCodePoint(0x4e00 + index);
      device.text += letter;
      if (syncs) sync(device);
      return letter;
    });
    devices.forEach(sync);
    expect([...stored.replaceAll("\n", "")].sort()).toEqual(letters);
  });
  fc.assert(eachOnce, { seed: 1 });
});
