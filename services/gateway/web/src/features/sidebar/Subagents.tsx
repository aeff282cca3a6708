import { computed } from "@preact/signals";
import type { ComponentProps } from "preact";
import { useEffect, useState } from "preact/hooks";
import { texts } from "../../lib/i18n.ts";
import type { SessionRow } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";
import { detailsOf } from "../../session/details.ts";
import { readRows, rows } from "../../session/lists.ts";
import { refreshes, retryLater } from "../../session/server.ts";
import { SessionLink } from "./SessionLink.tsx";

const t = texts({ more: ["More subagents", "更多子代理"] });

const ROWS = 8;

/** The sessions of a session's subagents, newest first. They are rows of the list around them. */
function Subagents({ of, now }: { of: SessionRow; now: number }) {
  const { file, site } = of;
  const [limit, setLimit] = useState(ROWS);
  const isOne = (row: SessionRow) => row.subagentOf === file && row.site === site;
  useEffect(() => {
    const query = { subagentsOf: file, site, all: true, archived: "include", limit: limit + 1 };
    readRows(query, () => false).catch(retryLater);
  }, [file, limit, refreshes.value]);
  const found = [...rows.value.values()].filter(isOne);
  found.sort((a, b) => b.timestamp.localeCompare(a.timestamp));
  return (
    <>
      {found.slice(0, limit).map((row) => (
        <SessionLink key={row.key} row={row} nested now={now} />
      ))}
      {found.length > limit && (
        <li>
          <button type="button" class="side-more" onClick={() => setLimit(limit + ROWS)}>
            {t("more")}
          </button>
        </li>
      )}
    </>
  );
}

/** The open session or, if that is a subagent's, the one that it works for. */
export const openFamily = computed(() => {
  const open = current.value && detailsOf(current.value).row.value;
  const isParent = ({ file, site }: SessionRow) => file === open?.subagentOf && site === open.site;
  return open?.subagentOf ? [...rows.value.values()].find(isParent) : open;
});

export const Family = (props: ComponentProps<typeof SessionLink>) => (
  <>
    <SessionLink {...props} />
    {openFamily.value?.key === props.row.key && <Subagents of={props.row} now={props.now} />}
  </>
);
