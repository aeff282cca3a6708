import { texts } from "../lib/i18n.ts";

/** One wording for a session's state in the header, the sidebar, the overview and the tab's title. */
export const statusName = texts({
  connecting: ["Connecting", "连接中"],
  reconnecting: ["Reconnecting", "重新连接中"],
  stalled: ["No answer from the server", "服务器没有响应"],
  starting: ["Starting", "正在启动"],
  refused: ["Not connected", "未连接"],
  offline: ["Offline", "离线"],
  outage: ["Agent unreachable", "无法连接代理"],
  waiting: ["Waiting for you", "等你回应"],
  compacting: ["Compacting", "压缩中"],
  working: ["Working", "运行中"],
  background: ["Working in the background", "后台运行中"],
  interrupted: ["Interrupted", "已中断"],
  ready: ["Connected", "已连接"],
  idle: ["Idle", "空闲"],
  done: ["Finished", "已完成"],
  failed: ["Failed", "运行失败"],
});
