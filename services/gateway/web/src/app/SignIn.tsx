import { post } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { Button } from "../ui/Button.tsx";
import { useSubmit } from "../ui/form.tsx";

const t = texts({
  title: ["Sign in to pibus", "登录 pibus"],
  help: [
    "Open the link that pibus printed when it started, or paste its token here.",
    "打开 pibus 启动时打印的链接，或在此粘贴其中的令牌。",
  ],
  token: ["Token", "令牌"],
  submit: ["Sign in", "登录"],
});

/** The token of a sign-in link, be it in the query or the fragment. */
export const tokenIn = (link: string) =>
  new URLSearchParams(/^https?:[^#?]*[#?](token=[^#]*)/.exec(link)?.[1]).get("token");

/** After a link that could not be used, its token is filled in and `problem` says why. */
export function SignIn({ token, problem }: { token?: string; problem?: string }) {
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
        <label class="field">
          {t("token")}
          <input
            name="token"
            type="password"
            autocomplete="current-password"
            defaultValue={token}
            required
          />
        </label>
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
