import { texts } from "../../lib/i18n.ts";

const t = texts({ provider: ["Provider", "提供商"] });

export function ProviderField({ names }: { names: Record<string, string> }) {
  return (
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
  );
}
