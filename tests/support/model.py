"""The scripted model: an OpenAI-completions server on loopback that real pi talks to.

    gate = Gate(at=50)
    prompt = model.script(
        Turn(think="Let me look.", tools=[("bash", {"command": "ls"})]),
        Turn(words=100, rate=400, gate=gate),
    )
    ...send `prompt`...
    await until(gate.reached)      # exactly 50 words are out
    gate.release()
    assert answer == model.requests_for(prompt)[-1].sent

It runs in a thread of its own, so synchronous and asynchronous callers use it alike.
"""

import asyncio
import json
import re
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

PROVIDER = "scripted"
MODEL = "scripted-thinker"
"""The default. It reasons and reads images."""
PLAIN_MODEL = "scripted-plain"

_MARKER = re.compile(r"script-[0-9a-f]{10}")
_IMAGE = re.compile(rb'"data:image/[^"]*"')
_BYTES_PER_TOKEN = 4
_WORDS_PER_WRITE = 200


class Gate:
    """Holds an answer once `at` words of it are out; past the last word, before its end."""

    def __init__(self, at=0):
        self.at = at
        self._reached = False
        self._released = Future()
        self._released.set_running_or_notify_cancel()  # a client that leaves does not cancel it

    def reached(self):
        return self._reached

    def release(self):
        if not self._released.done():
            self._released.set_result(None)

    async def _hold(self):
        self._reached = True
        await asyncio.wrap_future(self._released)


@dataclass(kw_only=True)
class Turn:
    """One answer: thinking, then text, then tool calls."""

    think: str = ""
    say: str = ""
    words: int = 0
    """Say "w0 w1 w2 ... " instead, with `prefix` for "w"."""
    prefix: str = "w"
    rate: float = 0
    """Words a second. 0 is as fast as they go."""
    tools: Sequence[tuple[str, dict]] = ()
    gate: Gate | Sequence[Gate] = ()
    delay: float = 0
    """Seconds before the first byte."""
    status: int = 200
    error: str = "The scripted model refuses."
    silent: bool = False
    """Never answer."""
    hang_up: bool = False
    """Close the connection after the text, without finishing."""
    finish: str = ""
    """Report this reason for ending, such as "length", instead of the true one."""
    prompt_tokens: int | None = None
    """Report this instead of the request's size."""

    @property
    def text(self):
        return self.say or "".join(f"{self.prefix}{n} " for n in range(self.words))


