import { useSignal } from "@preact/signals";
import { dateTime, plain } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import type { Session } from "../../session/session.ts";
import { matching } from "../../ui/Choices.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Picker } from "../../ui/Picker.tsx";
import { fork } from "./branching.ts";

const t = texts({
  title: ["Fork from a prompt", "从某条提示分叉"],
  placeholder: ["Fork from which prompt?", "选择新会话从哪条提示开始"],
  nothing: ["No prompt matches.", "没有匹配的提示。"],
});

export function ForkPicker({ session }: { session: Session }) {
  const query = useSignal("");
  const { value, error, pending } = useLoad(() => session.outline(), []);
  const prompts = (value?.turns ?? []).filter(({ kind }) => kind === "prompt").reverse();
  const choices = matching(query.value, prompts, ({ text }) => text)
    .slice(0, 100)
    .map(({ id, text, at }) => ({
      id,
      label: plain(text),
      detail: dateTime(at),
      run: () => fork(session, id),
    }));
  return (
    <Picker
      title={t("title")}
      placeholder={t("placeholder")}
      query={query}
      choices={choices}
      pending={pending}
      empty={error ?? t("nothing")}
    />
  );
}
