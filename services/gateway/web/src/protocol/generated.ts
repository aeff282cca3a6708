// Written by scripts/generate_types.py from pibus_proto. Do not edit.

export interface Addresses {
  local: string;
  remote: Array<string>;
}

export interface AgentChanged {
  type: "agent_changed";
  site: string;
  key: string;
  file: string;
  cwd: string;
  activity: "background" | "compacting" | "idle" | "interrupted" | "starting" | "stopped" | "waiting" | "working";
  ended: "aborted" | "done" | "failed" | "interrupted" | null;
  at: number;
}

export interface AgentInfo {
  key: string;
  site: string;
  runner: string;
  file: string;
  cwd: string;
  sessionKey: string;
  host: "pibus" | "terminal";
  pid: number;
  alive: boolean;
  state: "idle" | "streaming";
  activity: "background" | "compacting" | "idle" | "interrupted" | "starting" | "stopped" | "waiting" | "working";
  busy: boolean;
  hasClients: boolean;
  clientCount: number;
  pendingRequests: number;
  startedAt: number;
  lastActivityAt: number;
  uptimeMs: number;
  bufferedEvents: number;
  lastUserPrompt: LastPrompt | null;
  step: Step | null;
}

export interface AgentList {
  count: number;
  idleTimeoutMs: number;
  maxLifetimeMs: number;
  agents: Array<AgentInfo>;
}

export interface Attention {
  site: string;
  key: string;
  file: string;
  cwd: string;
  title: string;
  reason: "done" | "failed" | "interrupted" | "waiting";
  at: number;
  unread: boolean;
  text: string;
  report: RunReport | null;
}

export interface AttentionChanged {
  type: "attention_changed";
  key: string;
  attention: Attention | null;
}

export interface AttentionList {
  sessions: Array<Attention>;
}

export interface BackfillEnd {
  type: "backfill_end";
  streaming: boolean;
  state: "idle" | "streaming";
  cursor: string;
}

export interface BackfillStart {
  type: "backfill_start";
  count: number;
  reset: boolean;
  site: string;
  key: string;
  file: string;
  cwd: string;
  leafId: string | null;
}

export interface BackgroundJob {
  label: string;
  since: number;
  pid: number | null;
  tag: string | null;
}

export interface BranchOutline {
  site: string;
  key: string;
  leafId: string;
  total: number;
  turns: Array<Turn>;
}

export interface Change {
  path: string;
  kind: "added" | "conflicted" | "deleted" | "modified" | "removed_from_git" | "renamed" | "untracked";
  renamedFrom: string | null;
  added: number | null;
  removed: number | null;
  oldMode: string | null;
  newMode: string | null;
}

export interface Changes {
  branch: string | null;
  files: Array<Change>;
  total: number;
  added: number;
  removed: number;
  counted: boolean;
  base: string | null;
}

export interface ChangesQuery {
  cwd: string;
  path: string;
  scope: "branch" | "session" | "turn" | "uncommitted";
  file: string;
  entry: string;
}

export interface Channel {
  id: string;
  kind: "apprise" | "push";
  name: string;
  failure: ChannelFailure | null;
}

export interface ChannelFailure {
  at: number;
  reason: string;
}

export interface ChannelList {
  channels: Array<Channel>;
}

export interface ChannelQuery {
  id: string;
  site: string | null;
}

export interface Checkout {
  branch: string | null;
  changes: number;
  project: string | null;
  base: string | null;
  unmerged: number;
  remote: string | null;
  unpushed: number | null;
  trusted: boolean;
}

export interface CommitDraft {
  paths: Array<string> | null;
}

export interface CompactionStatus {
  phase: "applied" | "cramped" | "failed" | "off" | "offline" | "pi_press" | "ready" | "summarizing" | "unfit" | "watching";
  window: number;
  startAt: number;
  piThreshold: number;
}

export interface ConfigChanged {
  type: "config_changed";
  site: string;
}

export interface DeviceList {
  devices: Array<SignedInDevice>;
}

export interface DeviceName {
  id: string;
  name: string;
}

export interface DeviceQuery {
  id: string;
}

export interface DialogsUpdate {
  type: "dialogs_update";
  open: Array<string>;
}

export interface DraftChanged {
  type: "draft_changed";
  site: string;
  path: string;
  device: string;
}

