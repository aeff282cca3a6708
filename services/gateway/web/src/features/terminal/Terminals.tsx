import "./terminal.css";
import { MessageSquareQuote, Plus, SquareTerminal, TextSelect, X } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { touch } from "../../lib/browser.ts";
import { plain } from "../../lib/format.ts";
import { gathered } from "../../lib/gathered.ts";
import { address, get, post, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { stored } from "../../lib/stored.ts";
import type { Terminal, Terminals } from "../../protocol/generated.ts";
import { useNotices } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { Button, IconButton, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { askFirst } from "../../ui/Dialog.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Nothing } from "../../ui/Page.tsx";
import { uncoverConversation } from "../../ui/panel.ts";
import { report } from "../../ui/toast.tsx";
import { draftOf } from "../composer/drafts.ts";
import { arrowKey, arrows } from "./keys.ts";
import { Screen } from "./screen.ts";

const t = texts({
  tabs: ["Terminals", "终端"],
  new: ["New terminal", "新建终端"],
  none: ["No terminal is open in this folder.", "此文件夹中没有打开的终端。"],
  close: ["Close {name}", "关闭 {name}"],
  busy: ["{name} is still running, and ends with it.", "{name} 仍在运行，将随之结束。"],
  confirm: ["Close it", "关闭"],
  quote: ["Send to the composer", "发送到输入框"],
  select: ["Select text", "选择文字"],
  keys: ["Keys", "按键"],
  away: ["Connecting", "正在连接"],
});

const NAMES_EVERY_MS = 1000;

const chosen = stored("terminal", "");

/** A press must leave the focus, and with it a phone's keyboard, where it is. */
const keepFocus = (event: Event) => event.preventDefault();

function KeyRow({ screen }: { screen: Screen }) {
  const { xterm, ctrl } = screen;
  const key = (label: string, keys: () => string) => (
    <button key={label} type="button" onClick={() => xterm.input(keys())}>
      {label}
    </button>
  );
  const toggleCtrl = () => {
    ctrl.value = !ctrl.value;
    xterm.focus();
  };
  return (
    <div class="terminal-keys" role="toolbar" aria-label={t("keys")} onMouseDown={keepFocus}>
      {key("Esc", () => "\x1b")}
      <button type="button" aria-pressed={ctrl.value} onClick={toggleCtrl}>
        Ctrl
      </button>
      {key("Tab", () => "\t")}
      {arrows.map((arrow) =>
        key(arrow, () => arrowKey(arrow, xterm.modes.applicationCursorKeysMode)),
      )}
      {key("^C", () => "\x03")}
    </div>
  );
}

/** A finger cannot select in xterm.js, so on a phone this is laid over it. */
function Selectable({ text, onSelect }: { text: string; onSelect(text: string): void }) {
  const element = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    element.current?.scrollTo(0, element.current.scrollHeight);
    const follow = () => onSelect(String(getSelection()));
    document.addEventListener("selectionchange", follow);
    return () => document.removeEventListener("selectionchange", follow);
  }, []);
  return (
    <pre class="terminal-text" ref={element}>
      {text}
    </pre>
  );
}

function quote(session: Session, text: string) {
  const draft = draftOf(session);
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  const block = `${fence}\n${text.trimEnd()}\n${fence}\n`;
  draft.write([draft.text.value.trimEnd(), block].filter(Boolean).join("\n\n"));
  uncoverConversation();
  draft.focus.value++;
}

function useScreen(id: string | undefined, site: string | undefined, onChange: () => void) {
  const host = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  // xterm.js measures a character once.
  const font = useLoad(() => document.fonts.load('13px "JetBrains Mono Variable"'), []);
  useLayoutEffect(() => {
    if (!id || !host.current || font.pending) return;
    const shown = new Screen(host.current, { id, site }, onChange);
    setScreen(shown);
    shown.xterm.focus();
    return () => {
      setScreen(undefined);
      shown.close();
    };
  }, [id, font.pending]);
  return { host, screen };
}

function InFolder({ session }: { session: Session }) {
  const { project } = session;
  const { site } = project;
  const [changes, setChanges] = useState(0);
  const [frozen, setFrozen] = useState<{ text: string; selected: string }>();
  const list = async () => (await get<Terminals>("api/terminals", project)).terminals;
  const { value, error } = useLoad(list, [changes, useNotices("terminals_changed"), chosen.value]);
  const known = useRef<Terminal[]>(undefined);
  const isFirstList = !known.current;
  known.current = value ?? known.current;
  const terminals = known.current ?? [];
  const shown = terminals.find(({ id }) => id === chosen.value) ?? terminals.at(-1);

  const [listIn] = useState(() => gathered(() => setChanges((n) => n + 1)));
  const { host, screen } = useScreen(shown?.id, site, () => listIn(NAMES_EVERY_MS));
  const add = async () => {
    const size = screen && { columns: screen.xterm.cols, rows: screen.xterm.rows };
    chosen.value = (await post<Terminal>("api/terminals", { ...project, ...size })).id;
  };
  useEffect(() => {
    if (isFirstList && value?.length === 0) add().catch(report);
  }, [value]);
  useEffect(() => setFrozen(undefined), [shown?.id]);

  const close = async (id: string) => {
    const run = () => send("DELETE", address("api/terminals", { id, site }));
    const now = (await list()).find((each) => each.id === id);
    if (!now?.busy) return now && run();
    const name = { name: plain(now.program) };
    const title = t("close", name);
    return askFirst({ title, text: t("busy", name), label: t("confirm"), danger: true, run });
  };
  const choose = (id: string) => {
    chosen.value = id;
    screen?.xterm.focus();
  };
  return (
    <>
      <div class="terminal-bar">
        <ul class="terminal-tabs grow" aria-label={t("tabs")}>
          {terminals.map(({ id, program }) => (
            <li key={id}>
              <button type="button" aria-current={id === shown?.id} onClick={() => choose(id)}>
                {plain(program ?? "")}
              </button>
              <IconButton
                class="small"
                icon={X}
                label={t("close", { name: plain(program ?? "") })}
                onClick={() => close(id)}
              />
            </li>
          ))}
        </ul>
        {screen && touch.value && (
          <IconButton
            icon={TextSelect}
            label={t("select")}
            aria-pressed={!!frozen}
            onClick={() => setFrozen(frozen ? undefined : { text: screen.text, selected: "" })}
          />
        )}
        <IconButton icon={Plus} label={t("new")} onClick={add} />
      </div>
      {error && !shown && <Callout tone="error">{error}</Callout>}
      {value && !shown && !isFirstList && <Nothing icon={SquareTerminal}>{t("none")}</Nothing>}
      <div class="terminal-frame">
        <div class="terminal-screen" ref={host} />
        {frozen && (
          <Selectable
            text={frozen.text}
            onSelect={(selected) => setFrozen((last) => last && { ...last, selected })}
          />
        )}
        {screen && !screen.connected.value && (
          <p class="terminal-away" role="status">
            <Spinner />
            {t("away")}
          </p>
        )}
        {screen && (frozen ? frozen.selected : screen.hasSelection.value) && (
          <Button
            class="terminal-quote"
            icon={MessageSquareQuote}
            onMouseDown={keepFocus}
            onClick={() => quote(session, frozen?.selected ?? screen.xterm.getSelection())}
          >
            {t("quote")}
          </Button>
        )}
      </div>
      {screen && touch.value && <KeyRow screen={screen} />}
    </>
  );
}

export function TerminalPanel({ session }: { session: Session }) {
  const { cwd, site } = session.target.value;
  return cwd ? <InFolder key={`${site} ${cwd}`} session={session} /> : null;
}
