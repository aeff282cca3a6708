/** Which text names a place in a project. Pure. */

export interface Place {
  path: string;
  isFolder: boolean;
  line?: number;
}

const PLACE = /^(.*?)(?:(?::|#L)(\d+)(?:[-:–]L?\d+)?|#[^/]*)?$/s;
const NAMES = /^[\p{L}\p{N}_.@+~/[\]-]+$/u;
/** Without a slash or a line, `os.path` and `a.b` would pass for files too. */
const USUAL =
  /[^.]\.(?:py|[cm]?[jt]sx?|md|json|toml|ya?ml|txt|css|html|rs|go|java|[ch]|cpp|rb|sh|sql|png|jpe?g|svg)$/;

/** `from` is the folder that a relative path starts in. Undefined if it leads out of `cwd`. */
export function placeOf(text: string, cwd: string, from = ""): Place | undefined {
  const [, given = "", line] = PLACE.exec(text) ?? [];
  if (!given || /^(?:[a-z][\w+.-]*:|~|\/\/)/i.test(given)) return;
  const parts: string[] = [];
  for (const part of (given.startsWith("/") ? given : `${cwd}/${from}/${given}`).split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  const root = cwd.split("/").filter(Boolean);
  if (root.some((part, at) => part !== parts[at])) return;
  const path = parts.slice(root.length).join("/");
  return { path, isFolder: !path || given.endsWith("/"), line: line ? Number(line) : undefined };
}

/** Whether a word in backticks is meant as a path. */
export function looksLikePath(code: string): boolean {
  const [, path = "", line] = (code.length < 300 && PLACE.exec(code)) || [];
  if (!NAMES.test(path)) return false;
  const hasSuffix = /\.[a-z]\w{0,9}$/i.test(path);
  return USUAL.test(path) || /\w\/$/.test(path) || (hasSuffix && (!!line || path.includes("/")));
}
