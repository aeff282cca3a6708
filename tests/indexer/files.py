"""Session files as pi writes them, made entry by entry."""

import json
import secrets
from datetime import UTC, datetime, timedelta

from tests.support.model import MODEL, PROVIDER

START = datetime(2026, 3, 1, 12, tzinfo=UTC)
LAST = object()


def line(value):
    """As JSON.stringify: only half an emoji is escaped."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def text(words):
    return {"type": "text", "text": words}


def usage(tokens=10, cost=0.5):
    counts = {"input": tokens, "output": 2 * tokens, "cacheRead": 3, "cacheWrite": 4}
    prices = dict.fromkeys(counts, 0) | {"total": cost}
    return counts | {"totalTokens": sum(counts.values()), "cost": prices}


class Session:
    """Entries gather in memory. `save` appends those that are not yet in the file."""

    def __init__(self, root, cwd, *, version=3, at=START, **header):
        self.at, self.version, self.cwd = at, version, cwd
        self.path = root / f"--{cwd.name}--" / f"{secrets.token_hex(6)}.jsonl"
        self.header = {"type": "session", "version": version, "id": self.path.stem}
        self.header |= {"timestamp": self._time(), "cwd": str(cwd), **header}
        if version == 1:
            del self.header["version"]
        self.entries = []
        self._saved = 0

    @property
    def file(self):
        return str(self.path)

    @property
    def lines(self):
        return [line(self.header), *map(line, self.entries)]

    def add(self, kind, parent=LAST, /, **fields):
        """Return the entry's id."""
        self.at += timedelta(seconds=1)
        entry = {"type": kind}
        if self.version > 1:
            if parent is LAST:
                parent = self.entries[-1]["id"] if self.entries else None
            entry |= {"id": secrets.token_hex(6), "parentId": parent}
        self.entries.append(entry | {"timestamp": self._time()} | fields)
        return self.entries[-1].get("id")

    def message(self, role, content, parent=LAST, **fields):
        message = {"role": role, "content": content, **fields}
        message["timestamp"] = int(self.at.timestamp() * 1000)
        return self.add("message", parent, message=message)

    def user(self, words, parent=LAST):
        return self.message("user", [text(words)], parent)

    def answer(self, words, *blocks, parent=LAST, model=MODEL, **cost):
        names = {"api": "openai-completions", "provider": PROVIDER, "model": model}
        content = [text(words), *blocks]
        return self.message(
            "assistant", content, parent, **names, usage=usage(**cost), stopReason="stop"
        )

    def result(self, *blocks, **fields):
        names = {"toolCallId": "call", "toolName": "bash", "isError": False}
        return self.message("toolResult", list(blocks), **names, **fields)

    def chat(self, *texts):
        """Prompts and answers in turn, saved."""
        for number, words in enumerate(texts):
            (self.answer if number % 2 else self.user)(words)
        return self.save()

    def save(self):
        lines = self.lines
        self.append(b"".join(lines[self._saved :]))
        self._saved = len(lines)
        return self

    def append(self, data):
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def _time(self):
        return self.at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def ids(entries):
    return [entry["id"] for entry in entries]


def get(pibus, route, **query):
    response = pibus.http.get(f"/api/{route}", params=query)
    assert response.status_code == 200, response.text
    return response.json()


def post(pibus, route, **body):
    response = pibus.http.post(f"/api/{route}", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def listed(pibus, cwd, field="file", **query):
    return [row[field] for row in get(pibus, "sessions", cwd=cwd, **query)["sessions"]]


def found(pibus, q, **query):
    return [hit["entryId"] for hit in get(pibus, "search", q=q, **query)["hits"]]
