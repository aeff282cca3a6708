/** The shortest end of `path` that none of the `others` has, such as `client/app`. */
export function distinctName(path: string, others: string[]): string {
  const parts = path.split("/").filter(Boolean);
  const ends = parts.map((_, index) => parts.slice(-1 - index).join("/"));
  const isShared = (end: string) =>
    others.some((other) => other !== path && other.endsWith(`/${end}`));
  return ends.find((end) => !isShared(end)) ?? path;
}
