"""A chat with a real model in llama.cpp's server, past its window. Run by `make test-model`."""

import json
import os
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx
import pytest

from tests.deploy.fleet import status_of
from tests.support import micromamba
from tests.support.model import text_of
from tests.support.ports import free_port
from tests.support.programs import PROGRAMS
from tests.support.waiting import until_sync

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW = 8192
SLOW_SECONDS = 900  # one busy core needs minutes to read a whole window

RECORDER = """import { appendFileSync } from "node:fs";
export default (pi) => pi.on("before_provider_request", ({ payload }) => {
  appendFileSync("requests.jsonl", JSON.stringify(payload) + "\\n");
});"""


def convert(folder):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    packages = ["gguf", "huggingface_hub", "numpy", "safetensors"]
    subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    script = Path(__file__).with_name("to_gguf.py")
    subprocess.run([folder / "bin/python", "-P", script, NAME, folder / "model.gguf"], check=True)


@pytest.fixture
def llama(tmp_path):
    programs = PROGRAMS.own("llama.cpp", partial(micromamba.create, "llama.cpp=*=cpu*"))
    weights = PROGRAMS.own("smollm2-135m", convert) / "model.gguf"
    port, log = free_port(), tmp_path / "llama.log"
    command = [programs / "bin/llama-server", "--model", weights, "--host", "127.0.0.1"]
    command += ["--port", port, "--ctx-size", WINDOW, "--parallel", 1, "--flash-attn", "on"]
    command += ["--threads", os.cpu_count()]
    with log.open("w") as out, subprocess.Popen([*map(str, command)], stderr=out) as server:

        def is_up():
            assert server.poll() is None, log.read_text()
            return status_of(f"http://127.0.0.1:{port}/health") == 200

        try:
            until_sync(is_up, SLOW_SECONDS)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def pibus(start_pibus, llama):
    pibus = start_pibus(model=None, start=False)
    # A model this small rambles. It is stopped after a sentence or a line, in a summary too.
    sampling = {"temperature": 0, "stop": [".", "\n"]}
    model = {"id": NAME, "contextWindow": WINDOW, "maxTokens": 256, "samplingParams": sampling}
    provider = {"baseUrl": f"{llama}/v1", "api": "openai-completions", "apiKey": "none"}
    files = {
        "models.json": {"providers": {"local": provider | {"models": [model]}}},
        "settings.json": {
            "defaultProvider": "local",
            "defaultModel": NAME,
            "httpIdleTimeoutMs": SLOW_SECONDS * 1000,
        },
        "pi-press.json": {"taskTimeoutMs": SLOW_SECONDS * 1000},
    }
    for name, content in files.items():
        (pibus.agent / name).write_text(json.dumps(content))
    (pibus.agent / "extensions").mkdir()
    (pibus.agent / "extensions" / "recorder.js").write_text(RECORDER)
    return pibus.start()


def diary(day):
    """About 500 tokens."""
    pick = random.Random(day).choice
    who = ["the baker", "my sister", "our neighbour", "the teacher", "a stranger"]
    did = ["painted", "repaired", "bought", "cleaned", "photographed"]
    what = ["the garden gate", "an old bicycle", "the kitchen window", "a wooden boat"]
    lines = [f"Then {pick(who)} {pick(did)} {pick(what)}." for _ in range(60)]
    return f"My diary of day {day}: {' '.join(lines)}\n\nName one person in it."


def lines_of(file):
    return [json.loads(line) for line in Path(file).read_text().split("\n")[:-1]]


@pytest.mark.timeout(4 * SLOW_SECONDS)
async def test_a_chat_outgrows_the_window_and_goes_on(llama, pibus, open_tab):
    tab = await open_tab(pibus, cwd=pibus.project)
    prompts = []

    def phases():
        updates = tab.of_type("state_update")
        return [update["value"]["phase"] for update in updates if update["name"] == "compaction"]

    async def say(prompt):
        prompts.append(prompt)
        await tab.send("prompt", message=prompt)  # pi answers only after any compaction
        await tab.until(lambda: len(tab.of_type("agent_settled")) == len(prompts), SLOW_SECONDS)
        await tab.until(lambda: phases()[-1] != "summarizing", SLOW_SECONDS)
        return tab.screen.texts("assistant")[-1]

    def tokens_said():
        body = {"content": "\n".join(prompts)}
        return len(httpx.post(f"{llama}/tokenize", json=body, trust_env=False).json()["tokens"])

    assert "Paris" in await say("What is the capital of France?")
    while tokens_said() <= WINDOW:
        await say(diary(len(prompts)))
    assert "Rome" in await say("What is the capital of Italy?")

    # The file has every word, and each answer is whole and came from a request that fitted.
    entries = lines_of(tab.file)
    messages = [entry["message"] for entry in entries if entry["type"] == "message"]
    answers = [message for message in messages if message["role"] == "assistant"]
    assert [text_of(message) for message in messages if message["role"] == "user"] == prompts
    assert [answer["stopReason"] for answer in answers] == ["stop"] * len(prompts)
    assert "".join(map(text_of, answers)) == tab.streamed_text
    assert all(0 < answer["usage"]["totalTokens"] < WINDOW for answer in answers)

    # Each summary is one of pibus's. One that the model did not finish was written again.
    compactions = [entry for entry in entries if entry["type"] == "compaction"]
    checkpoints = [e["data"] for e in entries if e.get("customType") == "pibus-checkpoint"]
    summaries = {checkpoint["id"]: checkpoint["summary"] for checkpoint in checkpoints}
    assert compactions
    assert all(summaries[c["details"]["pibus"]["checkpoint"]] == c["summary"] for c in compactions)
    events = json.loads(pibus.run("diagnostics", "--json", "--last", "100").stdout)["events"]
    assert {e["reason"] for e in events if e["kind"] == "failed"} <= {"cut_off", "empty"}

    # The model was last sent the summary, and the newest prompts word for word.
    sent = lines_of(pibus.project / "requests.jsonl")[-1]["messages"]
    summary, *recent = [text_of(message) for message in sent if message["role"] == "user"]
    assert checkpoints[-1]["summary"] in summary
    assert 1 < len(recent) < len(prompts)
    assert recent == prompts[-len(recent) :]

    fresh = await open_tab(pibus, file=tab.file)
    assert fresh.screen.entries == tab.screen.entries
