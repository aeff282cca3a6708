import { useComputed } from "@preact/signals";
import { ChevronDown, Folder } from "lucide-preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { route } from "../../lib/router.ts";
import type { WireRecord } from "../../protocol/pi.ts";
import { current } from "../../session/current.ts";
import { detailsOf } from "../../session/details.ts";
import { textOnly } from "../../session/message.ts";
import { retryLater, shortPath } from "../../session/server.ts";
import type { Session } from "../../session/session.ts";
import { underway } from "../../session/underway.ts";
import { ViewContext, viewOf } from "../../session/view.ts";
import { Button } from "../../ui/Button.tsx";
import { uncoverConversation } from "../../ui/panel.ts";
import { report } from "../../ui/toast.tsx";
import { Composer } from "../composer/Composer.tsx";
import { draftOf } from "../composer/drafts.ts";
import { moveNewChat } from "../composer/moveNewChat.ts";
import { Queue } from "../composer/Queue.tsx";
import { Background } from "../extensions/Background.tsx";
import { AboveComposer, BelowComposer, firstQuestion } from "../extensions/Frames.tsx";
import { ProjectLinks } from "../project/links.tsx";
import { followSteps } from "../project/steps.ts";
import { Transcript } from "../transcript/Transcript.tsx";
import { pickProject, slashActions } from "./actions.ts";
import { Banners } from "./Banners.tsx";
import { Header } from "./Header.tsx";
import { Question } from "./Question.tsx";
import { SidePanel } from "./SidePanel.tsx";

const t = texts({
  welcome: ["What shall we work on?", "今天做点什么？"],
  project: ["Project: {path}", "项目：{path}"],
  choose: ["Choose a project", "选择项目"],
});

interface Props {
  session: Session;
}

function Welcome({ session }: Props) {
  const { cwd } = session.target.value;
  const live = session.connection.value === "live";
  // Someone who opens a new chat is about to need a model, so this is the time to say there is none.
  useEffect(() => {
    const { loadModels, loadSettings } = detailsOf(session);
    if (live) loadModels().then(loadSettings).catch(retryLater);
  }, [live]);
  const path = cwd ? plain(shortPath(cwd)) : t("choose");
  return (
    <div class="welcome column">
      <h2>{t("welcome")}</h2>
      <Button
        kind="quiet"
        icon={Folder}
        aria-label={t("project", { path })}
        onClick={() => pickProject((project) => moveNewChat(session, project))}
      >
        <span class="clip">{path}</span>
        <ChevronDown />
      </Button>
    </div>
  );
}

function Dock({ session }: Props) {
  const dialog = useComputed(() => firstQuestion(session.state.value)).value;
  return (
    <div class="dock column">
      <Banners session={session} />
      {dialog && <Question key={dialog.id} session={session} dialog={dialog} />}
      <Background session={session} />
      <AboveComposer session={session} />
      <Queue session={session} />
      <Composer session={session} builtIns={() => slashActions(session)} />
      <BelowComposer session={session} />
    </div>
  );
}

function Chat({ session }: Props) {
  const view = viewOf(session);
  const loaded = session.loaded.value;
  const blank = useComputed(() => {
    const { running, shells, notices, interruption } = session.state.value;
    const happening =
      running || shells.size || notices.length || interruption || underway(session).length;
    return detailsOf(session).empty.value && !happening;
  }).value;

  const { params } = route.value;
  useEffect(() => followSteps(session), []);
  useLayoutEffect(uncoverConversation, [params.entry]);
  useEffect(() => {
    if (loaded && params.entry) view.show({ id: params.entry, words: params.q }).catch(report);
  }, [loaded, params]);

  useEffect(() => {
    const listener = (record: WireRecord) => {
      if (record.type === "extension_ui_request" && record.method === "set_editor_text") {
        if (draftOf(session).text.value !== record.text)
          draftOf(session).restoreOrOffer(textOnly(record.text));
      }
    };
    return session.listen(listener);
  }, []);

  return (
    <ViewContext.Provider value={view}>
      <Header session={session} />
      <div class="chat">
        <div class={loaded && blank ? "conversation blank" : "conversation"}>
          {!loaded ? (
            <div class="grow" />
          ) : blank ? (
            <Welcome session={session} />
          ) : (
            <ProjectLinks session={session}>
              <Transcript />
            </ProjectLinks>
          )}
          <Dock session={session} />
        </div>
        <SidePanel session={session} />
      </div>
    </ViewContext.Provider>
  );
}

export function ChatPage() {
  const session = current.value;
  return session && <Chat key={session} session={session} />;
}
