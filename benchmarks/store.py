"""Generates a session store like a heavy user's: `python -m benchmarks.store FOLDER [SCALE]`.

The same seed gives the same bytes. Entries average 1.1 KB, of which tool results are half; words
follow Zipf's law, and every tool result has a hash of its own, so the vocabulary keeps growing.
"""

import os
import random
import sys
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from msgspec.json import encode

SESSIONS = 1000
SESSION_BYTES = 350_000
LARGE_BYTES = 40_000_000
RARE_WORD = "quillwort"
"""In five prompts."""
RARE_CHINESE = "鹦鹉"
"""In the same five."""
COMMON_WORD = "the"

_START_MS = 1_767_225_600_000
_YEAR_MS = 365 * 86_400_000
_MODELS = [("anthropic", "claude-sonnet-4-5"), ("openai", "gpt-5.1-codex"), ("zai", "glm-4.6")]
_COMMON = "the to and of a in is that it for this with file now test not we error on line from"
_SYLLABLES = [c + v for c in "bcdfghlmnprstvw" for v in ("a", "e", "i", "o", "u", "er", "on", "in")]


@dataclass
class Store:
    root: Path
    projects: list[Path]
    files: list[Path]
    """Oldest first, without the large one."""
    large: Path
    """The newest session, in the first project."""


class _Text:
    """Stretches of one long generated text, because drawing each word would take minutes."""

    def __init__(self, rng):
        self._rng = rng
        made_up = ("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(60_000))
        words = [*_COMMON.split(), *made_up]
        weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

        def draw(count):
            return rng.choices(words, cum_weights=weights, k=count)

        self._prose = " ".join(w + rng.choice(["", "", "", "", ",", ".\n"]) for w in draw(400_000))
        shapes = [
            "\tconst {0}{1} = await {2}.{3}({4});",
            '\tif ({0} !== "{1}") {{ return {2}[{3}_{4}]; }}',
            "\t\t// {0} {1} {2} {3} {4}",
            'import {{ {0}, {1} }} from "../{2}/{3}-{4}.js";',
            "\t{0}.{1}(({2}) => {3}.{4} ?? 0) // → ✓",
        ]
        lines = rng.choices(shapes, weights=[40, 30, 20, 9, 1], k=120_000)
        self._code = "\n".join(shape.format(*draw(5)) for shape in lines)
        self._chinese = "".join(chr(0x4E00 + int(rng.expovariate(1 / 600))) for _ in range(50_000))
        self._paths = ["src/{}/{}-{}.ts".format(*draw(3)) for _ in range(3000)]

    def prose(self, mean):
        return self._cut(self._prose, mean)

    def code(self, mean):
        return self._cut(self._code, mean)

    def chinese(self, mean):
        return self._cut(self._chinese, mean)

    def path(self):
        return self._rng.choice(self._paths)

    def _cut(self, text, mean):
        size = min(int(self._rng.lognormvariate(-0.72, 1.2) * mean) + 10, 40_000)
        start = self._rng.randrange(len(text) - size)
        return text[start : start + size]


class _Session:
    def __init__(self, rng, text, cwd, at):
        self._rng, self._text, self.at = rng, text, at
        self._provider, self._model = rng.choice(_MODELS)
        self._last = None
        self.id = str(uuid.UUID(int=rng.getrandbits(128)))
        self.started = _iso(at)
        header = {"type": "session", "version": 3, "id": self.id, "timestamp": self.started}
        self.lines = [encode(header | {"cwd": str(cwd)})]
        self.size = 0
        self.add("model_change", provider=self._provider, modelId=self._model)
        self.add("thinking_level_change", thinkingLevel="medium")

    def add(self, kind, **fields):
        self.at += self._rng.randrange(200, 5000)
        name = f"{self._rng.getrandbits(12):03x}{len(self.lines):05x}"
        head = {"type": kind, "id": name, "parentId": self._last, "timestamp": _iso(self.at)}
        self.lines.append(encode(head | fields))
        self.size += len(self.lines[-1]) + 1
        self._last = name

    def turn(self, planted=""):
        rng, text = self._rng, self._text
        prompt = text.chinese(40) if rng.random() < 0.05 else text.prose(150)
        self._say("user", [_block(prompt + planted)])
        for _ in range(rng.randrange(9)):
            tool, arguments = rng.choice(
                [
                    ("read", {"path": text.path()}),
                    ("bash", {"command": f"grep -rn {text.prose(8)!r} {text.path()}"}),
                    ("edit", {"path": text.path(), "oldText": text.code(400), "newText": ""}),
                ]
            )
            if tool == "edit":
                arguments["newText"] = arguments["oldText"] + text.code(100)
            call = {"type": "toolCall", "id": f"call_{rng.getrandbits(96):024x}", "name": tool}
            self._answer([_block(text.prose(90)), call | {"arguments": arguments}], "toolUse")
            output = [_block(f"{text.code(950)}\n{rng.getrandbits(28):07x}")]
            self._say("toolResult", output, toolCallId=call["id"], toolName=tool, isError=False)
        self._answer([_block(text.prose(600))], "stop")

    def _answer(self, content, reason):
        tokens = {"input": 3, "output": self._rng.randrange(900), "cacheRead": self.size // 4}
        tokens["cacheWrite"] = self._rng.randrange(3000)
        cost = {name: round(count * 3e-7, 7) for name, count in tokens.items()}
        cost["total"] = round(sum(cost.values()), 7)
        usage = tokens | {"totalTokens": sum(tokens.values()), "cost": cost}
        names = {"api": "anthropic-messages", "provider": self._provider, "model": self._model}
        self._say("assistant", content, **names, usage=usage, stopReason=reason)

    def _say(self, role, content, **fields):
        message = {"role": role, "content": content, **fields, "timestamp": self.at}
        self.add("message", message=message)


def generate(root, projects_folder, scale=1.0, seed=1):
    """Write `scale` times 1,000 sessions and one large one, and make their projects' folders."""
    rng = random.Random(seed)
    text = _Text(rng)
    count = max(round(SESSIONS * scale), 5)
    projects = [Path(projects_folder) / f"project-{n}" for n in range(max(count // 50, 1))]
    for project in projects:
        project.mkdir(parents=True, exist_ok=True)
    planted = set(rng.sample(range(count), 5))

    def write(number, cwd, size):
        session = _Session(rng, text, cwd, _START_MS + _YEAR_MS * number // count)
        session.turn(f" {RARE_WORD} {RARE_CHINESE}" if number in planted else "")
        if rng.random() < 0.2:
            session.add("session_info", name=" ".join(text.prose(30).split()))
        while session.size < size:
            session.turn()
        folder = Path(root) / f"--{str(cwd)[1:].replace('/', '-')}--"
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{session.started.replace(':', '-').replace('.', '-')}_{session.id}.jsonl"
        path.write_bytes(b"\n".join(session.lines) + b"\n")
        os.utime(path, ns=(session.at * 10**6, session.at * 10**6))
        return path

    sizes = (rng.lognormvariate(-0.5, 1) * SESSION_BYTES for _ in range(count))
    files = [write(number, rng.choice(projects), size) for number, size in enumerate(sizes)]
    return Store(
        Path(root), projects, files, write(count, projects[0], LARGE_BYTES * min(scale, 1))
    )


def _block(text):
    return {"type": "text", "text": text}


def _iso(at):
    return datetime.fromtimestamp(at / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    generate(target / "sessions", target / "projects", float(sys.argv[2]) if sys.argv[2:] else 1)