@dataclass
class Request:
    """What pi asked, and what really went out in reply. Times are `time.monotonic()`."""

    body: dict
    prompt_tokens: int
    headers: dict[str, str] = field(default_factory=dict)
    at: float = field(default_factory=time.monotonic)
    marker: str | None = None
    status: int | None = None
    sent_words: list[str] = field(default_factory=list)
    sent_at: list[float] = field(default_factory=list)
    usage: dict | None = None
    """Set once the answer has gone out whole."""
    ended_at: float | None = None

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def user_texts(self):
        return [text_of(message) for message in self.messages if message["role"] == "user"]

    @property
    def output_limit(self):
        return self.body.get("max_completion_tokens") or self.body.get("max_tokens")

    @property
    def is_summary(self):
        return not self.body.get("tools")

    @property
    def sent(self):
        return "".join(self.sent_words)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class Model:
    """Use as a context manager."""

    unscripted: Callable[[Request], Turn]
    """Answers a prompt with no script, or past its last turn. By default, a short echo."""
    summary: Callable[[Request], Turn]
    """Answers a request without tools, which is how pi asks for a summary."""
    refuse_overflow: bool
    """As providers do, answer 400 to a request above its model's window, and cut an answer off at
    the request's output limit or the window's end."""

    def __init__(self, context_window=200_000):
        self.context_window = context_window
        self.windows = {}
        """The windows of further models, by id. Set it before `write_agent_folder`."""
        self._scripts = {}
        self.reset()

    def reset(self):
        """Forget the recorded requests and the hooks."""
        self.requests = []
        self.unscripted = lambda request: Turn(say=f"Echo: {request.user_texts[-1][:200]}")
        self.summary = lambda request: Turn(say="## Goal\nA scripted summary of the work so far.")
        self.refuse_overflow = False

    def script(self, *turns, text="Go on"):
        """Return a prompt. Requests whose latest marked prompt it is get these turns in order."""
        marker = f"script-{secrets.token_hex(5)}"
        self._scripts[marker] = deque(turns)
        return f"{text} ({marker})"

    def requests_for(self, prompt):
        return [r for r in self.requests if r.marker and r.marker in prompt]

    @property
    def summaries(self):
        return [request for request in self.requests if request.is_summary]

    def write_agent_folder(self, folder, settings=None):
        """Make `folder` a PI_CODING_AGENT_DIR for this model. `settings` go into settings.json."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        common = {
            "contextWindow": self.context_window,
            "maxTokens": min(16_384, self.context_window // 4),
            "cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0},
        }
        thinker = {"reasoning": True, "input": ["text", "image"]}
        provider = {
            "baseUrl": self.url,
            "api": "openai-completions",
            "apiKey": "scripted",
            "models": [
                {"id": MODEL, "name": "Scripted thinker", **thinker, **common},
                {"id": PLAIN_MODEL, "name": "Scripted plain", **common},
                *({"id": name, "contextWindow": size} for name, size in self.windows.items()),
            ],
        }
        defaults = {
            "defaultProvider": PROVIDER,
            "defaultModel": MODEL,
            "retry": {"maxRetries": 3, "baseDelayMs": 50},
        }
        (folder / "models.json").write_text(json.dumps({"providers": {PROVIDER: provider}}))
        (folder / "settings.json").write_text(json.dumps(defaults | (settings or {})))
        return folder

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run(started)], daemon=True)
        self._thread.start()
        self.url = f"http://127.0.0.1:{started.result(30)}/v1"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _run(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        # asyncio sets TCP_NODELAY on every connection.
        server = await asyncio.start_server(self._connected, "127.0.0.1", 0)
        started.set_result(server.sockets[0].getsockname()[1])
        await self._stop.wait()
        server.close()

    async def _connected(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", head)[1]))
            request = Request(json.loads(body), len(_IMAGE.sub(b"", body)) // _BYTES_PER_TOKEN)
            lines = (line.partition(": ") for line in head.decode().splitlines()[1:])
            request.headers = {name.lower(): value for name, _, value in lines}
            answering = asyncio.create_task(_answer(self._turn_for(request), request, writer))
            self.requests.append(request)
            left = asyncio.create_task(_until_closed(reader))
            await asyncio.wait([answering, left], return_when=asyncio.FIRST_COMPLETED)
            request.ended_at = time.monotonic()
            left.cancel()
            answering.cancel()
            await answering
        writer.close()

    def _turn_for(self, request):
        if not request.is_summary:
            request.marker = _latest_marker(request.messages)
        if not self.refuse_overflow:
            return self._scripted(request)
        window = self.windows.get(request.body["model"], self.context_window)
        if request.prompt_tokens > window:
            return Turn(
                status=400,
                error=f"This model's maximum context length is {window} tokens. "
                f"However, your messages resulted in {request.prompt_tokens} tokens.",
            )
        turn = self._scripted(request)
        most = min(request.output_limit or window, window - request.prompt_tokens)
        if len(turn.think + turn.text + json.dumps(turn.tools)) <= most * _BYTES_PER_TOKEN:
            return turn
        said = turn.text[: most * _BYTES_PER_TOKEN]
        return replace(turn, think="", say=said, words=0, tools=(), finish="length")

    def _scripted(self, request):
        if request.is_summary:
            return self.summary(request)
        turns = self._scripts.get(request.marker)
        return turns.popleft() if turns else self.unscripted(request)


def _latest_marker(messages):
    """Tool call ids carry the marker too, so a script goes on after its prompt is compacted."""
    for message in reversed(messages):
        text = text_of(message) if message["role"] == "user" else message.get("tool_call_id", "")
        if found := _MARKER.findall(text):
            return found[-1]
    return None


async def _until_closed(reader):
    with suppress(ConnectionError):
        await reader.read()


def _head(status, kind):
    return f"HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n".encode()


def _event(delta, finish=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return b"data: %b\n\n" % json.dumps({"id": "scripted", "choices": [choice], **more}).encode()


def _split(text):
    return re.findall(r"\s*\S+\s*|\s+", text)


async def _answer(turn, request, writer):
    await asyncio.sleep(turn.delay)
    if turn.silent:
        await asyncio.Event().wait()
    gates = [turn.gate] if isinstance(turn.gate, Gate) else sorted(turn.gate, key=lambda g: g.at)
    if turn.status != 200:
        for gate in gates:
            await gate._hold()
        request.status = turn.status
        error = json.dumps({"error": {"message": turn.error}})
        writer.write(_head(turn.status, "application/json") + error.encode())
        return
    request.status = 200
    writer.write(_head(200, "text/event-stream") + _event({"role": "assistant"}))
    await _stream(writer, "reasoning_content", _split(turn.think), turn.rate, [], [])

    words = _split(turn.text)
    for gate in [*gates, None]:
        stretch = words[len(request.sent_words) : gate.at if gate else None]
        await _stream(writer, "content", stretch, turn.rate, request.sent_words, request.sent_at)
        if gate:
            await gate._hold()
    if turn.hang_up:
        return

    size = len(turn.think) + len(turn.text)
    for index, (name, arguments) in enumerate(turn.tools):
        text = json.dumps(arguments)
        size += len(text)
        call = {"id": f"{request.marker or 'call'}-{secrets.token_hex(4)}", "type": "function"}
        for part in (
            {**call, "function": {"name": name, "arguments": text[: len(text) // 2]}},
            {"function": {"arguments": text[len(text) // 2 :]}},
        ):
            writer.write(_event({"tool_calls": [{"index": index, **part}]}))
    usage = {
        "prompt_tokens": turn.prompt_tokens or request.prompt_tokens,
        "completion_tokens": size // _BYTES_PER_TOKEN + 1,
    }
    request.usage = usage | {"total_tokens": sum(usage.values())}
    finish = turn.finish or ("tool_calls" if turn.tools else "stop")
    writer.write(_event({}, finish, usage=request.usage))
    writer.write(b"data: [DONE]\n\n")
    await writer.drain()


async def _stream(writer, key, words, rate, sent, sent_at):
    """One event a word. Pacing follows the clock, so a late word does not delay the rest."""
    before, after = _event({key: "@"}).split(b'"@"')
    began, step = time.monotonic(), 1 if rate else _WORDS_PER_WRITE
    for start in range(0, len(words), step):
        await asyncio.sleep(began + start / rate - time.monotonic() if rate else 0)
        some = words[start : start + step]
        data = b"".join(before + json.dumps(word).encode() + after for word in some)
        sent_at.extend([time.monotonic()] * len(some))
        sent.extend(some)
        writer.write(data)
        await writer.drain()
