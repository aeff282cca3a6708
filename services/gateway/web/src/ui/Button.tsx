import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes } from "preact";
import { useState } from "preact/hooks";
import { copyText } from "../lib/browser.ts";
import { texts } from "../lib/i18n.ts";
import { report } from "./toast.tsx";

export type Icon = LucideIcon;

const t = texts({ copy: ["Copy", "复制"], copied: ["Copied", "已复制"] });

type Props = Omit<ButtonHTMLAttributes<HTMLButtonElement>, "onClick" | "icon" | "label"> & {
  kind?: "plain" | "primary" | "quiet" | "danger";
  icon?: Icon;
  /** If it returns a promise, the button waits for it and shows its failure as a toast. */
  onClick?(event: MouseEvent): unknown;
};

let lastClicked: EventTarget | null = null;

export function Button({ kind = "plain", icon: Icon, onClick, children, ...rest }: Props) {
  const [pending, setPending] = useState(false);
  const click = (event: MouseEvent) => {
    // A double click must not reach what its first click put there, such as the next approval.
    if (event.detail > 1 && event.currentTarget !== lastClicked) return event.preventDefault();
    lastClicked = event.currentTarget;
    const result = pending ? undefined : onClick?.(event);
    if (!(result instanceof Promise)) return;
    setPending(true);
    result.catch(report).finally(() => setPending(false));
  };
  return (
    <button
      type="button"
      {...rest}
      class={`button ${kind} ${rest.class ?? ""}`}
      aria-busy={pending || undefined}
      onClick={click}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { icon: Icon; label: string }) {
  const style = `icon ${rest.class ?? ""}`;
  return <Button kind="quiet" aria-label={label} title={label} {...rest} class={style} />;
}

export function CopyButton({ text, label }: { text: string; label?: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    await copyText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  const name = copied ? t("copied") : (label ?? t("copy"));
  return <IconButton class="small" icon={copied ? Check : Copy} label={name} onClick={copy} />;
}

export const Spinner = () => <LoaderCircle class="spin" />;
