import { useSignal } from "@preact/signals";
import { Brain, ChevronDown } from "lucide-preact";
import { useState } from "preact/hooks";
import { count, dotted } from "../../lib/format.ts";
import { texts } from "../../lib/i18n.ts";
import { href } from "../../lib/router.ts";
import type { Model } from "../../protocol/pi.ts";
import { detailsOf } from "../../session/details.ts";
import { modelKey } from "../../session/facts.ts";
import type { Session } from "../../session/session.ts";
import { Button } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { matching } from "../../ui/Choices.tsx";
import { closeDialog, openDialog } from "../../ui/Dialog.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Menu } from "../../ui/Menu.tsx";
import { Picker } from "../../ui/Picker.tsx";
import { report } from "../../ui/toast.tsx";

const t = texts({
  title: ["Choose a model", "选择模型"],
  current: ["Model: {name}", "模型：{name}"],
  default: ["Default model", "默认模型"],
  missing: ["No model", "没有模型"],
  search: ["Search models", "搜索模型"],
  nothing: ["No model matches.", "没有匹配的模型。"],
  enabled: ["Enabled models", "已启用的模型"],
  others: ["Other models", "其他模型"],
  context: ["{n} context", "{n} 上下文"],
  none: ["No model is set up yet", "尚未配置模型"],
  how: [
    "Add an API key or an endpoint. For a subscription, run “pibus pi” in a terminal and type /login.",
    "添加 API 密钥或端点。如使用订阅，请在终端运行“pibus pi”并输入 /login。",
  ],
  add: ["Add a model", "添加模型"],
  level: ["Thinking level: {name}", "思考级别：{name}"],
  off: ["Off", "关闭"],
  minimal: ["Minimal", "最低"],
  low: ["Low", "低"],
  medium: ["Medium", "中"],
  high: ["High", "高"],
  xhigh: ["Extra high", "很高"],
  max: ["Maximum", "最高"],
});

const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
const levelName = (level: string) => {
  const known = LEVELS.find((name) => name === level);
  return known ? t(known) : level;
};

export function NoModel() {
  const add = (
    <a class="button primary" href={href("/models")} onClick={closeDialog}>
      {t("add")}
    </a>
  );
  return (
    <Callout tone="warning" title={t("none")} actions={add}>
      {t("how")}
    </Callout>
  );
}

const setModel = (session: Session, { provider, id }: Model) =>
  session.ask({ type: "set_model", provider, modelId: id });

function ModelPicker({ session, search }: { session: Session; search: string }) {
  const details = detailsOf(session);
  const query = useSignal(search);
  const { error, pending } = useLoad(() => details.loadModels(), []);
  const models = details.models.value ?? [];
  const { model: chosen } = details.settings.value;
  const enabled = details.enabledModels.value;
  const rank = (model: Model) => [...enabled, modelKey(model)].indexOf(modelKey(model));
  const groupOf = (model: Model) => t(enabled.includes(modelKey(model)) ? "enabled" : "others");
  const choices = matching(
    query.value,
    models.toSorted((a, b) => rank(a) - rank(b)),
    (model) => `${model.name ?? ""} ${modelKey(model)}`,
  ).map((model) => ({
    group: enabled.length && !query.value.trim() ? groupOf(model) : undefined,
    id: modelKey(model),
    label: model.name ?? model.id,
    note: dotted(
      model.provider,
      model.contextWindow && t("context", { n: count(model.contextWindow) }),
    ),
    checked: !!chosen && modelKey(chosen) === modelKey(model),
    run: () => setModel(session, model),
  }));
  return (
    <Picker
      title={t("title")}
      placeholder={t("search")}
      query={query}
      choices={choices}
      pending={pending}
      empty={error ?? (models.length ? t("nothing") : <NoModel />)}
    />
  );
}

/** `/model NAME` sets a model that it names exactly; anything else opens the picker. */
export async function chooseModel(session: Session, search = "") {
  const models = search ? await detailsOf(session).loadModels() : [];
  const [named, ...others] = models.filter((model) => [model.id, modelKey(model)].includes(search));
  if (named && !others.length) await setModel(session, named);
  else openDialog(ModelPicker, { session, search });
}

export function ModelControls({ session }: { session: Session }) {
  const { settings, models } = detailsOf(session);
  const { model, thinkingLevel = "off" } = settings.value;
  const [levels, setLevels] = useState<readonly string[]>(LEVELS.slice(0, 5));
  const listed = model && models.value?.find((other) => modelKey(other) === modelKey(model));
  // Without credentials, pi reports a placeholder.
  const own = model?.provider === "unknown" ? t("missing") : (model?.name ?? model?.id);
  const name = listed?.name ?? own ?? t("default");
  const readLevels = () =>
    session
      .ask<{ levels: string[] }>({ type: "get_available_thinking_levels" })
      .then((answer) => setLevels(answer.levels), report);
  const actions = () =>
    levels.map((level) => ({
      label: levelName(level),
      checked: level === thinkingLevel,
      run: () => session.ask({ type: "set_thinking_level", level }),
    }));
  return (
    <>
      <Button
        kind="quiet"
        class="model"
        aria-label={t("current", { name })}
        onClick={() => chooseModel(session)}
      >
        <span class="clip">{name}</span>
        <ChevronDown />
      </Button>
      {(listed ?? model)?.reasoning !== false && (
        <Menu
          label={t("level", { name: levelName(thinkingLevel) })}
          class="level"
          placement="top-start"
          onOpen={readLevels}
          actions={actions}
        >
          <Brain />
          {model && <span>{levelName(thinkingLevel)}</span>}
        </Menu>
      )}
    </>
  );
}
