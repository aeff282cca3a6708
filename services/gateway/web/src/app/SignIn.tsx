import { signal } from "@preact/signals";
import { post } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { Button } from "../ui/Button.tsx";
import { Callout } from "../ui/Callout.tsx";
import { Field, useSubmit } from "../ui/form.tsx";
import { exposure } from "./offline.tsx";

const t = texts({
  title: ["Sign in to pibus", "登录 pibus"],
  help: [
    "Open the link that pibus printed when it started. On another device, run “pibus pair” and scan its code, or type it here.",
    "打开 pibus 启动时打印的链接。在其他设备上，请运行“pibus pair”并扫码，或在此输入配对码。",
  ],
  token: ["Token or pairing code", "令牌或配对码"],
  submit: ["Sign in", "登录"],
});

/** The token or pairing code of a sign-in link, be it in the query or the fragment. */
export function tokenIn(link: string) {
  const given = new URLSearchParams(/^https?:[^#?]*[#?]((?:token|pair)=[^#]*)/.exec(link)?.[1]);
  return given.get("token") ?? given.get("pair");
}

/** Why the link that opened the page did not sign it in. */
export const linkProblem = signal("");

/** After a link that may work at another try, its token is filled in. */
export function SignIn({ token }: { token?: string }) {
  const problem = linkProblem.value;
  const { submit, refusal } = useSubmit(async (fields) => {
    const typed = fields.token?.trim() ?? "";
    await post("api/sign-in", { token: tokenIn(typed) ?? typed });
    location.reload();
  });
  return (
    <main class="sign-in">
      <form class="stack" onSubmit={submit}>
        <img src="icon.svg" alt="" width="44" height="44" />
        <h1>{t("title")}</h1>
        <p class="muted">{t("help")}</p>
        {exposure() && <Callout tone="warning">{exposure()}</Callout>}
        <Field
          label={t("token")}
          name="token"
          type="password"
          autocomplete="current-password"
          defaultValue={token}
          required
        />
        {refusal ||
          (problem && (
            <p class="danger" role="alert">
              {problem}
            </p>
          ))}
        <Button type="submit" kind="primary">
          {t("submit")}
        </Button>
      </form>
    </main>
  );
}
