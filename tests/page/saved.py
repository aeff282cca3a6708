"""Session files as terminal pi leaves them."""

import base64
import json
import random
import struct
import uuid
import zlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

PNG = (Path(__file__).parents[2] / "services/gateway/web/public/icon-192.png").read_bytes()
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}


def noise(side):
    """A PNG that does not compress: three bytes a pixel."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = b"".join(b"\0" + random.Random(row).randbytes(side * 3) for row in range(side))
    head = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return PNG[:8] + b"".join(map(chunk, (head, b"IDAT" + zlib.compress(pixels), b"IEND")))


def text(words):
    return {"type": "text", "text": words}


class Saved:
    def __init__(self, pibus, cwd):
        self.file = pibus.sessions / f"--{cwd.name}--" / f"{uuid.uuid4()}.jsonl"
        self.leaf = None
        self._at = datetime.now(UTC) - timedelta(hours=1)
        header = {"type": "session", "version": 3, "id": self.file.stem, "cwd": str(cwd)}
        self.lines = [json.dumps(header | {"timestamp": self._at.isoformat()})]

    def add(self, kind, **fields):
        self._at += timedelta(milliseconds=100)
        head = {"type": kind, "id": f"{len(self.lines):08x}", "parentId": self.leaf}
        self.lines.append(json.dumps(head | {"timestamp": self._at.isoformat()} | fields))
        self.leaf = head["id"]
        return self

    def say(self, role, *content, **fields):
        message = {"role": role, "content": content, "timestamp": 0, **fields}
        return self.add("message", message=message)

    def answer(self, *content):
        usage = {"input": 9, "output": 1, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 10}
        model = {"api": "openai-completions", "provider": "scripted", "model": "scripted-thinker"}
        usage["cost"] = {"total": 0}
        return self.say("assistant", *content, **model, usage=usage, stopReason="stop")

    def turn(self, prompt, answer):
        return self.say("user", text(prompt)).answer(text(answer))

    def tool(self, name, arguments, *result):
        call = f"call-{len(self.lines)}"
        self.answer({"type": "toolCall", "id": call, "name": name, "arguments": arguments})
        return self.say("toolResult", *result, toolCallId=call, toolName=name, isError=False)

    def write(self):
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_text("".join(f"{line}\n" for line in self.lines))
        return self.file
