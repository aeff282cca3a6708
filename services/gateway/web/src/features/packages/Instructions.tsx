import "./packages.css";
import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { Instructions as Given } from "../../protocol/generated.ts";
import { shortPath } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { CopyButton, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { Dialog } from "../../ui/Dialog.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Segments } from "../../ui/Page.tsx";

const t = texts({
  title: ["System prompt and tools", "系统提示词与工具"],
  prompt: ["System prompt", "系统提示词"],
  tools: ["Tools", "工具"],
  off: ["Not offered now", "当前未提供"],
});

export function Instructions({ session }: { session: Session }) {
  const { value, error } = useLoad(() => session.ask<Given>({ type: "get_instructions" }), []);
  const [part, setPart] = useState<"prompt" | "tools">("prompt");
  const parts = ["prompt", "tools"] as const;
  const tools = value?.tools.toSorted((a, b) => Number(b.active) - Number(a.active));
  return (
    <Dialog title={t("title")} kind="wide">
      <div class="instructions">
        <div class="section-head">
          <Segments label={t("title")} options={parts} name={t} value={part} onChange={setPart} />
          {value && part === "prompt" && <CopyButton text={value.systemPrompt} />}
        </div>
        {error ? <Callout tone="error">{error}</Callout> : !value && <Spinner />}
        {part === "prompt" ? (
          <pre>{value?.systemPrompt}</pre>
        ) : (
          tools?.map(({ name, active, source, description, parameters }) => (
            <details key={name}>
              <summary>
                <code>{plain(name)}</code>
                {!active && <span class="tag">{t("off")}</span>}
              </summary>
              <p class="card-note">{plain(shortPath(source))}</p>
              <pre>{description}</pre>
              <pre class="muted">{JSON.stringify(parameters, null, 2)}</pre>
            </details>
          ))
        )}
      </div>
    </Dialog>
  );
}