export interface DraftUpdate {
  text: string;
  device: string;
  base: number;
  file: string | null;
  cwd: string;
  site: string | null;
}

export interface EndedWork {
  labels: Array<string>;
  cause: string;
}

export interface Endpoint {
  models: Array<string>;
  contextWindow: number | null;
  images: boolean;
  reasoning: boolean;
}

export interface EndpointModels {
  models: Array<string>;
}

export interface EndpointQuery {
  baseUrl: string;
  key: string;
  provider: string;
  site: string | null;
}

export interface EntryQuery {
  file: string;
  entry: string;
  digest: string | null;
  block: number;
}

export interface Erased {
  vacated: string | null;
}

export interface Error {
  type: "error";
  code: string;
  message: string;
  cause?: "agent_in_folder" | "bad_address" | "bad_file_name" | "bad_key" | "bad_name" | "base_elsewhere" | "built_in" | "cannot_queue" | "changed_since" | "credentials" | "disk_full" | "edited_elsewhere" | "empty" | "git_failed" | "git_slow" | "host_not_allowed" | "in_terminal" | "invalid_file" | "locked" | "merging" | "model_unavailable" | "name_taken" | "needs_git" | "no_branch" | "no_change" | "no_commit" | "no_entry" | "no_folder" | "no_git" | "no_messages" | "no_model_list" | "no_models" | "no_provider" | "no_remote" | "no_repository" | "no_session" | "no_site" | "no_such_base" | "no_terminal" | "no_worktree" | "not_a_file" | "not_a_session" | "not_in_encoding" | "not_in_trash" | "not_interrupted" | "not_waiting" | "only_staged" | "origin_not_allowed" | "outside_project" | "outside_store" | "partial_merge" | "provider_signed_in" | "queue_too_large" | "read_only" | "rebuilding" | "revoked" | "rewritten" | "secret_in_address" | "several_sites" | "shutting_down" | "site_offline" | "snapshots_off" | "terminal_full" | "too_many_devices" | "too_many_terminals" | "too_many_tokens" | "uncommitted" | "uncommitted_in_base" | "unrecorded" | "unresolved" | "untrusted" | "went_on" | "work_at_stake" | "working" | "working_here" | "wrong_code" | "wrong_token" | null;
  about?: string | null;
}

export interface ExportQuery {
  file: string;
  format: "jsonl" | "markdown";
  leaf: string | null;
}

export interface ExtensionFrame {
  type: "extension_frame";
  name: string;
  place: "above" | "below" | "footer" | "panel";
  lines: Array<string> | null;
  columns: number;
  questions: Array<string>;
  takesKeys: boolean;
}

export interface FileChanged {
  type: "file_changed";
  file: string;
}

export interface FileChanges {
  files: number;
  added: number;
  removed: number;
}

export interface FileContent {
  kind: "binary" | "image" | "text";
  content: string;
  size: number;
  truncated: boolean;
  version: string;
}

export interface FileMatches {
  paths: Array<string>;
}

export interface FileSearch {
  cwd: string;
  q: string;
  limit: number;
}

export interface FileStep {
  entry: string;
  kind: "move" | "restore" | "turn";
  endedAt: number;
  files: number;
  added: number;
  removed: number;
  paths: Array<string>;
  unrecorded: Array<string>;
  doubt: "cut_off" | "late" | "shared" | null;
}

export interface FileSteps {
  steps: Array<FileStep>;
  off: "failed" | "too_large" | null;
  detail: string;
}

export interface FolderEntry {
  name: string;
  isFolder: boolean;
}

export interface FolderListing {
  path: string;
  entries: Array<FolderEntry>;
  truncated: boolean;
}

export interface History {
  site: string;
  key: string;
  file: string;
  cwd: string;
  header: { [key: string]: unknown } | null;
  session: SessionRow | null;
  model: ModelName | null;
  thinkingLevel: string;
  leafId: string;
  active: boolean;
  total: number;
  start: number;
  hasBefore: boolean;
  hasAfter: boolean;
  cursor: string | null;
  skipped: Array<SkippedLine>;
  skippedCount: number;
  entries: Array<{ [key: string]: unknown }>;
}

