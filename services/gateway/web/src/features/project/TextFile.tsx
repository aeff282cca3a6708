/** A text file: its lines, its Markdown drawn, or an editor for it. */

import { Code2, Pencil } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { bytes, folderOf, plain } from "../../lib/format.ts";
import { isRefusal, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { storedList } from "../../lib/stored.ts";
import type { FileContent } from "../../protocol/generated.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { askFirst } from "../../ui/Dialog.tsx";
import { Code, languageOf } from "../../ui/markdown/Code.tsx";
import { Markdown } from "../../ui/markdown/Markdown.tsx";
import { report } from "../../ui/toast.tsx";
import { ProjectLinks } from "./links.tsx";
import { positionOf } from "./reading.ts";

const t = texts({
  long: ["This is the start of a file of {size}.", "文件共 {size}，这里只显示开头。"],
  blank: ["This file is empty.", "此文件为空。"],
  source: ["Source", "源码"],
  edit: ["Edit", "编辑"],
  text: ["Text of {path}", "{path} 的内容"],
  save: ["Save", "保存"],
  discard: ["Discard", "放弃修改"],
  changed: ["The file has changed", "文件已被改动"],
  lost: [
    "Someone changed this file after you began. Saving replaces their version with yours.",
    "你开始编辑后，此文件被改动过。保存会用你的版本替换它。",
  ],
  overwrite: ["Overwrite", "覆盖"],
});

const MAX_LINES = 20_000;
const MAX_MARKDOWN_CHARS = 200_000;

/** What is typed stays in the browser until it is saved or discarded. */
const unsaved = storedList<{ key: string; content: string; version: string }>("unsavedFiles");

const keyOf = ({ project }: Session, path: string) =>
  JSON.stringify([project.site, project.cwd, path]);

export const isUnsaved = (session: Session, path: string) =>
  unsaved.value.some(({ key }) => key === keyOf(session, path));

function Lines({ content, path, line }: { content: string; path: string; line?: number }) {
  const lines = plain(content).replace(/\n$/, "").split("\n", MAX_LINES);
  const mark = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => mark.current?.scrollIntoView({ block: "center" }), [line]);
  return (
    <div class="file-text">
      {!!line && line <= lines.length && (
        <div class="line-mark" ref={mark} style={{ "--line-number": String(line) }} />
      )}
      <pre class="code line-numbers" aria-hidden="true">
        {lines.map((_, index) => index + 1).join("\n")}
      </pre>
      <Code code={lines.join("\n")} language={languageOf(path)} />
    </div>
  );
}

export function TextFile(props: { session: Session; file: FileContent; refresh(): void }) {
  const { session, refresh } = props;
  const { path, line } = positionOf(session).value;
  const [saved, setSaved] = useState<{ over: FileContent; file: FileContent }>();
  const file = saved?.over === props.file ? saved.file : props.file;
  const [asSource, setAsSource] = useState(!!line);
  useLayoutEffect(() => setAsSource(!!line), [line]);
  const content = file.content.replace(/\r\n?/g, "\n");
  const key = keyOf(session, path);
  const edited = unsaved.value.find((each) => each.key === key);
  const keep = (content?: string) => {
    const others = unsaved.value.filter((each) => each.key !== key);
    const version = edited?.version ?? file.version;
    unsaved.value = content === undefined ? others : [...others, { key, content, version }];
  };
  const editor = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => editor.current?.focus(), [!edited]);

  async function save(force = false) {
    const body = {
      ...session.project,
      path,
      content: edited?.content,
      version: edited?.version,
      force,
    };
    try {
      setSaved({ over: props.file, file: await send("PUT", "api/project/file", body) });
      keep();
    } catch (error) {
      if (!isRefusal(error, "conflict") || error.cause !== "changed_since") throw error;
      const run = () => save(true);
      askFirst({ title: t("changed"), text: t("lost"), label: t("overwrite"), danger: true, run });
    } finally {
      refresh();
    }
  }

  if (edited) {
    const saveByKey = (event: KeyboardEvent) => {
      if (event.key !== "s" || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      save().catch(report);
    };
    return (
      <div class="file-editor">
        <div class="file-actions">
          <Button class="small" onClick={() => keep()}>
            {t("discard")}
          </Button>
          <Button class="small" kind="primary" onClick={() => save()}>
            {t("save")}
          </Button>
        </div>
        <textarea
          ref={editor}
          aria-label={t("text", { path })}
          spellcheck={false}
          autocapitalize="off"
          wrap="off"
          value={edited.content}
          onInput={(event) => keep(event.currentTarget.value)}
          onKeyDown={saveByKey}
        />
      </div>
    );
  }
  const isMarkdown = /\.(md|markdown)$/i.test(path) && content.length <= MAX_MARKDOWN_CHARS;
  const isCut = file.truncated || content.split("\n", MAX_LINES + 2).length > MAX_LINES + 1;
  return (
    <>
      <div class="file-actions">
        {isMarkdown && (
          <Button
            kind="quiet"
            class="small"
            icon={Code2}
            aria-pressed={asSource}
            onClick={() => setAsSource(!asSource)}
          >
            {t("source")}
          </Button>
        )}
        {file.version && (
          <Button kind="quiet" class="small" icon={Pencil} onClick={() => keep(content)}>
            {t("edit")}
          </Button>
        )}
      </div>
      {isCut && <p class="panel-note">{t("long", { size: bytes(file.size) })}</p>}
      {!content ? (
        <p class="panel-note">{t("blank")}</p>
      ) : isMarkdown && !asSource ? (
        <div class="file-markdown">
          <ProjectLinks session={session} from={folderOf(path)}>
            <Markdown text={content} />
          </ProjectLinks>
        </div>
      ) : (
        <Lines {...{ content, path, line }} />
      )}
    </>
  );
}
