"""What a client shows, by the rules of docs/protocol.md. It shares no code with the fold."""

from dataclasses import dataclass, field

DIALOGS = ("select", "confirm", "input", "editor")
LATEST = ("session_state", "session_info_changed", "thinking_level_changed")


def text_of(message):
    content = message.get("content", "")
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block["type"] == "text")


@dataclass
class Screen:
    entries: list = field(default_factory=list)
    running: bool = False
    partial: dict | None = None
    tools: dict = field(default_factory=dict)
    run: dict = field(default_factory=dict)
    process: dict = field(default_factory=dict)
    latest: dict = field(default_factory=dict)
    interruption: dict | None = None
    inbox: list = field(default_factory=list)
    dialogs: dict = field(default_factory=dict)
    shells: dict = field(default_factory=dict)
    notices: list = field(default_factory=list)

    def messages(self, role):
        found = [entry["message"] for entry in self.entries if entry["type"] == "message"]
        return [message for message in found if message["role"] == role]

    def texts(self, role):
        return [text_of(message) for message in self.messages(role)]

    @property
    def said(self):
        """All that the model has said, the partial answer included."""
        return "".join(self.texts("assistant")) + self.partial_text

    @property
    def partial_text(self):
        blocks = (self.partial or {}).values()
        return "".join(block["text"] for block in blocks if block["kind"] == "text")

    @property
    def waiting(self):
        """The inbox, as (text, state)."""
        return [(item["message"], item["state"]) for item in self.inbox]

    def apply(self, record):
        record = {name: value for name, value in record.items() if name != "cursor"}
        kind = record["type"]
        if kind in LATEST:
            self.latest[kind] = record
        elif kind.startswith(("compaction_", "summarization_", "queue_")):
            self.process[kind.partition("_")[0]] = record
        elif kind.startswith("auto_retry_") or kind == "turn_start":
            self.run[kind.partition("_")[0]] = record
        elif kind.startswith("tool_execution_"):
            tool = self.tools.setdefault(record["toolCallId"], {})
            tool.pop("tool_execution_update", None)
            tool.pop("more", None)
            tool[kind] = record
        elif handler := getattr(self, f"_on_{kind}", None):
            handler(record)

    def _append(self, entry):
        self.entries.append(entry)
        message = entry.get("message", {})
        if message.get("role") == "assistant":
            self.partial = None
        elif message.get("role") == "toolResult":
            self.tools.pop(message["toolCallId"], None)

    def _on_message_end(self, record):
        if "entryId" in record:
            ids = {"id": record["entryId"], "parentId": record["parentId"]}
            saved = {"timestamp": record["savedAt"], "message": record["message"]}
            self._append({"type": "message", **ids, **saved})

    def _on_entry_appended(self, record):
        self._append(record["entry"])

    def _on_message_start(self, record):
        if record["message"]["role"] == "assistant":
            self.partial = {}

    def _on_message_update(self, record):
        event = record["assistantMessageEvent"]
        kind, step = event["type"].split("_")
        block = self.partial.setdefault(event["contentIndex"], {"kind": kind, "text": ""})
        if step == "delta":
            joined = block["text"] + event["delta"]
            block["text"] = joined.encode("utf-16", "surrogatepass").decode(
                "utf-16", "surrogatepass"
            )
        elif step == "end":
            block["text"] = event.get("content", event.get("toolCall"))

    def _on_tool_output(self, record):
        tool = self.tools[record["id"]]
        tool["more"] = tool.get("more", "") + record["delta"]

    def _on_agent_start(self, _):
        self.running, self.partial, self.tools = True, None, {}
        self.notices, self.interruption = [], None

    def _on_agent_settled(self, _):
        self.running, self.partial, self.tools, self.run = False, None, {}, {}

    def _on_pi_start(self, _):
        self.running, self.run, self.process, self.dialogs, self.shells = False, {}, {}, {}, {}

    def _on_pi_exit(self, record):
        self._on_pi_start(record)
        if record["interrupted"]:
            self.interruption = record

    def _on_interruption_end(self, _):
        self.partial, self.tools, self.interruption = None, {}, None

    def _on_remote_user_prompt(self, record):
        others = [item for item in self.inbox if item["messageId"] != record["messageId"]]
        kept = {name: record[name] for name in ("messageId", "message", "images")}
        self.inbox = [*others, kept | {"state": "accepted", "reason": None}]

    _on_message_accepted = _on_remote_user_prompt

    def _on_inbox_update(self, record):
        known = {item["messageId"]: item for item in self.inbox}
        self.inbox = [
            known[item["id"]] | {"state": item["state"], "reason": item["reason"]}
            for item in record["messages"]
            if item["id"] in known
        ]

    def _on_extension_ui_request(self, record):
        method = record["method"]
        if method in DIALOGS:
            self.dialogs[record["id"]] = record
        elif method == "notify":
            self._on_notice(record)
        elif method != "set_editor_text":
            self.process[method, record.get("statusKey") or record.get("widgetKey")] = record

    def _on_extension_frame(self, record):
        self.process["frame", record["name"]] = record

    def _on_dialogs_update(self, record):
        self.dialogs = {id_: each for id_, each in self.dialogs.items() if id_ in record["open"]}

    def _on_notice(self, record):
        self.notices = [*self.notices, record][-20:]

    _on_extension_error = _on_notice

    def _on_shell_start(self, record):
        self.shells[record["id"]] = {"command": record["command"], "output": "", "result": None}

    def _on_bash_execution_update(self, record):
        self.shells[record["id"]]["output"] += record["delta"]

    def _on_shell_end(self, record):
        self.shells[record["id"]]["result"] = record["result"]

    def _on_shells_update(self, record):
        self.shells = {id_: each for id_, each in self.shells.items() if id_ in record["open"]}

    def _on_state_update(self, record):
        self.latest["value", record["name"]] = record["value"]