export interface HistoryHead {
  site: string;
  key: string;
  file: string;
  cwd: string;
  header: { [key: string]: unknown } | null;
  session: SessionRow | null;
  model: ModelName | null;
  thinkingLevel: string;
  leafId: string;
  active: boolean;
  total: number;
  start: number;
  hasBefore: boolean;
  hasAfter: boolean;
  cursor: string | null;
  skipped: Array<SkippedLine>;
  skippedCount: number;
}

export interface HistoryQuery {
  file: string;
  limit: number | null;
  before: string | null;
  after: string | null;
  around: string | null;
  leaf: string | null;
  light: boolean;
}

export interface Hit {
  site: string;
  key: string;
  file: string;
  cwd: string;
  title: string;
  entryId: string;
  kind: "answer" | "command" | "output" | "path" | "prompt" | "summary" | "thinking" | "title";
  at: number;
  snippet: string;
  parts: Array<string>;
  position: string;
}

export interface Hits {
  next: string | null;
  scan: Scan;
  hits: Array<Hit>;
}

export interface Image {
  type: "image";
  data: string;
  mimeType: string;
}

export interface InFolder {
  cwd: string;
  site: string | null;
}

export interface InboxItem {
  id: string;
  state: "accepted" | "queued" | "returned" | "uncertain";
  reason: string | null;
}

export interface InboxUpdate {
  type: "inbox_update";
  messages: Array<InboxItem>;
}

export interface Instructions {
  systemPrompt: string;
  tools: Array<ToolOffered>;
}

export interface InterruptionEnd {
  type: "interruption_end";
}

export interface Job {
  id: string;
  state: "done" | "failed" | "running";
  error: string;
  output: string;
  steps: Array<SignInStep>;
  question: SignInQuestion | null;
}

export interface JobAnswer {
  id: string;
  number: number;
  text: string;
}

export interface JobQuery {
  id: string;
}

export interface LastPrompt {
  text: string;
  isSteer: boolean;
  at: number;
}

export interface LinkStatus {
  installed: boolean;
  folder: string;
  command: Array<string>;
}

export interface ListQuery {
  cwd: string | null;
  limit: number | null;
  cursor: string | null;
  archived: "exclude" | "include" | "only";
  pinned: boolean | null;
  subagentsOf: string | null;
}

export interface Losses {
  uncommitted: Array<string>;
  ignored: Array<string>;
  commits: Array<string>;
}

export interface MadeWorktree {
  path: string;
  branch: string;
  setup: "done" | "failed" | "none" | "untrusted";
  output: string;
}

export interface MarkRequest {
  file: string;
  pinned: boolean | null;
  archived: boolean | null;
  site: string | null;
}

export interface MarksChanged {
  type: "marks_changed";
  site: string;
  key: string;
  pinned: boolean;
  archived: boolean;
}

export interface McpChange {
  action: "add" | "disable" | "enable" | "remove";
  name: string;
  scope: "project" | "user";
  target: string;
  cwd: string;
  site: string | null;
}

export interface McpServer {
  name: string;
  scope: "global" | "project";
  source: string;
  enabled: boolean;
  state: string;
  tools: Array<string>;
  override: string;
  error: string;
}

export interface McpServers {
  servers: Array<McpServer>;
  errors: Array<string>;
}

export interface Merge {
  cwd: string;
  busy: Array<string>;
}

export interface Merged {
  ok: boolean;
  output: string;
  branch: string;
  base: string;
  conflicts: Array<string>;
}

export interface ModelName {
  provider: string;
  id: string;
  name: string;
}

export interface NewCommit {
  message: string;
  paths: Array<string> | null;
  cwd: string;
  site: string | null;
}

export interface NewEndpoint {
  provider: string;
  baseUrl: string;
  models: Array<string>;
  key: string;
  contextWindow: number | null;
  images: boolean;
  reasoning: boolean;
  site: string | null;
}

export interface NewFolder {
  parent: string;
  name: string;
  site: string | null;
}

export interface NewKey {
  provider: string;
  key: string;
  site: string | null;
}

export interface NewSignIn {
  provider: string;
  site: string | null;
}

export interface NewWorktree {
  name: string;
  base: string | null;
  withChanges: boolean;
  cwd: string;
  site: string | null;
}

export interface Notice {
  type: "notice";
  level: "error" | "info" | "warning";
  code: string;
  message: string;
}

