import { CircleAlert, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";

const ICONS = { info: Info, warning: TriangleAlert, error: CircleAlert };

interface Props {
  tone?: keyof typeof ICONS;
  title?: string;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function Callout({ tone = "info", title, actions, children }: Props) {
  const Icon = ICONS[tone];
  return (
    <div class={`callout ${tone}`}>
      <Icon />
      <div class="callout-text">
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {actions && <div class="callout-actions">{actions}</div>}
    </div>
  );
}

export const Errors = ({ texts }: { texts: (string | undefined)[] }) =>
  texts.filter(Boolean).map((text) => (
    <Callout key={text} tone="error">
      {text}
    </Callout>
  ));
