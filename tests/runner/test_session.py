"""A whole session, driven through an in-memory connection."""

import asyncio

import pytest

from pibus_proto.errors import Refusal
from pibus_runner.commands import handlers
from pibus_runner.pi.connection import PiGone
from pibus_runner.session.life_cycle import Hold, Signal
from tests.runner.in_memory import Bench, MemoryPi, running
from tests.support.waiting import until


@pytest.fixture
async def bench(tmp_path):
    async with running(Bench(tmp_path)) as bench:
        yield bench


def news(bench):
    return [(change.activity, change.ended) for change in bench.changes]


async def crash(bench):
    bench.pi.exit(1)
    await until(lambda: bench.screen.interruption)


async def test_a_prompt_starts_an_agent_and_its_run_is_announced(bench):
    assert (await bench.ask("prompt", message="hello"))["success"]
    bench.pi.finish("hi")
    await until(lambda: bench.screen.texts("assistant") == ["hi"] and not bench.screen.running)
    assert (bench.screen.texts("user"), bench.screen.inbox) == (["hello"], [])
    assert news(bench) == [("starting", None), ("idle", None), ("working", None), ("idle", "done")]


async def test_a_crash_hands_the_queue_back_and_continuing_sends_it_in_order(bench):
    await bench.ask("prompt", message="work")
    bench.pi.say("Half")
    for text in ("first", "second"):
        await bench.ask("follow_up", message=text)
    await crash(bench)
    assert bench.screen.waiting == [("first", "returned"), ("second", "returned")]
    assert news(bench)[-1] == ("interrupted", "interrupted")

    await bench.ask("resume")
    assert [c["args"]["text"] for c in bench.pi.calls if c["name"] == "keep_partial"] == ["Half"]
    assert bench.pi.queue["followUp"] == ["first", "second"]


async def test_messages_wait_out_a_compaction_in_their_order(bench):
    await bench.ask("set_session_name", name="x")
    bench.pi.compacting = True
    bench.pi.emit("compaction_start")
    for text in ("one", "two"):
        assert (await bench.ask("prompt", message=text))["data"] == {"disposition": "queued"}
    assert bench.pi.entries == []

    bench.pi.compacting = False
    bench.pi.emit("compaction_end")
    await until(lambda: bench.screen.waiting == [("two", "queued")])
    assert bench.screen.texts("user") == ["one"]


async def test_a_follow_up_waits_for_a_shell_command_and_a_steer_does_not(bench):
    shell = asyncio.create_task(bench.ask("bash", command="make"))
    await until(lambda: bench.pis and bench.pi.shell)
    await bench.ask("prompt", message="after it", streamingBehavior="followUp")
    await bench.ask("steer", message="now")
    assert bench.screen.waiting == [("after it", "accepted"), ("now", "queued")]
    assert news(bench)[-1] == ("working", None)

    bench.pi.end_shell()
    await shell
    await until(lambda: bench.screen.texts("user") == ["after it"])
    assert [entry["message"]["role"] for entry in bench.pi.entries] == ["bashExecution", "user"]


async def test_an_agent_with_an_old_configuration_is_replaced_once_its_run_is_over(bench):
    await bench.ask("prompt", message="work")
    bench.session.life.apply(Signal.CONFIG_CHANGED)
    assert bench.pi.code is None
    bench.pi.finish()
    await until(lambda: bench.pi.code == 0)
    await bench.ask("prompt", message="more")
    assert len(bench.pis) == 2
    assert bench.screen.interruption is None


async def test_everyone_who_waits_for_a_start_is_told_when_it_is_stopped(bench):
    bench.may_start.clear()
    asked = [asyncio.create_task(bench.ask("prompt", message=text)) for text in "ab"]
    await until(lambda: bench.changes)
    await bench.session.end_agent("stopped")
    for task in asked:
        with pytest.raises(Refusal, match="stopped while it was starting"):
            await task
    assert (bench.pis, bench.screen.inbox) == ([], [])
    assert news(bench)[-1] == ("stopped", None)