export interface Omitted {
  bytes: number;
  url: string;
}

export interface OutlineQuery {
  file: string;
  leaf: string | null;
}

export interface Package {
  source: string;
  scope: "project" | "user";
  installed: boolean;
  version: string;
}

export interface PackageChange {
  action: "install" | "remove" | "update";
  source: string;
  scope: "project" | "user";
  cwd: string;
  site: string | null;
}

export interface Pairing {
  local: string;
  remote: Array<string>;
  code: string;
  expires: number;
}

export interface Patch {
  lines: Array<PatchLine>;
  binary: boolean;
  truncated: boolean;
  lineEnds: "crlf" | "lf" | null;
  lastNewline: "added" | "removed" | null;
  version: string;
}

export interface PatchLine {
  sign: " " | "+" | "-" | "gap";
  number: number | null;
  text: string;
}

export interface PiExit {
  type: "pi_exit";
  code: number | null;
  error: string | null;
  reason: "crash" | "handover" | "idle" | "lifetime" | "moved" | "runner_lost" | "shutdown" | "stopped" | "terminal";
  interrupted: boolean;
  leafId: string;
  at: number;
}

export interface PiStart {
  type: "pi_start";
  file: string;
  cwd: string;
  at: number;
}

export interface Picture {
  mimeType: string;
  data: string;
}

export interface Piece {
  file: string;
  generation: string;
  form: "full" | "jsonl" | "light" | "markdown";
  leaf: number;
  start: number;
  stop: number;
  isLast: boolean;
}

export interface Pong {
  type: "pong";
}

export interface Preferences {
  privateNotices: boolean;
  autoName: boolean;
}

export interface PreferencesChanged {
  type: "preferences_changed";
}

export interface PreferencesUpdate {
  privateNotices: boolean | null;
  autoName: boolean | null;
}

export interface Project {
  site: string;
  cwd: string;
  name: string;
  exists: boolean;
  sessionCount: number;
  archivedCount: number;
  updatedAt: number;
  worktrees: Array<string>;
}

export interface ProjectChanged {
  type: "project_changed";
  site: string;
}

export interface ProjectList {
  scan: Scan;
  projects: Array<Project>;
}

export interface ProjectPath {
  cwd: string;
  path: string;
}

export interface Provider {
  id: string;
  name: string;
  credential: "key" | "subscription" | null;
  baseUrl: string | null;
  declared: boolean;
  models: Array<string>;
  endpoint: Endpoint | null;
}

export interface ProviderName {
  provider: string;
}

export interface Providers {
  providers: Array<Provider>;
  offered: { [key: string]: string };
  problems: Array<string>;
  subscriptions: { [key: string]: string };
}

export interface PushEndpoint {
  endpoint: string;
}

export interface PushFailure {
  at: number;
  status: number | null;
}

export interface PushKey {
  key: string;
}

export interface PushKeys {
  p256dh: string;
  auth: string;
}

export interface PushTarget {
  endpoint: string;
  keys: PushKeys;
  language: "en" | "zh";
  host: string;
  site: string | null;
}

export interface Ran {
  ok: boolean;
  output: string;
}

export interface Removal {
  path: string;
  cwd: string;
  force: boolean;
  busy: Array<string>;
}

export interface Removed {
  path: string;
  keptBranch: string | null;
}

export interface Rename {
  file: string;
  name: string;
  site: string | null;
}

export interface Resource {
  kind: "extensions" | "prompts" | "skills";
  name: string;
  path: string;
  scope: "project" | "user";
  enabled: boolean;
  description: string;
  package: string;
  errors: Array<string>;
}

export interface ResourceSwitch {
  kind: "extensions" | "prompts" | "skills";
  path: string;
  enabled: boolean;
  cwd: string;
  site: string | null;
}

export interface Resources {
  cwd: string;
  trusted: boolean;
  packages: Array<Package>;
  resources: Array<Resource>;
  problems: Array<string>;
}

