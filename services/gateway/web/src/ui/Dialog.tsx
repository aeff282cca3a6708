import { signal } from "@preact/signals";
import * as dialog from "@zag-js/dialog";
import { normalizeProps, useMachine } from "@zag-js/preact";
import { X } from "lucide-preact";
import {
  type ComponentChildren,
  type ComponentProps,
  type ComponentType,
  h,
  type VNode,
} from "preact";
import { useId } from "preact/hooks";
import { texts } from "../lib/i18n.ts";
import { Button, IconButton } from "./Button.tsx";
import { useSubmit } from "./form.tsx";
import { useBackToClose } from "./panel.ts";

const t = texts({ close: ["Close", "关闭"], cancel: ["Cancel", "取消"], save: ["Save", "保存"] });

const shown = signal<VNode | null>(null);

/** Show a component that draws a `Dialog`, in place of any other. */
export function openDialog<P extends object>(component: ComponentType<P>, props: P) {
  shown.value = h(component, props) as VNode;
}

export function closeDialog() {
  shown.value = null;
}

addEventListener("popstate", closeDialog);

export const Dialogs = () => shown.value;

interface Props {
  title: string;
  /** A picker and a drawer show no title bar. */
  kind?: "form" | "wide" | "picker" | "drawer";
  onClose?(): void;
  children: ComponentChildren;
}

/** A modal dialog, open for as long as it is drawn. Focus starts at `data-autofocus`. */
export function Dialog({ title, kind = "form", onClose = closeDialog, children }: Props) {
  const service = useMachine(dialog.machine, {
    id: useId(),
    open: true,
    preventScroll: false,
    "aria-label": title,
    onOpenChange: ({ open }) => open || onClose(),
  });
  useBackToClose(onClose);
  const api = dialog.connect(service, normalizeProps);
  return (
    <div {...api.getPositionerProps()} class={`overlay ${kind}`}>
      <div {...api.getContentProps()} class="dialog">
        {(kind === "form" || kind === "wide") && (
          <div class="dialog-head">
            <h2>{title}</h2>
            <IconButton icon={X} label={t("close")} onClick={onClose} />
          </div>
        )}
        {children}
      </div>
    </div>
  );
}

interface FormProps {
  title: string;
  form: ReturnType<typeof useSubmit>;
  /** The one that submits. */
  button: ComponentProps<typeof Button>;
  children: ComponentChildren;
}

export function FormDialog({ title, form, button, children }: FormProps) {
  return (
    <Dialog title={title}>
      <form class="stack" onSubmit={form.submit}>
        {children}
        {form.refusal}
        <div class="buttons">
          <Button onClick={closeDialog}>{t("cancel")}</Button>
          <Button type="submit" kind="primary" {...button} />
        </div>
      </form>
    </Dialog>
  );
}

interface TextRequest {
  title: string;
  value: string;
  multiline?: boolean;
  /** Of the button, if that is not "Save". */
  label?: string;
  save(value: string): Promise<unknown>;
}

function TextDialog({ title, value, multiline, label, save }: TextRequest) {
  const form = useSubmit(({ text = "" }) => save(text).then(closeDialog));
  const field = { name: "text", "aria-label": title, defaultValue: value, "data-autofocus": true };
  return (
    <FormDialog title={title} form={form} button={{ children: label ?? t("save") }}>
      {multiline ? (
        <textarea {...field} rows={6} required />
      ) : (
        <input {...field} autocomplete="off" required onFocus={(e) => e.currentTarget.select()} />
      )}
    </FormDialog>
  );
}

/** Ask for a text. The dialog stays, with the reason, if saving it fails. */
export const askText = (request: TextRequest) => openDialog(TextDialog, request);

interface Confirmation {
  title: string;
  text: string;
  label: string;
  danger?: boolean;
  run(): unknown;
}

function ConfirmationDialog({ title, text, label, danger, run }: Confirmation) {
  const confirm = async () => {
    closeDialog();
    await run();
  };
  return (
    <Dialog title={title}>
      <div class="stack">
        <p>{text}</p>
        <div class="buttons">
          <Button onClick={closeDialog}>{t("cancel")}</Button>
          <Button kind={danger ? "danger" : "primary"} onClick={confirm}>
            {label}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

export const askFirst = (confirmation: Confirmation) =>
  openDialog(ConfirmationDialog, confirmation);
