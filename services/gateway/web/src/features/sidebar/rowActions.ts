import { Archive, ArchiveRestore, Pencil, Pin, PinOff, Trash2 } from "lucide-preact";
import { address, post, send } from "../../lib/http.ts";
import { texts } from "../../lib/i18n.ts";
import { navigate, newSessionHref, route, sessionHref } from "../../lib/router.ts";
import type { SessionRow, TrashItem } from "../../protocol/generated.ts";
import { current } from "../../session/current.ts";
import { putRows } from "../../session/lists.ts";
import { siteParam } from "../../session/server.ts";
import type { Action } from "../../ui/action.tsx";
import { askText } from "../../ui/Dialog.tsx";
import { toast } from "../../ui/toast.tsx";
import { takeBack } from "../composer/submit.ts";

const t = texts({
  rename: ["Rename", "重命名"],
  pin: ["Pin", "置顶"],
  unpin: ["Unpin", "取消置顶"],
  archive: ["Archive", "归档"],
  unarchive: ["Unarchive", "取消归档"],
  delete: ["Delete", "删除"],
  archived: ["Session archived", "会话已归档"],
  deleted: ["Session moved to the trash", "会话已移到回收站"],
  undo: ["Undo", "撤销"],
});

export const rowHref = (row: Pick<SessionRow, "file" | "site">, more = {}) =>
  sessionHref({ file: row.file, site: siteParam(row.site) }, more);

export async function change({ file, site }: SessionRow, what: "rename" | "mark", body: object) {
  putRows([await post<SessionRow>(`api/session/${what}`, { file, site, ...body })]);
}

export async function restore({ id, session }: TrashItem) {
  const row = await post<SessionRow>("api/trash/restore", { id, site: session.site });
  putRows([row]);
  return row;
}

async function archive(row: SessionRow) {
  await change(row, "mark", { archived: !row.archived });
  const run = () => change(row, "mark", { archived: false });
  if (!row.archived) toast({ text: t("archived"), action: { label: t("undo"), run } });
}

async function discard(row: SessionRow) {
  const { file, site, cwd, key } = row;
  // The server would keep the queue as the draft too, but only a browser can keep its images.
  const open = current.value;
  if (open?.query.file === file) {
    const queued = [...open.state.value.inbox].map(([messageId, item]) => ({ ...item, messageId }));
    await takeBack(open, queued);
  }
  const item = await send<TrashItem>("DELETE", address("api/session", { file, site }));
  putRows([], (other) => other.key === key);
  const wasOpen = route.value.params.file === file;
  if (wasOpen) navigate(newSessionHref({ cwd, site: siteParam(site) }), { replace: true });
  const run = () => restore(item).then((back) => wasOpen && navigate(rowHref(back)));
  toast({ text: t("deleted"), action: { label: t("undo"), run } });
}

export const renameAction = (value: string, save: (name: string) => Promise<unknown>): Action => ({
  label: t("rename"),
  icon: Pencil,
  slash: "name",
  takesArgument: true,
  divided: true,
  run: (name) => (name ? save(name) : askText({ title: t("rename"), value, save })),
});

export function rowActions(row: SessionRow): Action[] {
  return [
    renameAction(row.title, (name) => change(row, "rename", { name })),
    {
      label: t(row.pinned ? "unpin" : "pin"),
      icon: row.pinned ? PinOff : Pin,
      run: () => change(row, "mark", { pinned: !row.pinned }),
    },
    {
      label: t(row.archived ? "unarchive" : "archive"),
      icon: row.archived ? ArchiveRestore : Archive,
      run: () => archive(row),
    },
    { label: t("delete"), icon: Trash2, danger: true, run: () => discard(row) },
  ];
}
