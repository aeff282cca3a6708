/** A key stays in its field until it is saved: it is never put in the page's state or storage. */

import type { ComponentChildren } from "preact";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { Button } from "../../ui/Button.tsx";
import { type Fields, useSubmit } from "../../ui/form.tsx";

const t = texts({
  provider: ["Provider", "提供商"],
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
  save: ["Save", "保存"],
});

interface Props {
  site?: string;
  onSaved(name: string): void;
}

const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: false } as const;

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

const Secret = ({ required }: { required?: boolean }) => (
  <label class="field">
    {t(required ? "key" : "optionalKey")}
    <input name="key" type="password" {...VERBATIM} required={required} />
  </label>
);

export function KeyForm({ site, onSaved, names }: Props & { names: Record<string, string> }) {
  const save = async ({ provider = "", key }: Fields) => {
    await post("api/providers/key", { provider, key, site });
    onSaved(names[provider] ?? provider);
  };
  return (
    <Form save={save}>
      <label class="field">
        {t("provider")}
        <select name="provider">
          {Object.entries(names).map(([id, name]) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <Secret required />
    </Form>
  );
}

export function EndpointForm({ site, onSaved }: Props) {
  const save = async ({ provider = "", models = "", contextWindow, ...fields }: Fields) => {
    await post("api/providers/endpoint", {
      ...fields,
      provider,
      models: models.split(/[,，]/),
      contextWindow: Number(contextWindow) || null,
      images: "images" in fields,
      reasoning: "reasoning" in fields,
      site,
    });
    onSaved(provider);
  };
  return (
    <Form save={save}>
      <label class="field">
        {t("name")}
        <input name="provider" {...VERBATIM} placeholder="ollama" required />
      </label>
      <label class="field">
        {t("address")}
        <input
          name="baseUrl"
          type="url"
          {...VERBATIM}
          placeholder="http://localhost:11434/v1"
          required
        />
      </label>
      <label class="field">
        {t("models")}
        <input name="models" {...VERBATIM} placeholder="qwen3-coder:30b" required />
      </label>
      <Secret />
      <label class="field">
        {t("window")}
        <input
          name="contextWindow"
          type="number"
          min={1024}
          max={100_000_000}
          placeholder="128000"
        />
      </label>
      <div class="traits">
        {(["images", "reasoning"] as const).map((name) => (
          <label key={name} class="check">
            <input name={name} type="checkbox" />
            {t(name)}
          </label>
        ))}
      </div>
    </Form>
  );
}