async def test_a_terminal_that_closes_as_it_joins_leaves_the_command_to_a_new_pi(bench):
    async def closing():
        await until(lambda: Hold.REQUEST in bench.session.life.now.holds)
        raise PiGone("The terminal was closed.")

    terminal = MemoryPi(bench.file)
    terminal.host = "terminal"
    joining = asyncio.create_task(bench.session.adopt(terminal, closing))
    await until(lambda: bench.session.life.now.in_terminal)
    assert (await bench.ask("prompt", message="hello"))["success"]
    assert (len(bench.pis), bench.screen.texts("user")) == (1, ["hello"])
    assert isinstance(joining.exception(), PiGone)


async def test_a_stop_during_a_retry_is_no_failure(bench):
    await bench.ask("prompt", message="work")
    bench.pi._message("assistant", "", stopReason="error")
    bench.pi.emit("agent_settled", aborted=True)
    await until(lambda: news(bench)[-1] == ("idle", "aborted"))


async def test_a_message_for_an_interrupted_run_waits_behind_its_queue(bench):
    await bench.ask("prompt", message="work")
    await crash(bench)
    await bench.ask("prompt", message="a", streamingBehavior="steer", duringRun=True)
    await bench.ask("prompt", message="b", streamingBehavior="followUp")
    assert bench.screen.waiting == [("a", "returned"), ("b", "returned")]
    assert bench.screen.interruption

    await bench.ask("resume")
    assert bench.pi.queue == {"steering": ["a"], "followUp": ["b"]}


async def test_stop_ends_a_run_whose_end_was_lost_on_the_way(bench):
    await bench.ask("prompt", message="work")
    bench.pi.running = False
    await bench.ask("stop")
    assert (bench.screen.running, bench.pi.code) == (False, None)


async def test_stop_ends_a_pi_that_does_not_answer(bench, monkeypatch):
    monkeypatch.setattr(handlers, "ABORT_SECONDS", 0)
    await bench.ask("prompt", message="work")
    await bench.ask("follow_up", message="later")
    bench.pi.write = lambda _: None
    await bench.ask("stop")
    assert bench.screen.interruption["reason"] == "stopped"
    assert bench.screen.waiting == [("later", "returned")]


async def test_a_warning_stays_until_the_user_writes_with_it_on_screen(bench):
    await bench.ask("set_session_name", name="x")
    bench.pi.warnings.receive(b"noise\n\x1b[33mWarning: bad sett")
    bench.pi.warnings.receive(b"ings\x1b[39m\nWarning: bad settings\n")
    bench.pi.emit("extension_ui_request", id="n", method="notify", message="hi", notifyType="info")
    await bench.ask("prompt", message="at once")
    assert [notice["message"] for notice in bench.screen.notices] == ["bad settings"]

    bench.pi.finish()
    await bench.ask("prompt", message="later")
    assert bench.screen.notices == []


async def test_cut_off_thinking_tools_and_shell_commands_are_given_to_the_next_pi(bench):
    await bench.ask("prompt", message="work")
    shell = asyncio.create_task(bench.ask("bash", command="make"))
    await until(lambda: bench.pi.shell)
    bench.pi.emit("bash_execution_update", id=bench.pi.shell["id"], delta="built")
    bench.pi.say("")
    thought = {"type": "thinking_delta", "contentIndex": 1, "delta": "Hmm"}
    bench.pi.emit("message_update", assistantMessageEvent=thought)
    bench.pi.emit("tool_execution_start", toolCallId="t", toolName="bash")
    for lines in range(0, 9000, 1000):
        result = {"content": [{"type": "text", "text": "line\n" * lines}]}
        bench.pi.emit("tool_execution_update", toolCallId="t", partialResult=result)
    await crash(bench)
    await asyncio.wait([shell])
    assert isinstance(shell.exception(), Refusal)

    await bench.ask("resume")
    given = {call["name"]: call["args"] for call in bench.pi.calls}
    assert given["keep_shells"] == [
        {"command": "make", "output": "built", "excludeFromContext": False}
    ]
    assert given["keep_partial"]["thinking"] == "Hmm"
    tool = {"toolCallId": "t", "toolName": "bash", "output": "line\n" * 8000}
    assert given["keep_partial"]["tools"] == [tool]


async def test_a_read_only_file_refuses_a_message_by_name(bench, monkeypatch):
    bench.file.touch()
    monkeypatch.setattr("os.access", lambda *_: False)  # which is never so for root
    with pytest.raises(Refusal, match=r"session\.jsonl is read-only"):
        await bench.ask("prompt", message="hello")
    assert bench.screen.inbox == []
