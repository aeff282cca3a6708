import { expect, test } from "vitest";
import { distinctName } from "./distinctName.ts";

test("folders of one name get as many parents as tell them apart", () => {
  const paths = ["/a/web/app", "/b/web/app", "/a/api/app", "/app", "/a/snapp", "/"];
  expect(paths.map((path) => distinctName(path, paths))).toEqual([
    "a/web/app",
    "b/web/app",
    "api/app",
    "/app",
    "snapp",
    "/",
  ]);
});
