import * as menu from "@zag-js/menu";
import { normalizeProps, useMachine } from "@zag-js/preact";
import { Check } from "lucide-preact";
import { type ComponentChildren, Fragment } from "preact";
import { useId, useRef } from "preact/hooks";
import { type Action, Keys, perform } from "./action.tsx";

interface Props {
  label: string;
  /** Called only while the menu is open. */
  actions(): Action[];
  onOpen?(): void;
  class?: string;
  placement?: "bottom-end" | "top-start";
  children: ComponentChildren;
}

/** Into the top layer: in a virtualized list, later rows would cover the menu. */
const raise = (layer: HTMLElement | null) => {
  if (layer) queueMicrotask(() => layer.isConnected && layer.showPopover());
};

export function Menu({ label, actions, onOpen, placement = "bottom-end", ...trigger }: Props) {
  const items = useRef<Action[]>([]);
  const service = useMachine(menu.machine, {
    id: useId(),
    positioning: { placement, strategy: "fixed", gutter: 4 },
    onOpenChange: ({ open }) => open && onOpen?.(),
    onSelect({ value }) {
      const action = items.current[Number(value)];
      // After the menu has given the focus back, so that a dialog can take it.
      if (action) requestAnimationFrame(() => perform(action));
    },
  });
  const api = menu.connect(service, normalizeProps);
  if (api.open) items.current = actions();
  return (
    <>
      <button
        {...api.getTriggerProps()}
        class={`button quiet ${trigger.class ?? "icon"}`}
        aria-label={label}
        title={label}
      >
        {trigger.children}
      </button>
      {api.open && (
        <div {...api.getPositionerProps()} class="menu-layer" popover="manual" ref={raise}>
          <div {...api.getContentProps()} class="menu">
            {items.current.map(({ label, icon: Icon, keys, checked, danger, divided }, index) => (
              <Fragment key={label}>
                {divided && index > 0 && <hr />}
                <div
                  {...api.getItemProps({ value: String(index) })}
                  {...(checked !== undefined && {
                    role: "menuitemcheckbox",
                    "aria-checked": checked,
                  })}
                  class={danger ? "option danger" : "option"}
                >
                  {Icon && <Icon />}
                  <span class="grow">{label}</span>
                  {keys && <Keys keys={keys} />}
                  {checked && <Check class="accent" />}
                </div>
              </Fragment>
            ))}
          </div>
        </div>
      )}
    </>
  );
}
