import "./models.css";
import { LogOut, Pencil, Trash2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { dotted, plain } from "../../lib/format.ts";
import { address, get, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { newSessionHref, route } from "../../lib/router.ts";
import type { Provider, Providers } from "../../protocol/generated.ts";
import { configuration } from "../../session/configuration.ts";
import { lastProject } from "../../session/current.ts";
import { useJob } from "../../session/jobs.ts";
import { onlineSites, refreshes, siteName, siteParam } from "../../session/server.ts";
import { IconButton, Spinner } from "../../ui/Button.tsx";
import { Callout, Errors } from "../../ui/Callout.tsx";
import { askFirst, closeDialog, Dialog, openDialog } from "../../ui/Dialog.tsx";
import { useLoad } from "../../ui/loading.tsx";
import { Page, Section, Segments } from "../../ui/Page.tsx";
import { EndpointForm, KeyForm } from "./Forms.tsx";
import { SubscriptionForm } from "./Subscription.tsx";

const t = texts({
  title: ["Models", "模型"],
  site: ["Site", "站点"],
  asking: ["Asking pi for its models", "正在向 pi 查询模型"],
  yours: ["Your providers", "你的提供商"],
  add: ["Add a provider", "添加提供商"],
  kind: ["Kind of provider", "提供商类型"],
  key: ["API key", "API 密钥"],
  endpoint: ["OpenAI-compatible endpoint", "OpenAI 兼容端点"],
  subscription: ["Signed in", "已登录"],
  elsewhere: ["Environment or extension", "来自环境或扩展"],
  count: ["{n} {n|model|models}", "{n} 个模型"],
  none: ["No model available", "没有可用模型"],
  saved: ["{name} is saved.", "{name} 已保存。"],
  start: ["Start a chat", "开始对话"],
  remove: ["Remove {name}", "移除 {name}"],
  confirm: ["Remove", "移除"],
  removeKey: [
    "Its credential is erased from pi's auth.json, for terminal pi too.",
    "其凭据将从 pi 的 auth.json 中删除，终端 pi 同样受影响。",
  ],
  removeEndpoint: [
    "Its address, models and key are erased from pi's files, for terminal pi too.",
    "其地址、模型和密钥将从 pi 的文件中删除，终端 pi 同样受影响。",
  ],
  signIn: ["Subscription", "订阅"],
  edit: ["Edit {name}", "编辑 {name}"],
  out: ["Sign out of {name}", "退出 {name}"],
  confirmOut: ["Sign out", "退出登录"],
});

const KINDS = ["key", "signIn", "endpoint"] as const;

interface Props {
  provider: Provider;
  site?: string;
}

const signsOut = ({ credential, declared }: Provider) => credential === "subscription" && !declared;

function Edit({ provider, site }: Props) {
  const onSaved = () => {
    closeDialog();
    configuration.value++;
  };
  return (
    <Dialog title={t("edit", { name: plain(provider.name) })} kind="wide">
      <EndpointForm {...{ site, onSaved }} edited={provider} />
    </Dialog>
  );
}

function askToRemove({ provider, site }: Props) {
  const title = t(signsOut(provider) ? "out" : "remove", { name: plain(provider.name) });
  const text = t(provider.declared ? "removeEndpoint" : "removeKey");
  const run = async () => {
    await send("DELETE", address("api/providers", { provider: provider.id, site }));
    configuration.value++;
  };
  askFirst({
    title,
    text,
    label: t(signsOut(provider) ? "confirmOut" : "confirm"),
    danger: true,
    run,
  });
}

function Row(props: Props) {
  const { credential, declared, baseUrl, models } = props.provider;
  const name = plain(props.provider.name);
  const listed = models.length > 3 ? t("count", { n: models.length }) : models.join(", ");
  return (
    <li>
      <div class="grow">
        <div class="card-title">
          <span class="clip">{name}</span>
          {(credential || !declared) && <span class="tag">{t(credential ?? "elsewhere")}</span>}
          {!models.length && <span class="tag warning">{t("none")}</span>}
        </div>
        <div class="card-note clip">{plain(dotted(listed, baseUrl))}</div>
      </div>
      {props.provider.endpoint && (
        <IconButton
          icon={Pencil}
          label={t("edit", { name })}
          onClick={() => openDialog(Edit, props)}
        />
      )}
      {(credential || declared) && (
        <IconButton
          icon={signsOut(props.provider) ? LogOut : Trash2}
          label={t(signsOut(props.provider) ? "out" : "remove", { name })}
          onClick={() => askToRemove(props)}
        />
      )}
    </li>
  );
}

function OfSite({ site, known }: { site?: string; known: Providers }) {
  const [saved, setSaved] = useState("");
  useEffect(() => {
    const forget = () => setSaved("");
    addEventListener("submit", forget);
    return () => removeEventListener("submit", forget);
  }, []);
  const { providers, offered, problems } = known;
  const endpoints = providers.filter(({ declared }) => declared).map(({ id }) => [id, id]);
  const onSaved = (name: string) => {
    setSaved(name);
    configuration.value++;
  };
  const signIn = useJob("sign-in", onSaved);
  const isSigningIn = signIn.job || route.value.params.add === "subscription";
  const [kind, setKind] = useState<(typeof KINDS)[number]>(isSigningIn ? "signIn" : "key");
  const last = lastProject.value;
  const project = last.site === site ? last : { site };
  const start = (
    <a class="button primary" href={newSessionHref(project)}>
      {t("start")}
    </a>
  );
  return (
    <>
      <Errors texts={problems} />
      {providers.length > 0 && (
        <Section title={t("yours")}>
          <ul class="card">
            {providers.map((provider) => (
              <Row key={provider.id} provider={provider} site={site} />
            ))}
          </ul>
        </Section>
      )}
      <Section
        title={t("add")}
        beside={
          <Segments label={t("kind")} options={KINDS} name={t} value={kind} onChange={setKind} />
        }
      >
        {kind === "signIn" && (
          <SubscriptionForm {...{ site, signIn }} names={known.subscriptions} />
        )}
        {kind === "key" && (
          <KeyForm
            {...{ site, onSaved }}
            names={{ ...offered, ...Object.fromEntries(endpoints) }}
          />
        )}
        {kind === "endpoint" && <EndpointForm {...{ site, onSaved }} />}
        <div class="after-form" role="status">
          {saved && <Callout actions={start}>{t("saved", { name: saved })}</Callout>}
        </div>
      </Section>
    </>
  );
}

export function ModelsPage() {
  const online = onlineSites();
  const [chosen, choose] = useState<string>();
  const site = siteParam(chosen ?? online[0]?.id ?? "");
  const { value, error } = useLoad(
    async (signal) => ({ site, known: await get<Providers>("api/providers", { site }, signal) }),
    [site, configuration.value, refreshes.value],
  );
  const options = online.map(({ id }) => id);
  const name = (id: string) => siteName(id) || id;
  return (
    <Page title={t("title")} error={error}>
      {online.length > 1 && (
        <div>
          <Segments label={t("site")} {...{ options, name }} value={site ?? ""} onChange={choose} />
        </div>
      )}
      {value && value.site === site ? (
        <OfSite key={site} {...value} />
      ) : (
        !error && (
          <p class="nothing">
            <Spinner />
            {t("asking")}
          </p>
        )
      )}
    </Page>
  );
}
