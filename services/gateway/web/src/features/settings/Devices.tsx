/** The devices that are signed in, and pairing another. */

import { Pencil, QrCode } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useNow } from "../../lib/clock.ts";
import { dateTime, duration, plain } from "../../lib/format.ts";
import { address, post, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { DeviceList, Pairing, SignedInDevice } from "../../protocol/generated.ts";
import { refreshes } from "../../session/server.ts";
import { Button, CopyButton, IconButton } from "../../ui/Button.tsx";
import { Callout } from "../../ui/Callout.tsx";
import { askFirst, askText, closeDialog, Dialog, openDialog } from "../../ui/Dialog.tsx";
import { useGet } from "../../ui/loading.tsx";
import { Section } from "../../ui/Page.tsx";
import { toast } from "../../ui/toast.tsx";

const t = texts({
  title: ["Devices", "设备"],
  pair: ["Pair a device", "配对设备"],
  scan: [
    "Scan this with the new device, or type the code into its sign-in page. It works once.",
    "用新设备扫描此二维码，或在其登录页面输入配对码。仅可使用一次。",
  ],
  qr: ["QR code of the pairing link", "配对链接的二维码"],
  copy: ["Copy the link", "复制链接"],
  left: ["{time} left", "剩余 {time}"],
  expired: ["The code has expired.", "配对码已过期。"],
  paired: ["{name} is paired.", "{name} 已配对。"],
  onlyHere: [
    "pibus listens on this machine only, so another device needs a tunnel to use this link. Behind a proxy or Tailscale, set PIBUS_URL to the address that devices use.",
    "pibus 仅在本机监听，其他设备需要通过隧道才能使用此链接。若使用代理或 Tailscale，请将 PIBUS_URL 设为设备访问的地址。",
  ],
  plain: [
    "This link is plain http: whoever can watch the network can take over the new sign-in.",
    "此链接使用未加密的 http：能监听网络的人可以盗用新的登录。",
  ],
  current: ["this device", "本设备"],
  facts: ["Last used {used} · signed in {since}", "最近使用：{used} · 登录于：{since}"],
  rename: ["Rename {name}", "重命名 {name}"],
  revoke: ["Revoke", "撤销"],
  revokeOne: ["Revoke {name}", "撤销 {name}"],
  revoking: [
    "It is signed out at once and gets no more notices. What it holds of pibus, unsent messages included, is erased when it next connects.",
    "该设备会立即退出登录，不再收到通知。它保存的 pibus 数据（包括未发送的消息）会在下次连接时清除。",
  ],
});

const LOOK_EVERY_MS = 2000;

type PairingLink = Pairing & { link: string; qr: string };

const isHere = () => ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

function PairDialog({ pairing }: { pairing: PairingLink }) {
  const left = pairing.expires - useNow();
  const isLocal = isHere() && !pairing.remote.length;
  const warning = isLocal ? "onlyHere" : pairing.link.startsWith("http:") && "plain";
  return (
    <Dialog title={t("pair")}>
      <div class="stack pairing">
        <p>{t("scan")}</p>
        <img src={pairing.qr} alt={t("qr")} width="220" height="220" />
        <p>
          <code>{pairing.code}</code> <CopyButton text={pairing.link} label={t("copy")} />
        </p>
        <p class="muted">
          {pairing.link.split("#")[0]} ·{" "}
          {left > 0 ? t("left", { time: duration(left) }) : t("expired")}
        </p>
        {warning && <Callout tone="warning">{t(warning)}</Callout>}
      </div>
    </Dialog>
  );
}

function Row({ device, changed }: { device: SignedInDevice; changed(): void }) {
  const { id, current, usedAt, signedInAt } = device;
  const name = plain(device.name);
  const rename = () =>
    askText({
      title: t("rename", { name }),
      value: name,
      save: (name) => send("PUT", "api/devices", { id, name }).then(changed),
    });
  const revoke = () =>
    askFirst({
      title: t("revokeOne", { name }),
      text: t("revoking"),
      label: t("revoke"),
      danger: true,
      run: () => send("DELETE", address("api/devices", { id })).then(changed),
    });
  return (
    <li>
      <div class="grow">
        <div class="card-title">
          <span class="clip">{name}</span>
          {current && <span class="tag">{t("current")}</span>}
        </div>
        <div class="card-note">
          {t("facts", { used: dateTime(usedAt), since: dateTime(signedInAt) })}
        </div>
      </div>
      <IconButton icon={Pencil} label={t("rename", { name })} onClick={rename} />
      {!current && (
        <Button aria-label={t("revokeOne", { name })} onClick={revoke}>
          {t("revoke")}
        </Button>
      )}
    </li>
  );
}

export function Devices() {
  const [changes, setChanges] = useState(0);
  /** The devices at the time of the last code. */
  const [before, setBefore] = useState<string[]>();
  const now = useNow(LOOK_EVERY_MS);
  const news = [changes, refreshes.value, before && Math.floor(now / LOOK_EVERY_MS)];
  const { value, error } = useGet<DeviceList>("api/devices", {}, news);
  useEffect(() => {
    const added = before && value?.devices.find(({ id }) => !before.includes(id));
    if (!added) return;
    setBefore(undefined);
    closeDialog();
    toast({ text: t("paired", { name: plain(added.name) }) });
  }, [value]);
  const pair = async () => {
    // An address that works for this browser works for another, also behind a proxy.
    const url = isHere() ? null : location.origin + location.pathname;
    openDialog(PairDialog, { pairing: await post<PairingLink>("api/devices/pair", { url }) });
    setBefore(value?.devices.map(({ id }) => id));
  };
  const button = (
    <Button icon={QrCode} onClick={pair}>
      {t("pair")}
    </Button>
  );
  return (
    <Section title={t("title")} beside={value && button}>
      {error && <Callout tone="error">{error}</Callout>}
      {value && (
        <ul class="card">
          {value.devices.map((device) => (
            <Row key={device.id} device={device} changed={() => setChanges((n) => n + 1)} />
          ))}
        </ul>
      )}
    </Section>
  );
}