export interface Response {
  type: "response";
  command: string;
  success: boolean;
  data?: unknown;
  error?: string | null;
  code?: string | null;
  cause?: "agent_in_folder" | "bad_address" | "bad_file_name" | "bad_key" | "bad_name" | "base_elsewhere" | "built_in" | "cannot_queue" | "changed_since" | "credentials" | "disk_full" | "edited_elsewhere" | "empty" | "git_failed" | "git_slow" | "host_not_allowed" | "in_terminal" | "invalid_file" | "locked" | "merging" | "model_unavailable" | "name_taken" | "needs_git" | "no_branch" | "no_change" | "no_commit" | "no_entry" | "no_folder" | "no_git" | "no_messages" | "no_model_list" | "no_models" | "no_provider" | "no_remote" | "no_repository" | "no_session" | "no_site" | "no_such_base" | "no_terminal" | "no_worktree" | "not_a_file" | "not_a_session" | "not_in_encoding" | "not_in_trash" | "not_interrupted" | "not_waiting" | "only_staged" | "origin_not_allowed" | "outside_project" | "outside_store" | "partial_merge" | "provider_signed_in" | "queue_too_large" | "read_only" | "rebuilding" | "revoked" | "rewritten" | "secret_in_address" | "several_sites" | "shutting_down" | "site_offline" | "snapshots_off" | "terminal_full" | "too_many_devices" | "too_many_terminals" | "too_many_tokens" | "uncommitted" | "uncommitted_in_base" | "unrecorded" | "unresolved" | "untrusted" | "went_on" | "work_at_stake" | "working" | "working_here" | "wrong_code" | "wrong_token" | null;
  about?: string | null;
}

export interface Restored {
  files: Array<Change>;
  total: number;
  conflicts: Array<string>;
  unrecorded: Array<string>;
  shared: boolean;
  entryId: string | null;
}

export interface RunReport {
  cost: number;
  ms: number;
  changes: FileChanges;
}

export interface RunnerStatus {
  type: "runner_status";
  online: boolean;
  reason: string | null;
}

export interface SavedPath {
  path: string;
}

export interface SavedText {
  cwd: string;
  path: string;
  content: string;
  version: string;
  force: boolean;
  site: string | null;
}

export interface Scan {
  stage: "counts" | "done" | "titles";
  done: number;
  total: number;
  unreachable: Array<string>;
}

export interface ScanProgress {
  type: "scan_progress";
  site: string;
  scan: Scan;
}

export interface SearchQuery {
  q: string;
  cwd: string | null;
  file: string | null;
  tools: boolean;
  words: boolean;
  limit: number;
  cursor: string | null;
}

export interface Seen {
  key: string;
  at: number;
  site: string | null;
}

export interface SessionList {
  cwd: string | null;
  total: number;
  next: string | null;
  scan: Scan;
  sessions: Array<SessionRow>;
}

export interface SessionRow {
  site: string;
  key: string;
  file: string;
  name: string;
  cwd: string;
  id: string;
  timestamp: string;
  updatedAt: number;
  title: string;
  named: boolean;
  firstUser: string;
  messageCount: number;
  model: ModelName | null;
  tokens: number;
  cost: number;
  parent: string | null;
  counted: boolean;
  pinned: boolean;
  archived: boolean;
  state: "background" | "compacting" | "idle" | "interrupted" | "starting" | "stopped" | "waiting" | "working";
  project: string;
  subagentOf: string | null;
}

export interface SessionState {
  type: "session_state";
  model: { [key: string]: unknown } | null;
  thinkingLevel: string;
  steeringMode: string;
  followUpMode: string;
  autoCompactionEnabled: boolean;
  sessionName: string | null;
}

export interface SessionSwitched {
  type: "session_switched";
  file: string;
}

export interface SessionTree {
  site: string;
  key: string;
  leafId: string;
  nodes: Array<TreeNode>;
}

export interface SessionsChanged {
  type: "sessions_changed";
  site: string;
  sessions: Array<SessionRow>;
  removed: Array<string>;
  reload: boolean;
}

export interface SharedDraft {
  text: string;
  device: string;
  at: number;
}

export interface ShellEnd {
  type: "shell_end";
  id: string;
  result: { [key: string]: unknown };
}

export interface ShellStart {
  type: "shell_start";
  id: string;
  command: string;
  excludeFromContext: boolean;
  at: number;
}

export interface ShellsUpdate {
  type: "shells_update";
  open: Array<string>;
}

export interface SignInOption {
  id: string;
  label: string;
}

export interface SignInQuestion {
  number: number;
  type: string;
  message: string;
  placeholder: string;
  options: Array<SignInOption>;
}

