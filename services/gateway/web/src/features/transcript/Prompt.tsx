import { FileText, GitFork, Pencil, Sparkles } from "lucide-preact";
import { useContext } from "preact/hooks";
import { settled } from "../../lib/firstScreen.ts";
import { dateTime, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { type Content, imagesOf, textOf } from "../../protocol/pi.ts";
import { readPrompt } from "../../session/message.ts";
import { useOpen, useView } from "../../session/view.ts";
import { Button, CopyButton, IconButton } from "../../ui/Button.tsx";
import { Images } from "../../ui/Images.tsx";
import { editFrom, fork } from "../branching/branching.ts";
import { ForkIntoWorktree } from "../worktrees/starting.tsx";
import { Fold } from "./Fold.tsx";
import { holds, SoughtWords } from "./hit.ts";
import { Output } from "./Output.tsx";

const t = texts({
  edit: ["Edit from here", "从这里编辑"],
  fork: ["Fork", "分叉"],
  more: ["Show more", "展开"],
  less: ["Show less", "收起"],
});

const LONG = { chars: 1200, lines: 14 };

interface Props {
  id: string;
  /** Missing while the message is on its way. */
  entryId?: string;
  content: Content;
  at: number;
}

export function Prompt({ id, entryId, content, at }: Props) {
  const { session } = useView();
  const [open, toggle] = useOpen(id);
  const words = useContext(SoughtWords);
  const source = textOf(content);
  const { typed, words: said, skill } = readPrompt(content);
  const enclosed = [
    ...(skill ? [skill] : []),
    ...typed.attachments.filter((item) => "text" in item),
  ];
  const text = plain(said).trim();
  const start = text.slice(0, LONG.chars).split("\n", LONG.lines).join("\n");
  return (
    <div class="prompt">
      <Images images={imagesOf(content)} />
      {enclosed.map((item, index) => (
        <Fold
          key={index}
          id={`${id}/${index}`}
          class="tool"
          openAtFirst={holds(item.text, words)}
          head={[
            item === skill ? <Sparkles /> : <FileText />,
            <code class="clip">{item.name}</code>,
          ]}
        >
          <div class="tool-body">
            <Output text={item.text} />
          </div>
        </Fold>
      ))}
      {text && (
        <div class="bubble">
          {open || start === text ? text : `${start}…`}
          {start !== text && (
            <Button kind="quiet" class="small" aria-expanded={open} onClick={toggle}>
              {t(open ? "less" : "more")}
            </Button>
          )}
        </div>
      )}
      <div class="row-actions">
        {entryId && (
          <>
            <time>{settled.value && dateTime(at)}</time>
            <CopyButton text={source} />
            <IconButton
              class="small"
              icon={Pencil}
              label={t("edit")}
              onClick={() => editFrom(session, entryId)}
            />
            <IconButton
              class="small"
              icon={GitFork}
              label={t("fork")}
              onClick={() => fork(session, entryId)}
            />
            <ForkIntoWorktree session={session} entryId={entryId} />
          </>
        )}
      </div>
    </div>
  );
}
