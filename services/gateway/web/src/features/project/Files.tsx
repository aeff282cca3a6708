import "./project.css";
import { File, FileQuestionMark, Folder, FolderOpen, RefreshCw } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { composing } from "../../lib/browser.ts";
import { baseName, bytes, folderOf, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { FileContent, FileMatches, FolderListing } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { CopyButton, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { Nothing } from "../../ui/Page.tsx";
import { positionOf, useProject, useRevision } from "./reading.ts";
import { isUnsaved, TextFile } from "./TextFile.tsx";

const t = texts({
  path: ["Path", "路径"],
  find: ["Find a file", "查找文件"],
  refresh: ["Refresh", "刷新"],
  copy: ["Copy the path", "复制路径"],
  empty: ["This folder is empty.", "此文件夹为空。"],
  noMatch: ["No file matches.", "没有匹配的文件。"],
  binary: ["A binary file of {size}.", "二进制文件，{size}。"],
  many: ["The folder has more than is listed.", "此文件夹还有未列出的内容。"],
});

interface Props {
  session: Session;
  path: string;
  revision: number;
}

/** A folder's path ends in a slash. */
function Paths({ session, paths, whole }: { session: Session; paths: string[]; whole?: boolean }) {
  return (
    <ul class="paths">
      {paths.map((path) => {
        const isFolder = path.endsWith("/");
        const go = () => {
          positionOf(session).value = { path: path.replace(/\/$/, ""), isFolder };
        };
        return (
          <li key={path}>
            <button type="button" onClick={go}>
              {isFolder ? <Folder class="accent" /> : <File class="muted" />}
              <span class="clip">
                {plain(baseName(path))}{" "}
                {whole && <span class="muted">{plain(folderOf(path))}</span>}
              </span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}

function Listing({ session, path, revision }: Props) {
  const { value, error } = useProject<FolderListing>(session, "folder", { path }, revision);
  if (!value) return error ? <Callout tone="error">{error}</Callout> : null;
  if (!value.entries.length) return <Nothing icon={FolderOpen}>{t("empty")}</Nothing>;
  const paths = value.entries.map(
    ({ name, isFolder }) => `${path && `${path}/`}${name}${isFolder ? "/" : ""}`,
  );
  return (
    <>
      <Paths session={session} paths={paths} />
      {value.truncated && <p class="panel-note">{t("many")}</p>}
    </>
  );
}

function Matches({ session, q, revision }: Omit<Props, "path"> & { q: string }) {
  const { value, error, pending } = useProject<FileMatches>(session, "find", { q }, revision);
  if (!value) return error ? <Callout tone="error">{error}</Callout> : null;
  if (!value.paths.length) return <p class="panel-note">{t("noMatch")}</p>;
  return (
    <div aria-busy={pending}>
      <Paths session={session} paths={value.paths} whole />
    </div>
  );
}

/** For the editor of a file that has gone, so that what was typed can still be reached. */
const GONE = { content: "", version: "" } as FileContent;

function Content({ session, path, revision, refresh }: Props & { refresh(): void }) {
  const { value, error } = useProject<FileContent>(session, "file", { path }, revision);
  const [broken, setBroken] = useState("");
  // An answer may name a file by only the end of its path.
  if (error)
    return [
      <Callout key="why" tone="error">
        {error}
      </Callout>,
      isUnsaved(session, path) ? (
        <TextFile key="typed" session={session} file={GONE} refresh={refresh} />
      ) : (
        <Matches key="alike" session={session} q={baseName(path)} revision={revision} />
      ),
    ];
  if (!value) return null;
  const size = bytes(value.size);
  if (value.kind === "image" && value.content !== broken) {
    const onError = () => setBroken(value.content);
    return <img class="file-image" src={value.content} alt={path} onError={onError} />;
  }
  if (value.kind !== "text") {
    return <Nothing icon={FileQuestionMark}>{t("binary", { size })}</Nothing>;
  }
  return <TextFile session={session} file={value} refresh={refresh} />;
}

export function FilesPanel({ session }: { session: Session }) {
  const [revision, refresh] = useRevision(session);
  const position = positionOf(session);
  const { path, isFolder } = position.value;
  const [query, setQuery] = useState("");
  const crumbs = useRef<HTMLElement>(null);
  const first = useRef(position.value);
  useLayoutEffect(() => {
    setQuery("");
    crumbs.current?.scrollTo({ left: crumbs.current.scrollWidth });
    // The button that led here is gone, and the keyboard needs a place to go on from.
    if (position.value !== first.current) crumbs.current?.focus();
  }, [position.value]);

  const shown = useRef<HTMLDivElement>(null);
  const toResults = (event: KeyboardEvent) => {
    if (!["Enter", "ArrowDown"].includes(event.key) || composing(event)) return;
    event.preventDefault();
    shown.current?.querySelector<HTMLElement>("button:not([aria-busy=true] *)")?.focus();
  };

  const names = [baseName(session.project.cwd), ...path.split("/").filter(Boolean)];
  const Shown = isFolder ? Listing : Content;
  return (
    <>
      <div class="panel-bar">
        <nav class="crumbs grow" aria-label={t("path")} ref={crumbs} tabIndex={-1}>
          {names.map((name, depth) => {
            const isLast = depth === names.length - 1;
            const go = () => {
              const to = names.slice(1, depth + 1).join("/");
              position.value = { path: to, isFolder: isFolder || !isLast };
            };
            return (
              <button key={depth} type="button" aria-current={isLast || undefined} onClick={go}>
                {plain(name)}
              </button>
            );
          })}
        </nav>
        {path && <CopyButton text={path} label={t("copy")} />}
        <IconButton class="small" icon={RefreshCw} label={t("refresh")} onClick={refresh} />
      </div>
      {isFolder && (
        <div class="panel-find">
          <input
            type="search"
            aria-label={t("find")}
            placeholder={t("find")}
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
            onKeyDown={toResults}
          />
        </div>
      )}
      <div class="panel-scroll" key={path} ref={shown}>
        {query ? (
          <Matches session={session} q={query} revision={revision} />
        ) : (
          <Shown {...{ session, path, revision, refresh }} />
        )}
      </div>
    </>
  );
}
