import { texts } from "../lib/i18n.ts";
import { type Action, Keys } from "../ui/action.tsx";
import { Dialog } from "../ui/Dialog.tsx";

const t = texts({
  title: ["Keyboard shortcuts", "键盘快捷键"],
  Enter: ["Send, or steer a run", "发送，或在运行中引导"],
  "Alt+Enter": ["Send when the run is over", "运行结束后再发送"],
  "Shift+Enter": ["New line", "换行"],
  "↑": ["Recall an earlier prompt", "调出之前的提示"],
  "/": ["Commands, templates and skills", "命令、模板与技能"],
  "@": ["Project files", "项目文件"],
  "!": ["Run a shell command", "运行 shell 命令"],
  "!!": ["Run one that the model does not see", "运行命令，但不让模型看到"],
});

const TYPING = ["Enter", "Alt+Enter", "Shift+Enter", "↑", "/", "@", "!", "!!"] as const;

export function Shortcuts({ actions }: { actions: Action[] }) {
  const all = [...actions, ...TYPING.map((keys) => ({ keys, label: t(keys) }))];
  return (
    <Dialog title={t("title")}>
      <dl class="shortcuts">
        {all.map(
          ({ keys, label }) =>
            keys && (
              <div key={keys}>
                <dt>{label}</dt>
                <dd>
                  <Keys keys={keys} />
                </dd>
              </div>
            ),
        )}
      </dl>
    </Dialog>
  );
}
