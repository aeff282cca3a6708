/** A key stays in its field until it is saved: it is never put in the page's state or storage. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { plain } from "../../lib/format.ts";
import { post, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { EndpointModels, Provider } from "../../protocol/generated.ts";
import { Button } from "../../ui/Button.tsx";
import { Checkbox, Field, type Fields, useSubmit, VERBATIM } from "../../ui/form.tsx";
import { ProviderField } from "./ProviderField.tsx";

const t = texts({
  key: ["API key", "API 密钥"],
  optionalKey: ["API key, if it needs one", "API 密钥（如果需要）"],
  kept: [
    "The key is saved in pi's auth.json and never shown again.",
    "密钥保存在 pi 的 auth.json 中，之后不会再显示。",
  ],
  name: ["Name", "名称"],
  address: ["Base URL", "基础 URL"],
  models: ["Model IDs, separated by commas", "模型 ID，用逗号分隔"],
  window: ["Context window, in tokens", "上下文窗口（词元）"],
  images: ["Reads images", "支持图片"],
  reasoning: ["Can think", "支持思考"],
  sameKey: ["A new API key, to replace the saved one", "新的 API 密钥（用于替换已保存的密钥）"],
  fetch: ["Fetch its models", "获取模型列表"],
  none: ["The endpoint lists no model.", "该端点没有列出任何模型。"],
  save: ["Save", "保存"],
});

/** Up to so many fetched models are all chosen at first. */
const FEW_MODELS = 10;

interface Props {
  site?: string;
  onSaved(name: string): void;
}

function Form(props: { save(fields: Fields): Promise<void>; children: ComponentChildren }) {
  const { submit, pending, refusal } = useSubmit((fields, form) =>
    props.save(fields).then(() => form.reset()),
  );
  return (
    <form class="card provider-form" onSubmit={submit}>
      {props.children}
      {refusal}
      <div class="form-end">
        <span class="card-note grow">{t("kept")}</span>
        <Button type="submit" kind="primary" aria-disabled={pending}>
          {t("save")}
        </Button>
      </div>
    </form>
  );
}

const Secret = ({ label }: { label: "key" | "optionalKey" | "sameKey" }) => (
  <Field label={t(label)} name="key" type="password" {...VERBATIM} required={label === "key"} />
);

export function KeyForm({ site, onSaved, names }: Props & { names: Record<string, string> }) {
  const save = async ({ provider = "", key }: Fields) => {
    await post("api/providers/key", { provider, key, site });
    onSaved(names[provider] ?? provider);
  };
  return (
    <Form save={save}>
      <ProviderField names={names} />
      <Secret label="key" />
    </Form>
  );
}

function ModelChoice(props: { site?: string; chosen: string[]; choose(ids: string[]): void }) {
  const { site, chosen, choose } = props;
  const [offered, setOffered] = useState<string[]>([]);
  const fetchModels = async ({ currentTarget }: MouseEvent) => {
    const fields = new FormData((currentTarget as HTMLButtonElement).form ?? undefined);
    const query = { ...Object.fromEntries(fields), site };
    const { models } = await post<EndpointModels>("api/providers/endpoint/models", query);
    if (!models.length) throw new Error(t("none"));
    setOffered(models);
    if (!chosen.length && models.length <= FEW_MODELS) choose(models);
  };
  const toggle = (id: string) =>
    choose(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  return (
    <div class="model-choice">
      <Button onClick={fetchModels}>{t("fetch")}</Button>
      {offered.map((id) => (
        <Checkbox key={id} checked={chosen.includes(id)} onChange={() => toggle(id)}>
          {plain(id)}
        </Checkbox>
      ))}
    </div>
  );
}

export function EndpointForm({ site, onSaved, edited }: Props & { edited?: Provider }) {
  const was = edited?.endpoint;
  const [typed, setTyped] = useState(was?.models.join(", ") ?? "");
  const models = typed
    .split(/[,，]/)
    .map((id) => id.trim())
    .filter(Boolean);
  const save = async ({ provider = "", contextWindow, ...fields }: Fields) => {
    await send(edited ? "PUT" : "POST", "api/providers/endpoint", {
      ...fields,
      provider,
      models,
      contextWindow: Number(contextWindow) || null,
      images: "images" in fields,
      reasoning: "reasoning" in fields,
      site,
    });
    setTyped("");
    onSaved(provider);
  };
  return (
    <Form save={save}>
      <Field
        label={t("name")}
        name="provider"
        {...VERBATIM}
        placeholder="ollama"
        defaultValue={edited?.id}
        readOnly={!!edited}
        required
      />
      <Field
        label={t("address")}
        name="baseUrl"
        type="url"
        {...VERBATIM}
        defaultValue={edited?.baseUrl ?? ""}
        placeholder="http://localhost:11434/v1"
        required
      />
      <Secret label={edited ? "sameKey" : "optionalKey"} />
      <Field
        label={t("models")}
        {...VERBATIM}
        placeholder="qwen3-coder:30b"
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        required
      />
      <ModelChoice site={site} chosen={models} choose={(ids) => setTyped(ids.join(", "))} />
      <Field
        label={t("window")}
        name="contextWindow"
        type="number"
        min={1024}
        max={100_000_000}
        placeholder="128000"
        defaultValue={String(was?.contextWindow ?? "")}
      />
      <div class="traits">
        {(["images", "reasoning"] as const).map((name) => (
          <Checkbox key={name} name={name} defaultChecked={was?.[name]}>
            {t(name)}
          </Checkbox>
        ))}
      </div>
    </Form>
  );
}
