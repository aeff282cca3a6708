/** pi's own sign-in to a provider: what it shows, and what it asks. */

import { ExternalLink } from "lucide-preact";
import { plain } from "../../lib/format.ts";
import { post } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { Job, SignInQuestion, SignInStep } from "../../protocol/generated.ts";
import type { useJob } from "../../session/jobs.ts";
import { Button, CopyButton, Spinner } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { useSubmit, VERBATIM } from "../../ui/form.tsx";
import { ProviderField } from "./ProviderField.tsx";

const t = texts({
  signIn: ["Sign in", "登录"],
  kept: [
    "pi signs in and keeps the credential in its auth.json, for terminal pi too.",
    "由 pi 登录，并将凭据保存在它的 auth.json 中，终端 pi 同样可用。",
  ],
  open: ["Open {host}", "打开 {host}"],
  code: ["Enter this code there:", "在该页面输入此代码："],
  paste: [
    "If the browser ends on a page that does not load, paste that page's address here.",
    "如果浏览器最后停在一个打不开的页面，请将该页面的地址粘贴到这里。",
  ],
  go: ["Continue", "继续"],
  waiting: ["Signing in to {name}", "正在登录 {name}"],
  cancel: ["Cancel", "取消"],
});

function Step({ message, instructions, url, verificationUri, userCode }: SignInStep) {
  const address = url || verificationUri || "";
  const host = /^https?:\/\/(?:[^/?#]*@)?([^/?#]+)/.exec(address)?.[1];
  const words = message || instructions;
  return (
    <>
      {words && <p class="card-note">{plain(words)}</p>}
      {address && (
        <div class="sign-in-step">
          {host ? (
            <a class="button primary" href={address} target="_blank" rel="noopener noreferrer">
              <ExternalLink />
              {t("open", { host })}
            </a>
          ) : (
            plain(address)
          )}
          <CopyButton text={address} />
        </div>
      )}
      {userCode && (
        <div class="sign-in-step">
          {t("code")}
          <code>{plain(userCode)}</code>
          <CopyButton text={userCode} />
        </div>
      )}
    </>
  );
}

function Asked({ id, question }: { id: string; question: SignInQuestion }) {
  const { number, type, message, placeholder, options } = question;
  const { submit, refusal } = useSubmit(({ text }) =>
    post("api/jobs/answer", { id, number, text }),
  );
  return (
    <form class="stack" onSubmit={submit}>
      <label class="field" for="sign-in-answer">
        {plain(message)}
        {type === "select" ? (
          <select id="sign-in-answer" name="text">
            {options?.map(({ id, label }) => (
              <option key={id} value={id}>
                {label}
              </option>
            ))}
          </select>
        ) : (
          <input
            {...{ id: "sign-in-answer", name: "text", placeholder, ...VERBATIM }}
            {...(type === "secret" ? { type: "password" } : { type: "text" })}
          />
        )}
      </label>
      {refusal}
      <div class="form-end">
        <span class="card-note grow">{type === "manual_code" && t("paste")}</span>
        <Button type="submit">{t("go")}</Button>
      </div>
    </form>
  );
}

interface Props {
  site?: string;
  names: Record<string, string>;
  signIn: ReturnType<typeof useJob>;
}

export function SubscriptionForm({ site, names, signIn: { job, start, dismiss } }: Props) {
  const { submit, refusal } = useSubmit(({ provider = "" }) =>
    start(post<Job>("api/providers/sign-in", { provider, site }), names[provider] ?? provider),
  );
  if (job?.state === "running") {
    return (
      <div class="card stack">
        <div class="form-end">
          <Spinner />
          <strong class="grow">{t("waiting", { name: plain(job.about) })}</strong>
          <Button onClick={dismiss}>{t("cancel")}</Button>
        </div>
        {job.steps?.map((step) => (
          <Step key={step.message || step.type} {...step} />
        ))}
        {job.question && <Asked key={job.question.number} id={job.id} question={job.question} />}
      </div>
    );
  }
  return (
    <form class="card stack" onSubmit={submit}>
      <ProviderField names={names} />
      {refusal}
      {job?.error && <Callout tone="error">{job.error}</Callout>}
      <div class="form-end">
        <span class="card-note grow">{t("kept")}</span>
        <Button type="submit" kind="primary">
          {t("signIn")}
        </Button>
      </div>
    </form>
  );
}
