import { Trash2 } from "lucide-preact";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { McpServer, McpServers } from "../../protocol/generated.ts";
import { configuration } from "../../session/configuration.ts";
import { IconButton, Spinner } from "../../ui/Button.tsx";
import { Errors } from "../../ui/Callout.tsx";
import { askFirst } from "../../ui/Dialog.tsx";
import { VERBATIM } from "../../ui/form.tsx";
import { useGet } from "../../ui/loading.tsx";
import { Section } from "../../ui/Page.tsx";
import { AddForm, type Place, Row, Switch } from "./parts.tsx";

const t = texts({
  title: ["MCP servers", "MCP 服务器"],
  tools: ["Connected · {n} {n|tool|tools}: {names}", "已连接 · {n} 个工具：{names}"],
  off: ["Off", "已停用"],
  failed: ["Not connected", "未连接"],
  signIn: ["Needs a sign-in", "需要登录"],
  how: ["In a terminal, run: pi mcp login {name}", "请在终端运行：pi mcp login {name}"],
  remove: ["Remove {name}", "移除 {name}"],
  erased: ["Its entry is erased from {file}.", "其配置将从 {file} 中删除。"],
  confirm: ["Remove", "移除"],
  name: ["Name", "名称"],
  target: ["Command or URL", "命令或 URL"],
  add: ["Add", "添加"],
});

const change = (place: Place, fields: object) => post("api/mcp", { ...place, ...fields });

function Server({ place, server }: { place: Place; server: McpServer }) {
  const { name, enabled, state, tools, error, override, source } = server;
  const scope = server.scope === "global" ? "user" : "project";
  const run = () => change(place, { action: "remove", name, scope });
  const [title, text] = [t("remove", { name }), t("erased", { file: source })];
  const notes: Record<string, string> = {
    connected: t("tools", { n: tools.length, names: tools.join(", ") }),
    disabled: t("off"),
    "needs-auth": t("how", { name }),
  };
  const trouble = enabled && state !== "connected" ? t(notes[state] ? "signIn" : "failed") : "";
  const turn = (on: boolean) =>
    change(place, { action: on ? "enable" : "disable", name, scope: override ? "project" : scope });
  return (
    <Row
      {...{ name, scope }}
      state={trouble}
      note={notes[state] ?? ""}
      errors={error ? [error] : []}
    >
      <IconButton
        icon={Trash2}
        label={title}
        onClick={() => askFirst({ title, text, label: t("confirm"), danger: true, run })}
      />
      <Switch name={name} on={enabled} turn={turn} />
    </Row>
  );
}

export function McpSection({ place }: { place: Place }) {
  const { value, error, pending } = useGet<McpServers>("api/mcp", place, [configuration.value]);
  return (
    <Section title={t("title")} beside={pending && <Spinner />}>
      <Errors texts={[...(value?.errors ?? []), error]} />
      {!!value?.servers.length && (
        <ul class="card">
          {value.servers.map((server) => (
            <Server key={server.name} {...{ place, server }} />
          ))}
        </ul>
      )}
      <AddForm label={t("add")} add={(fields) => change(place, { ...fields, action: "add" })}>
        <input
          name="name"
          {...{ "aria-label": t("name"), placeholder: t("name"), ...VERBATIM }}
          pattern="\w[\w\-]*"
          required
        />
        <input
          name="target"
          aria-label={t("target")}
          placeholder={t("target")}
          {...VERBATIM}
          required
        />
      </AddForm>
    </Section>
  );
}
