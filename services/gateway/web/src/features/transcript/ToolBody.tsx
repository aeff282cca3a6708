/** What an open tool card shows: the call's input and its result, in the form that suits the tool. */

import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { imagesOf, type ToolCall, type ToolOutput, textOf } from "../../protocol/pi.ts";
import { CopyButton } from "../../ui/Button.tsx";
import { Images } from "../../ui/Images.tsx";
import { Code, languageOf } from "../../ui/markdown/Code.tsx";
import { Arguments, ScriptCalls } from "./Arguments.tsx";
import { DiffView } from "./DiffView.tsx";
import type { DiffLine } from "./diff.ts";
import { Output } from "./Output.tsx";
import { pathOf } from "./rows.ts";

const t = texts({ copy: ["Copy the command", "复制命令"] });

const COMMAND_FITS_CHARS = 60;
const MAX_CODE_CHARS = 60_000;

/** A command that is too long for the card's head. */
export function Command({ command }: { command: string }) {
  if (command.length <= COMMAND_FITS_CHARS && !command.includes("\n")) return null;
  return (
    <div class="tool-command">
      <Code code={plain(command)} language="bash" />
      <CopyButton text={command} label={t("copy")} />
    </div>
  );
}

const Source = ({ text, language }: { text: string; language: string }) =>
  text.length > MAX_CODE_CHARS ? (
    <Output text={text} />
  ) : (
    <Code code={plain(text).trimEnd()} language={language} />
  );

interface Props {
  call: ToolCall;
  output?: ToolOutput;
  failed: boolean;
  diff: DiffLine[];
}

export function ToolBody({ call, output, failed, diff }: Props) {
  const given = call.arguments ?? {};
  const text = textOf(output?.content);
  const images = imagesOf(output?.content);
  const language = languageOf(pathOf(call));
  const error = failed && <Output text={text} />;
  switch (call.name) {
    case "bash":
      return [
        <Command key="in" command={String(given.command ?? "")} />,
        <Output key="out" text={text} tail />,
      ];
    case "read":
      return images.length ? (
        <Images images={images} />
      ) : (
        error || (text && <Source text={text} language={language} />)
      );
    case "write":
      return (
        <>
          {error}
          <Source text={String(given.content ?? "")} language={language} />
        </>
      );
    case "edit":
      return (
        <>
          {error}
          <DiffView lines={diff} />
        </>
      );
    default:
      return (
        <>
          {call.name === "codemode" && typeof given.code === "string" ? (
            <>
              <Source text={given.code} language="javascript" />
              <ScriptCalls calls={output?.details?.calls} />
            </>
          ) : (
            <Arguments given={given} />
          )}
          <Output text={text} />
          <Images images={images} />
        </>
      );
  }
}
