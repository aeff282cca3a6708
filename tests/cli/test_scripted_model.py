"""Real pi against the scripted model, on which every other test stands."""

import json
import subprocess

import pytest

from tests.support.model import Gate, Model, Turn
from tests.support.programs import clean_environment, pi_command
from tests.support.waiting import until_sync


@pytest.fixture
def ask(tmp_path):
    def ask(model, prompt):
        return subprocess.Popen(
            [*pi_command(), "--mode", "json", "--no-session", prompt],
            env=clean_environment(model.write_agent_folder(tmp_path / "agent")),
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )

    return ask


def messages(pi):
    events = map(json.loads, pi.communicate()[0].splitlines())
    return [event["message"] for event in events if event["type"] == "message_end"]


def test_pi_retries_thinks_runs_a_tool_and_gets_every_word(model, ask):
    gate = Gate(at=7)
    answer = Turn(words=3000, gate=gate)
    prompt = model.script(
        Turn(status=503),
        Turn(think="Let me add.", tools=[("bash", {"command": "echo $((40 + 2))"})]),
        answer,
    )
    with ask(model, prompt) as pi:
        until_sync(gate.reached)
        held = model.requests_for(prompt)[-1].sent
        gate.release()
        *_, call, result, last = messages(pi)
    assert held == "w0 w1 w2 w3 w4 w5 w6 "
    assert call["content"][0]["thinking"] == "Let me add."
    assert result["content"][0]["text"] == "42\n"
    assert last["content"][0]["text"] == answer.text == model.requests[-1].sent
    assert last["usage"]["input"] == model.requests[-1].prompt_tokens
    assert [request.status for request in model.requests_for(prompt)] == [503, 200, 200]


def test_a_request_above_the_window_is_refused(ask):
    with Model(context_window=20_000) as model:
        model.refuse_overflow = True
        with ask(model, "word " * 20_000) as pi:
            assert "maximum context length" in messages(pi)[-1]["errorMessage"]
