"""Stand-ins for Anthropic's Messages and OpenAI's Responses, which refuse what those refuse.

Each answer thinks first, because thinking that is sent back is where the rules are strictest.
"""

import json
import re
import secrets
from collections import deque
from http.server import BaseHTTPRequestHandler
from itertools import pairwise

from tests.support.loopback import LoopbackServer

WINDOW = 32_000
_THOUGHT = "Let me see."
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def _blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of(kind, field, items):
    return sorted(item[field] for item in items if item.get("type") == kind)


class Anthropic:
    api = "anthropic-messages"

    @staticmethod
    def broken_rules(body, issued):
        turns = []
        for message in body["messages"]:
            if not turns or turns[-1][0] != message["role"]:
                turns.append((message["role"], []))
            turns[-1][1].extend(_blocks(message))
            if not _blocks(message):
                yield "a message is empty"
        if (turns[0][0], turns[-1][0]) != ("user", "user"):
            yield "the first and the last message must be the user's"
        for (_, before), (_, after) in pairwise([("", []), *turns, ("", [])]):
            calls = _of("tool_use", "id", before)
            if calls != _of("tool_result", "tool_use_id", after[: len(calls)]):
                yield "each tool_use needs its tool_result at the start of the next message"
            if len(_of("tool_result", "tool_use_id", after)) != len(calls):
                yield "a tool_result has no tool_use"
            for block in after:
                if block["type"] == "text" and not block["text"].strip():
                    yield "a text block is empty"
                if block["type"] == "thinking" and block["signature"] not in issued:
                    yield "a thinking block has an invalid signature"
                if block["type"] == "image" and block["source"]["media_type"] not in _IMAGE_TYPES:
                    yield "an image has an unsupported type"
        if body["max_tokens"] <= body.get("thinking", {}).get("budget_tokens", 0):
            yield "max_tokens must be greater than the thinking budget"

    @staticmethod
    def events(text, command, tokens, signature):
        usage = {"input_tokens": tokens, "output_tokens": 0}
        yield "message_start", {"message": {"id": "msg", "model": "strict", "usage": usage}}
        thought = [
            {"type": "thinking_delta", "thinking": _THOUGHT},
            {"type": "signature_delta", "signature": signature},
        ]
        answer = {"type": "text", "text": ""}, [{"type": "text_delta", "text": text}]
        if command:
            call = {"type": "tool_use", "id": f"toolu_{signature}", "name": "bash", "input": {}}
            answer = call, [{"type": "input_json_delta", "partial_json": command}]
        for index, (block, deltas) in enumerate([({"type": "thinking"}, thought), answer]):
            yield "content_block_start", {"index": index, "content_block": block}
            for delta in deltas:
                yield "content_block_delta", {"index": index, "delta": delta}
            yield "content_block_stop", {"index": index}
        end = {"stop_reason": "tool_use" if command else "end_turn"}
        yield "message_delta", {"delta": end, "usage": {"output_tokens": len(text) // 4 + 1}}
        yield "message_stop", {}


class Responses:
    api = "openai-responses"

    @staticmethod
    def broken_rules(body, issued):
        items = body["input"]
        if _of("function_call", "call_id", items) != _of("function_call_output", "call_id", items):
            yield "each function_call needs one function_call_output"
        for before, item in pairwise([{}, *items, {}]):
            signature = before.get("encrypted_content")
            if before.get("type") == "reasoning" and signature not in issued:
                yield "a reasoning item cannot be verified"
            # An answer's ids end in its signature.
            own = item.get("id", "").partition("_")[2] if item.get("type") != "reasoning" else ""
            if (signature or own in issued) and signature != own:
                yield "a reasoning item and the item that followed it must be sent together"
            for part in item["content"] if isinstance(item.get("content"), list) else ():
                kind = re.match(r"data:(.*?);base64,", part.get("image_url", ""))
                if part["type"] == "input_image" and not (kind and kind[1] in _IMAGE_TYPES):
                    yield "an image is invalid"
        if body.get("max_output_tokens", 16) < 16:
            yield "max_output_tokens is below 16"

    @staticmethod
    def events(text, command, tokens, signature):
        thought = {"type": "reasoning", "id": f"rs_{signature}", "encrypted_content": signature}
        thought["summary"] = [{"type": "summary_text", "text": _THOUGHT}]
        answer = {"type": "message", "id": f"msg_{signature}", "role": "assistant"}
        answer["content"] = [{"type": "output_text", "text": text}]
        if command:
            answer = {"type": "function_call", "id": f"fc_{signature}", "name": "bash"}
            answer |= {"call_id": f"call_{signature}", "arguments": command}
        for index, item in enumerate([thought, answer]):
            yield "response.output_item.added", {"output_index": index, "item": item}
            yield "response.output_item.done", {"output_index": index, "item": item}
        usage = {"input_tokens": tokens, "output_tokens": len(text) // 4 + 1}
        usage["total_tokens"] = sum(usage.values())
        yield "response.completed", {"response": {"status": "completed", "usage": usage}}


class StrictModel(LoopbackServer):
    """It runs each of `commands` through bash, and else says `answer`."""

    def __init__(self, dialect):
        super().__init__(_Handler)
        self._server.model = self
        self.dialect, self.answer, self.commands = dialect, "Done", deque()
        self.bodies, self.refusals, self.issued = [], [], set()

    def write_agent_folder(self, folder, settings=None):
        model = {"id": "strict", "reasoning": True, "input": ["text", "image"]}
        provider = {"baseUrl": self.url, "api": self.dialect.api}
        provider |= {
            "apiKey": "k",
            "models": [model | {"contextWindow": WINDOW, "maxTokens": 8000}],
        }
        defaults = {"defaultProvider": "strict", "defaultModel": "strict"}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"strict": provider}}))
        (folder / "settings.json").write_text(json.dumps(defaults | (settings or {})))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, raw = self.server.model, self.rfile.read(int(self.headers["content-length"]))
        body, tokens, signature = json.loads(raw), len(raw) // 4, secrets.token_hex(8)
        model.bodies.append(body)
        broken = [*model.dialect.broken_rules(body, model.issued)]
        broken += ["prompt is too long"] * (tokens > WINDOW)
        model.refusals += broken
        self.send_response(400 if broken else 200)
        self.send_header("content-type", "application/json" if broken else "text/event-stream")
        self.end_headers()
        if broken:
            self.wfile.write(json.dumps({"error": {"message": broken[0]}}).encode())
            return
        model.issued.add(signature)
        text, command = model.answer if body.get("tools") else "## Goal\nA strict summary.", None
        if body.get("tools") and model.commands:
            command = json.dumps({"command": model.commands.popleft()})
        for kind, data in model.dialect.events(text, command, tokens, signature):
            self.wfile.write(
                f"event: {kind}\ndata: {json.dumps(data | {'type': kind})}\n\n".encode()
            )

    def log_message(self, *_):
        pass