export interface SignInStep {
  type: string;
  message: string;
  url: string;
  instructions: string;
  userCode: string;
  verificationUri: string;
}

export interface SignedInDevice {
  id: string;
  name: string;
  signedInAt: number;
  usedAt: number;
  current: boolean;
}

export interface SiteConfig {
  home: string;
  serverCwd: string;
}

export interface SkippedLine {
  line: number;
  reason: string;
  cutsContext: boolean;
}

export interface Spend {
  requests: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  tokens: number;
  cost: number;
}

export interface StateUpdate {
  type: "state_update";
  name: string;
  value: unknown;
}

export interface Step {
  kind: "asking_model" | "retrying" | "thinking" | "tool" | "writing";
  call: string;
}

export interface Subscribed {
  failure?: PushFailure | null;
}

export interface Subscription {
  endpoint: string;
  keys: PushKeys;
  language: "en" | "zh";
  host: string;
  site: string | null;
  signIn: string;
  failure: PushFailure | null;
  told: number;
}

export interface Terminal {
  id: string;
  cwd: string;
  startedAt: number;
  program: string;
  busy: boolean;
}

export interface Terminals {
  terminals: Array<Terminal>;
}

export interface TerminalsChanged {
  type: "terminals_changed";
  site: string;
}

export interface ToolOffered {
  name: string;
  description: string;
  parameters: unknown;
  source: string;
  active: boolean;
}

export interface ToolOutputDelta {
  type: "tool_output";
  id: string;
  delta: string;
}

export interface TrashChanged {
  type: "trash_changed";
  site: string;
}

export interface TrashItem {
  id: string;
  deletedAt: number;
  session: SessionRow;
}

export interface TrashList {
  items: Array<TrashItem>;
}

export interface TrashRequest {
  id: string;
  site: string | null;
}

export interface TreeNode {
  id: string;
  parentId: string | null;
  type: string;
  role: string | null;
  text: string;
  label: string | null;
  at: number;
  active: boolean;
  hidden: number;
}

export interface TreeQuery {
  file: string;
  brief: boolean;
  internal: boolean;
}

export interface Trust {
  cwd: string;
  resources: Array<string>;
  trusted: boolean;
  decided: boolean;
  decidedFor: string | null;
}

export interface TrustDecision {
  cwd: string;
  trusted: boolean;
  site: string | null;
}

export interface Turn {
  id: string;
  kind: "compaction" | "prompt";
  index: number;
  text: string;
  at: number;
}

export interface Upload {
  name: string;
  data: string;
}

export interface Usage {
  scan: Scan;
  total: Spend;
  days: { [key: string]: Spend };
  models: { [key: string]: Spend };
  projects: { [key: string]: Spend };
  rows: Array<UsageRow>;
}

export interface UsageQuery {
  cwd: string | null;
  file: string | null;
  since: string | null;
  until: string | null;
  tz: string;
}

export interface UsageRow {
  requests: number;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  tokens: number;
  cost: number;
  site: string;
  day: string;
  cwd: string;
  project: string;
  model: string;
}

export interface UserPrompt {
  type: "remote_user_prompt";
  sender: string;
  messageId: string;
  message: string;
  images: Array<Image>;
  isSteer: boolean;
  behavior: "followUp" | "prompt" | "steer";
  at: number;
}

export interface Worktree {
  path: string;
  branch: string | null;
  main: boolean;
  exists: boolean;
}

export interface Worktrees {
  worktrees: Array<Worktree>;
}

export type BusRecord =
  | PiStart
  | PiExit
  | InterruptionEnd
  | SessionState
  | UserPrompt
  | InboxUpdate
  | DialogsUpdate
  | ToolOutputDelta
  | ShellStart
  | ShellEnd
  | ShellsUpdate
  | Notice
  | StateUpdate
  | ExtensionFrame
  | SessionSwitched
  | BackfillStart
  | BackfillEnd
  | RunnerStatus
  | Error
  | Pong
  | Response;

export type BusNotice =
  | AgentChanged
  | SessionsChanged
  | ScanProgress
  | MarksChanged
  | TrashChanged
  | ConfigChanged
  | ProjectChanged
  | TerminalsChanged
  | AttentionChanged
  | DraftChanged
  | PreferencesChanged;
