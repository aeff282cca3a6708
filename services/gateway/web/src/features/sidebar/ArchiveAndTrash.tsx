/** Sessions that were put away: the archive and the trash. */

import "./archiveAndTrash.css";
import { useState } from "preact/hooks";
import { dateTime } from "../../lib/format.ts";
import { address, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import type { SessionList, SessionRow, TrashItem, TrashList } from "../../protocol/generated.ts";
import { projectName } from "../../session/lists.ts";
import { useNotices } from "../../session/server.ts";
import { Button } from "../../ui/Button.tsx";
import { closeDialog, Dialog } from "../../ui/Dialog.tsx";
import { useGet } from "../../ui/loading.tsx";
import { change, restore, rowHref } from "./rowActions.ts";
import { titleOf } from "./SessionLink.tsx";

const t = texts({
  title: ["Archive and trash", "归档与回收站"],
  archive: ["Archive", "归档"],
  trash: ["Trash", "回收站"],
  empty: ["Nothing here.", "这里是空的。"],
  more: ["Show more", "显示更多"],
  unarchive: ["Unarchive", "取消归档"],
  restore: ["Restore", "恢复"],
  erase: ["Delete for good", "永久删除"],
  cancel: ["Cancel", "取消"],
  sure: ["Really delete?", "确定删除？"],
});

const PAGE_ROWS = 50;

const Facts = ({ row, at }: { row: SessionRow; at: number }) => (
  <div class="clip muted">
    {projectName(row)} · {dateTime(at)}
  </div>
);

export function ArchiveAndTrash() {
  const changes = useNotices("trash_changed", "marks_changed");
  const [limit, setLimit] = useState(PAGE_ROWS);
  const [doomed, setDoomed] = useState("");
  const archived = { all: true, archived: "only", limit };
  const archive = useGet<SessionList>("api/sessions", archived, [changes]);
  const trash = useGet<TrashList>("api/trash", {}, [changes]);
  const erase = ({ id, session }: TrashItem) =>
    send("DELETE", address("api/trash", { id, site: session.site }));
  return (
    <Dialog title={t("title")} kind="wide">
      <div class="shelf">
        <h3>{t("archive")}</h3>
        <ul aria-label={t("archive")}>
          {archive.value?.sessions.map((row) => (
            <li key={row.key}>
              <a class="grow" href={rowHref(row)} onClick={closeDialog}>
                <div class="clip">{titleOf(row)}</div>
                <Facts row={row} at={row.updatedAt} />
              </a>
              <Button onClick={() => change(row, "mark", { archived: false })}>
                {t("unarchive")}
              </Button>
            </li>
          ))}
        </ul>
        {archive.value?.next && (
          <Button onClick={() => setLimit(limit + PAGE_ROWS)}>{t("more")}</Button>
        )}
        <p class="muted">{archive.error ?? (archive.value?.total === 0 && t("empty"))}</p>
        <h3>{t("trash")}</h3>
        <ul aria-label={t("trash")}>
          {trash.value?.items.map((item) => (
            <li key={item.id}>
              <div class="grow">
                <div class="clip">{titleOf(item.session)}</div>
                <Facts row={item.session} at={item.deletedAt} />
              </div>
              {doomed === item.id ? (
                <Button key="erase" kind="danger" onClick={() => erase(item)}>
                  {t("sure")}
                </Button>
              ) : (
                <Button key="restore" onClick={() => restore(item)}>
                  {t("restore")}
                </Button>
              )}
              {/* One button asks and cancels, so that a second click, tap or Enter erases nothing. */}
              <Button
                key="ask"
                class="ask"
                kind={doomed === item.id ? "plain" : "danger"}
                onClick={() => setDoomed(doomed === item.id ? "" : item.id)}
              >
                {t(doomed === item.id ? "cancel" : "erase")}
              </Button>
            </li>
          ))}
        </ul>
        <p class="muted">{trash.error ?? (trash.value?.items.length === 0 && t("empty"))}</p>
      </div>
    </Dialog>
  );
}
