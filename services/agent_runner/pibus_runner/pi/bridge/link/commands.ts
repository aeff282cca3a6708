// RPC mode's commands, carried out on a terminal's session.
import type { AgentSession, RpcCommand } from "@earendil-works/pi-coding-agent";

type Commands = {
  [Type in RpcCommand["type"]]?: (
    session: AgentSession,
    command: Extract<RpcCommand, { type: Type }>,
  ) => unknown;
};

const models = (session: AgentSession) => session.modelRuntime.getAvailableSnapshot();
const REMOTE = { source: "rpc" } as const;

export const COMMANDS: Commands = {
  // The response is due when pi has taken the prompt, and not when the run ends.
  prompt: (session, { message, images, streamingBehavior }) =>
    new Promise((resolve, reject) => {
      const preflightResult = (disposition: string | boolean) => {
        if (disposition) resolve(disposition === true ? {} : { disposition });
      };
      const options = { ...REMOTE, images, streamingBehavior, preflightResult };
      session.prompt(message, options).catch(reject);
    }),
  steer: async (s, c) => ({ disposition: await s.steer(c.message, c.images, REMOTE) }),
  follow_up: async (s, c) => ({ disposition: await s.followUp(c.message, c.images, REMOTE) }),
  // Not the method that the link has wrapped to hear the terminal take its queue back.
  clear_queue: (s) => Object.getPrototypeOf(s).clearQueue.call(s),
  abort: (s) => s.abort(),
  abort_bash: (s) => s.abortBash(),
  abort_retry: (s) => s.abortRetry(),
  compact: (s, c) => s.compact(c.customInstructions),
  export_html: async (s, c) => ({ path: await s.exportToHtml(c.outputPath) }),

  async set_model(session, { provider, modelId }) {
    const model = models(session).find((m) => m.provider === provider && m.id === modelId);
    if (!model) throw new Error(`Model not found: ${provider}/${modelId}`);
    await session.setModel(model);
    return model;
  },
  cycle_model: async (s) => (await s.cycleModel()) ?? null,
  set_thinking_level: (s, c) => s.setThinkingLevel(c.level),
  cycle_thinking_level(session) {
    const level = session.cycleThinkingLevel();
    return level ? { level } : null;
  },
  set_steering_mode: (s, c) => s.setSteeringMode(c.mode),
  set_follow_up_mode: (s, c) => s.setFollowUpMode(c.mode),
  set_auto_compaction: (s, c) => s.setAutoCompactionEnabled(c.enabled),
  set_auto_retry: (s, c) => s.setAutoRetryEnabled(c.enabled),
  set_session_name(session, { name }) {
    if (!name.trim()) throw new Error("The name is empty.");
    session.setSessionName(name.trim());
  },

  get_state(s) {
    const { model, thinkingLevel, isStreaming, isCompacting, steeringMode, followUpMode } = s;
    const { sessionFile, sessionId, sessionName, autoCompactionEnabled, pendingMessageCount } = s;
    return {
      ...{ model, thinkingLevel, isStreaming, isCompacting, steeringMode, followUpMode },
      ...{ sessionFile, sessionId, sessionName, autoCompactionEnabled, pendingMessageCount },
      messageCount: s.messages.length,
    };
  },
  get_entries({ sessionManager: manager }, { since }) {
    const entries = manager.getEntries();
    const after = entries.findLastIndex(({ id }) => id === since) + 1;
    if (since !== undefined && !after) throw new Error(`Entry not found: ${since}`);
    return { entries: entries.slice(after), leafId: manager.getLeafId() };
  },
  get_tree: ({ sessionManager: m }) => ({ tree: m.getTree(), leafId: m.getLeafId() }),
  get_messages: ({ messages }) => ({ messages }),
  get_fork_messages: (s) => ({ messages: s.getUserMessagesForForking() }),
  get_last_assistant_text: (s) => ({ text: s.getLastAssistantText() }),
  get_session_stats: (s) => s.getSessionStats(),
  get_available_models: (s) => ({ models: models(s) }),
  get_available_thinking_levels: (s) => ({ levels: s.getAvailableThinkingLevels() }),
};
