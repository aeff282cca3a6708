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

export function SignIn() {
  const { submit, refusal } = useSubmit(async (fields) => {
    const typed = fields.token?.trim() ?? "";
    const token = /^https?:.*[?&]token=([^&#]+)/.exec(typed)?.[1] ?? typed;
    await post("api/sign-in", { token });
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
          <input name="token" type="password" autocomplete="current-password" required />
        </label>
        {refusal}
        <Button type="submit" kind="primary">
          {t("submit")}
        </Button>
      </form>
    </main>
  );
}
