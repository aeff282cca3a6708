/** The one place where what the server refused is put into the page's language. */

import type { Response } from "../protocol/generated.ts";
import { language } from "./i18n.ts";

/** The server's sentence is `error` in a response, and `message` in an `error` record. */
export type Refused = Pick<Response, "code" | "cause" | "about" | "error"> & { message?: string };

const BY_CAUSE: Record<NonNullable<Response["cause"]>, string> = {
  agent_in_folder: "有代理正在 {about} 中工作。请先停止，或等它完成。",
  bad_address: "地址须以 http 或 https 开头。",
  bad_file_name: "“{about}”不能用作文件或文件夹的名称。",
  bad_key: "密钥只能包含 ASCII 字母、数字和符号，不能有空格。",
  bad_name: "名称须为 1 到 64 个字母、数字、点或连字符。",
  base_elsewhere: "此工作树要合并到 {about}，请先检出该分支。",
  built_in: "/{about} 是 pi 终端界面的命令，未发送给模型。",
  cannot_queue: "扩展的命令会立即执行，不能排队。",
  changed_since: "这些文件之后又被改动过，因此未写入任何内容：{about}",
  credentials: "不显示 pi 的凭据。",
  disk_full: "{about} 所在的磁盘已满。",
  edited_elsewhere: "这条消息已在别处被修改。",
  empty: "内容不能为空。",
  git_failed: "git 执行失败：{about}",
  git_slow: "git 未能按时完成。",
  host_not_allowed: "此主机名不在 ALLOWED_HOSTS 中。",
  in_terminal: "此会话正在终端中打开。请先在终端退出 pi。",
  invalid_file: "文件内容有误，未作改动：{about}",
  locked: "{about} 正被其他程序锁定，请重试。",
  merging: "请先完成 {about} 中的合并。",
  model_unavailable: "模型 {about} 不可用，请另选一个。",
  name_taken: "名称 {about} 已被使用，请换一个。",
  no_branch: "{about} 不在任何分支上。",
  needs_git: "{about} 是子模块或需要 git 过滤器，请用 git 还原。",
  no_change: "git 没有发现 {about} 的改动。",
  no_commit: "仓库中还没有可作为起点的提交。",
  no_entry: "会话中没有这条记录。",
  no_folder: "{about} 不存在，或者不是文件夹。",
  no_git: "未安装 git。",
  no_messages: "会话中还没有消息。",
  no_model_list: "无法获取模型列表。{about}",
  no_models: "请至少填写一个模型。",
  no_provider: "没有这个提供商。",
  no_remote: "仓库没有可推送的远程仓库。",
  no_repository: "{about} 不在 git 仓库中。",
  no_session: "找不到会话 {about}。",
  no_site: "没有名为 {about} 的在线站点。",
  no_such_base: "仓库中没有名为 {about} 的分支或提交。",
  no_terminal: "该终端已结束。",
  no_worktree: "{about} 不是此仓库的工作树。",
  not_a_file: "{about} 不是普通文件。",
  not_a_session: "{about} 不是 pi 的会话文件。",
  not_in_encoding: "此文件的编码无法表示“{about}”。",
  not_in_trash: "回收站中已没有这一项。",
  not_interrupted: "会话没有被中断。",
  not_waiting: "这条消息已送达或已移除。",
  only_staged: "这些文件在磁盘上与上次提交相同，因此只取消了它们的暂存。",
  origin_not_allowed: "此来源不在 ALLOWED_ORIGINS 中。",
  outside_project: "{about} 不在项目内。",
  outside_store: "该文件不在会话目录中。",
  partial_merge: "正在合并，这次提交必须包含所有改动的文件。",
  provider_signed_in: "pi 已登录 {about}，请先移除该登录。",
  queue_too_large: "排队的消息含有图片或过长，无法转为草稿。请打开会话后再删除，或先移除这些消息。",
  read_only: "{about} 是只读的。",
  rebuilding: "正在重建索引，请稍后再试。",
  revoked: "此设备的登录已被撤销。",
  rewritten: "会话文件已被改写，请重新加载。",
  secret_in_address: "地址中不能包含密码或查询参数。",
  several_sites: "多个站点都有 {about}，请指定其中一个。",
  shutting_down: "pibus 正在关闭，不再接受新任务。",
  site_offline: "站点 {about} 已离线。",
  snapshots_off: "此文件夹无法记录快照，改动将无法撤销，因此未执行。",
  terminal_full: "程序尚未读取的输入不能超过 1 MiB。",
  too_many_devices: "订阅通知的设备已达上限。",
  too_many_terminals: "已打开 {about} 个终端，请先关闭一个。",
  too_many_tokens: "令牌输错次数过多，请一分钟后再试。",
  uncommitted: "请先提交工作树中的改动。",
  uncommitted_in_base: "要合并到的文件夹中有未提交的改动，请先在那里提交或还原：{about}",
  unresolved: "{about} 处还有冲突标记。",
  untrusted: "此操作可能运行项目的钩子和命令，请先信任该项目。",
  unrecorded: "{about} 被忽略或过大，没有快照，还原后将无法撤销。",
  went_on: "该会话删除后又在终端中继续过，请先恢复它。",
  work_at_stake: "此工作树中有别处没有的内容：{about}",
  working: "pi 正在工作。请先停止，或等它完成。",
  working_here: "另一个代理正在此文件夹中工作。请先停止它，或等它完成。",
  wrong_code: "配对码不正确、已用过或已超过十分钟，请重新生成。",
  wrong_token: "令牌不正确。",
};

/** `{detail}` is where only the words of pi, an extension or the system can tell the cause. */
const BY_CODE: Record<string, string> = {
  bad_request: "请求无效（{detail}）",
  unauthorized: "请先登录。",
  forbidden: "不允许此操作（{detail}）",
  not_found: "找不到所需的内容（{detail}）",
  folder_missing: "会话所在的文件夹已不存在。",
  too_large: "内容过大。",
  too_many: "等待处理的请求过多，请稍后再试。",
  internal: "pibus 出错了（{detail}）",
  capacity: "同时运行的代理已达上限，请先停止一个。",
  unavailable: "pibus 的部分服务暂时不可用，请稍后再试。",
};
const OTHERWISE = "操作未能完成（{detail}）";

export function sentenceOf({ code, cause, about, error, message }: Refused): string {
  const detail = error ?? message ?? "";
  if (language.value === "en") return detail;
  const sentence = (cause && BY_CAUSE[cause]) ?? BY_CODE[code ?? ""] ?? OTHERWISE;
  return sentence.replace(/\{(about|detail)\}/, (_, name) =>
    name === "about" ? (about ?? "") : detail,
  );
}
