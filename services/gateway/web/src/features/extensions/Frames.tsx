/** What extensions show around the composer: panels, widgets, a footer and status lines. */

import { useComputed } from "@preact/signals";
import { Keyboard as KeyboardIcon, X } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { unreachable } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Session } from "../../session/session.ts";
import type { State } from "../../session/state.ts";
import { IconButton } from "../../ui/Button.tsx";
import { report } from "../../ui/toast.tsx";
import { Lines, useColumns } from "../transcript/Drawn.tsx";
import { Ansi } from "../transcript/Output.tsx";
import { Keyboard } from "./Keyboard.tsx";

const t = texts({
  panel: ["Extension's panel", "扩展面板"],
  close: ["Close the panel", "关闭面板"],
  keys: ["Send keys to the extension", "向扩展发送按键"],
});

const LINE_PX = 16;
/** Of the page's height, as `.extension-panel` may take it. */
const PANEL_SHARE = 0.55;

interface Props {
  session: Session;
}

const standsForPanel = ({ frames }: State, { title }: { title: string }) =>
  !!frames.get("panel")?.questions?.includes(title);

/** The first open dialog that is not just a panel's. */
export const firstQuestion = (state: State) =>
  [...state.dialogs.values()].find((dialog) => !standsForPanel(state, dialog));

/** The open panel, and all else that is above the composer. It tells pi this device's size. */
export function AboveComposer({ session }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const columns = useColumns(box);
  const frames = useComputed(() => session.state.value.frames).value;
  const isAsked = useComputed(() => !!firstQuestion(session.state.value)).value;
  const [typing, setTyping] = useState(false);
  const panel = frames.get("panel");
  const takesKeys = !panel && [...frames.values()].some((f) => f.takesKeys && f.lines.length);
  const live = session.connection.value === "live";

  const tell = (keys: string[]) => {
    const rows = Math.min(Math.max(Math.floor((innerHeight * PANEL_SHARE) / LINE_PX), 10), 500);
    return session.tell({ type: "extension_keys", keys, columns, rows });
  };
  const send = (keys: string[]) => tell(keys) || report(unreachable());
  useEffect(() => {
    if (!frames.size || !columns || !live) return;
    const fit = () => document.hidden || tell([]);
    fit();
    addEventListener("focus", fit);
    return () => removeEventListener("focus", fit);
  }, [frames.size, columns, live]);

  function close() {
    const state = session.state.value;
    const id = [...state.dialogs.values()].findLast((each) => standsForPanel(state, each))?.id;
    if (id) session.tell({ type: "extension_ui_response", id, cancelled: true });
    else send(["\x1b"]);
  }
  return (
    <div ref={box} class="extension-parts">
      {panel ? (
        !isAsked && (
          <section
            class="extension-panel"
            style={{ "--fit": columns / panel.columns }}
            aria-label={t("panel")}
          >
            <Lines lines={panel.lines} />
            <IconButton class="small" icon={X} label={t("close")} onClick={close} />
            <Keyboard send={send} />
          </section>
        )
      ) : (
        <Widgets session={session} below={false} />
      )}
      {takesKeys && (
        <IconButton
          class="small"
          icon={KeyboardIcon}
          label={t("keys")}
          aria-pressed={typing}
          onClick={() => setTyping(!typing)}
        />
      )}
      {takesKeys && typing && <Keyboard send={send} />}
    </div>
  );
}

function Widgets({ session, below }: Props & { below: boolean }) {
  const widgets = useComputed(() => session.state.value.widgets).value;
  const frames = useComputed(() => session.state.value.frames).value;
  const place = below ? "below" : "above";
  return (
    <>
      {[...widgets].sort().map(
        ([key, widget]) =>
          widget.below === below && (
            <pre key={key} class="widget">
              <Ansi text={widget.lines.join("\n")} />
            </pre>
          ),
      )}
      {[...frames]
        .sort()
        .filter(([, frame]) => frame.place === place && frame.lines.length)
        .map(([name, { lines }]) => (
          <Lines key={name} lines={lines} />
        ))}
    </>
  );
}

/** As in the terminal, an extension's footer takes the place of the status lines. */
export function BelowComposer({ session }: Props) {
  const statuses = useComputed(() => session.state.value.statuses).value;
  const footer = useComputed(() => session.state.value.frames.get("footer")).value;
  return (
    <>
      <Widgets session={session} below />
      {footer ? (
        <Lines lines={footer.lines} />
      ) : (
        statuses.size > 0 && (
          <div class="statuses">
            {[...statuses].sort().map(([key, text]) => (
              <span key={key}>
                <Ansi text={text} />
              </span>
            ))}
          </div>
        )
      )}
    </>
  );
}
