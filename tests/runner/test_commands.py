"""Every kind of pi command, through the gateway and the bus, against real pi."""

import asyncio
import json
from pathlib import Path

from tests.support.extension import install_extension
from tests.support.model import MODEL, PLAIN_MODEL, PROVIDER, Gate, Turn
from tests.support.runs import IMAGE, WHOLE, half_an_answer, in_a_terminal
from tests.support.waiting import until


def file_entries(file):
    return [json.loads(line) for line in Path(file).read_text().split("\n")[1:-1]]


async def test_a_run_streams_in_pis_own_shape_and_ends_as_the_file(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project, lines=False)
    tool = ("bash", {"command": "echo $((6 * 7))"})
    await tab.run(model.script(Turn(think="Let me count.", tools=[tool]), Turn(words=50)))

    assert tab.streamed_text == model.requests[-1].sent
    assert tab.screen.texts("toolResult") == ["42\n"]
    assert tab.screen.entries == file_entries(tab.file)
    assert tab.screen.inbox == []
    assert all("cursor" in r for r in tab.records if r["type"].startswith(("agent_", "message_")))


async def test_terminal_pi_continues_a_web_session_and_the_other_way_round(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("first, from the web")
    await in_a_terminal(pibus, project, "--continue", "--print", "second, from the terminal")
    await tab.until(lambda: len(tab.screen.texts("assistant")) == 2)
    await tab.run("third, from the web")

    said = ["first, from the web", "second, from the terminal", "third, from the web"]
    assert model.requests[-1].user_texts == tab.screen.texts("user") == said
    assert tab.screen.entries == file_entries(tab.file)


async def test_users_are_told_when_another_pi_writes_during_a_run(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    entry = {"type": "custom", "id": "outsider", "parentId": tab.screen.entries[-1]["id"]}
    with Path(tab.file).open("a") as file:
        file.write(json.dumps(entry | {"timestamp": "2027-01-01T00:00:00.000Z"}) + "\n")

    await tab.until(lambda: tab.screen.notices)
    assert tab.screen.notices[0]["code"] == "write_conflict"
    gate.release()
    await tab.until(lambda: tab.screen.said == WHOLE and not tab.screen.running)


async def test_a_response_goes_to_the_asking_tab_with_its_own_id(pibus, project, open_tab):
    first = await open_tab(pibus, cwd=project)
    second = await open_tab(pibus, file=first.file)
    await first.send("bash", id="same", command="echo first")
    await second.send("bash", id="same", command="echo second")

    assert (await first.response("same"))["data"]["output"] == "first\n"
    assert (await second.response("same"))["data"]["output"] == "second\n"
    assert len(first.of_type("response")) == len(second.of_type("response")) == 1


async def test_only_other_tabs_get_remote_user_prompt(pibus, project, open_tab):
    sender = await open_tab(pibus, cwd=project)
    other = await open_tab(pibus, file=sender.file, lines=False)
    await sender.run("hello", images=[IMAGE])
    await other.until(lambda: other.screen.texts("assistant"))

    (record,) = other.of_type("remote_user_prompt")
    assert (record["message"], record["images"], record["isSteer"]) == ("hello", [IMAGE], False)
    assert sender.of_type("remote_user_prompt") == []


async def test_steering_and_follow_ups_arrive_in_order(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    await tab.send("follow_up", message="later")
    await tab.send("steer", message="same")
    await tab.data("prompt", message="same", streamingBehavior="steer")
    assert tab.screen.waiting == [("later", "queued"), ("same", "queued"), ("same", "queued")]

    gate.release()
    await tab.until(lambda: not tab.screen.running)
    assert tab.screen.texts("user")[1:] == ["same", "same", "later"]
    assert tab.screen.inbox == []


async def test_a_prompt_that_pi_refuses_stays_with_its_sender(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    response = await tab.ask("prompt", message="too early", idempotencyKey="k")
    assert not response["success"]
    assert "already processing" in response["error"]
    assert tab.screen.inbox == []

    gate.release()
    await tab.until(lambda: not tab.screen.running)
    await tab.run("too early", idempotencyKey="k")
    assert tab.screen.texts("user")[1:] == ["too early"]


async def test_stop_hands_queued_messages_back_with_their_images(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await half_an_answer(tab, model)
    await tab.data("steer", message="look", images=[IMAGE], idempotencyKey="mine")

    data = await tab.data("stop")
    assert data["messages"] == [{"messageId": "mine", "message": "look", "images": [IMAGE]}]
    assert not tab.screen.running
    assert tab.screen.waiting == [("look", "returned")]
    assert "look" not in str([request.user_texts for request in model.requests])
    await tab.data("remove_messages", messageIds=["mine"])
    assert tab.screen.inbox == []


async def test_a_queued_message_cannot_become_empty_or_an_extensions_command(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=install_extension(pibus, project))
    await half_an_answer(tab, model)
    await tab.data("follow_up", message="a", idempotencyKey="a")
    for text in (" ", "/ask"):
        assert (await tab.ask("edit_message", messageId="a", message=text))["code"] == "bad_request"
    assert [each["message"] for each in (await tab.data("stop"))["messages"]] == ["a"]


async def test_a_shell_command_that_its_agents_end_cuts_off_is_kept(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=project)
    running = asyncio.create_task(tab.ask("bash", command="echo so far; sleep 600"))
    await tab.until(lambda: tab.of_type("bash_execution_update"))
    await asyncio.to_thread(pibus.http.post, "/api/agents/stop", json={"file": tab.file})
    await running
    await tab.until(lambda: tab.of_type("pi_exit"))
    [shell] = tab.screen.messages("bashExecution")
    assert (shell["output"], shell["cancelled"]) == ("so far\n", True)


async def test_one_queued_message_can_be_edited_or_removed(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    for text in ("a", "b", "c"):
        await tab.data("follow_up", message=text, idempotencyKey=text, images=[IMAGE])
    await tab.data("edit_message", messageId="b", message="B", was="b")
    assert (await tab.ask("edit_message", messageId="b", message="β", was="b"))[
        "code"
    ] == "conflict"
    await tab.data("remove_messages", messageIds=["a"])
    assert tab.screen.waiting == [("B", "queued"), ("c", "queued")]

    gate.release()
    await tab.until(lambda: not tab.screen.running)
    assert tab.screen.texts("user")[1:] == ["B", "c"]
    assert tab.screen.messages("user")[-1]["content"][1]["type"] == "image"
    assert not (await tab.ask("edit_message", messageId="b", message="late"))["success"]


async def test_a_model_change_reaches_every_tab_and_the_next_request(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    assert (await tab.data("get_state"))["model"]["id"] == MODEL
    other = await open_tab(pibus, file=tab.file)
    await tab.data("set_thinking_level", level="high")
    await other.until(lambda: other.screen.latest["session_state"]["thinkingLevel"] == "high")
    await tab.send("set_model", provider=PROVIDER, modelId=PLAIN_MODEL)
    await tab.run("hello")

    assert model.requests[-1].body["model"] == PLAIN_MODEL
    await other.until(lambda: other.screen == tab.screen)
    assert other.screen.latest["session_state"]["model"]["id"] == PLAIN_MODEL


async def test_moving_to_another_session_leaves_other_tabs_and_the_run_alone(
    pibus, project, model, open_tab
):
    watcher = await open_tab(pibus, cwd=project)
    await watcher.run("one")
    await watcher.run("two")
    gate = await half_an_answer(watcher, model)
    mover = await open_tab(pibus, file=watcher.file)
    two = (await mover.data("get_fork_messages"))["messages"][1]["entryId"]

    files = {watcher.file}
    for kind, fields, said in [
        ("fork", {"entryId": two}, 1),
        ("clone", {}, 3),
        ("new_session", {}, 0),
        ("new_session", {"parentSession": watcher.file}, 0),
    ]:
        await mover.data("switch_session", sessionPath=watcher.file)
        file = (await mover.data(kind, **fields))["sessionFile"]
        assert (await mover.data("get_state"))["sessionFile"] == mover.file == file
        assert len(mover.screen.texts("user")) == said
        files.add(file)
    await mover.run("elsewhere")
    assert len(files) == 5
    assert json.loads(Path(mover.file).read_text().split("\n")[0])["parentSession"] == watcher.file

    gate.release()
    await watcher.until(lambda: not watcher.screen.running)
    assert watcher.screen.messages("assistant")[-1]["stopReason"] == "stop"
    assert "elsewhere" not in watcher.screen.texts("user")


async def test_editing_from_an_earlier_prompt_moves_every_tab_to_the_new_branch(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("one")
    await tab.run("two")
    two = (await tab.data("get_fork_messages"))["messages"][1]["entryId"]
    away = await open_tab(pibus, file=tab.file)
    await away.drop()

    assert (await tab.data("navigate_tree", entryId=two))["text"] == "two"
    await tab.run("two, reworded")
    assert model.requests[-1].user_texts == ["one", "two, reworded"]
    await away.connect()
    assert away.of_type("backfill_start")[-1]["reset"]
    assert away.screen.texts("user") == ["one", "two, reworded"]


async def test_a_message_waits_for_the_summary_of_a_branch(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("one")
    await tab.run("two")
    two = (await tab.data("get_fork_messages"))["messages"][1]["entryId"]
    gate = Gate()
    model.summary = lambda _: Turn(say="What was left.", gate=gate)
    moving = await tab.send("navigate_tree", entryId=two, summarize=True)
    await until(gate.reached)
    await tab.data("prompt", message="meanwhile")
    assert (await tab.ask("navigate_tree", entryId=two))["code"] == "conflict"
    assert [record["reason"] for record in tab.of_type("compaction_start")] == ["branch"]

    gate.release()
    assert (await tab.response(moving))["success"]
    await until(lambda: model.requests[-1].user_texts[-1] == "meanwhile")
    one, summary, _ = model.requests[-1].user_texts
    assert (one, "What was left." in summary) == ("one", True)


async def test_the_other_commands_reach_pi(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("hello")
    for kind, fields in {
        "get_messages": {},
        "get_entries": {},
        "get_tree": {},
        "get_session_stats": {},
        "get_available_models": {},
        "get_available_thinking_levels": {},
        "cycle_thinking_level": {},
        "cycle_model": {},
        "set_steering_mode": {"mode": "all"},
        "set_follow_up_mode": {"mode": "all"},
        "set_auto_compaction": {"enabled": True},
        "set_auto_retry": {"enabled": True},
        "set_session_name": {"name": "Named"},
        "export_html": {"outputPath": str(project / "out.html")},
        "abort_retry": {},
        "abort_bash": {},
        "clear_queue": {},
        "abort": {},
    }.items():
        await tab.data(kind, **fields)

    assert (await tab.data("get_last_assistant_text"))["text"] == "Echo: hello"
    assert (await tab.data("get_state"))["sessionName"] == "Named"
    assert tab.screen.entries == file_entries(tab.file)
    assert "pibus" not in json.dumps(
        [c["name"] for c in (await tab.data("get_commands"))["commands"]]
    )
    assert "Unknown command" in (await tab.ask("dance"))["error"]
    assert (await tab.ask("prompt", message="/pibus-bridge {}"))["code"] == "bad_request"
    assert pibus.http.get("/api/export", params={"file": tab.file}).text.startswith("<!DOCTYPE")
    settings = json.loads((pibus.agent / "settings.json").read_text())
    (pibus.agent / "settings.json").write_text(
        json.dumps({name: value for name, value in settings.items() if not name.endswith("Mode")})
    )


async def test_a_shell_command_during_a_run_is_shown_until_the_file_has_it(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    gate = await half_an_answer(tab, model)
    await tab.data("bash", command="echo out; exit 3")
    late = await open_tab(pibus, file=tab.file)
    (shell,) = late.screen.shells.values()
    assert (shell["output"], shell["result"]["exitCode"]) == ("out\n", 3)

    gate.release()
    await late.until(lambda: not late.screen.running)
    assert late.screen.shells == {}
    assert late.screen.messages("bashExecution")[0]["exitCode"] == 3


async def test_a_message_sent_during_a_compaction_is_delivered_once_afterwards(
    pibus, project, model, open_tab
):
    tab = await open_tab(pibus, cwd=project)
    for _ in range(3):
        await tab.run(model.script(Turn(say="x" * 60_000)))
    gate = Gate()
    model.summary = lambda _: Turn(say="A summary.", gate=gate)
    compaction = await tab.send("compact")
    await until(gate.reached)
    await tab.data("prompt", message="meanwhile")
    assert tab.screen.waiting == [("meanwhile", "accepted")]

    gate.release()
    assert (await tab.response(compaction))["success"]
    await tab.until(lambda: tab.screen.texts("assistant")[-1] == "Echo: meanwhile")
    assert [e["type"] for e in tab.screen.entries[-3:]] == ["compaction", "message", "message"]
    assert tab.screen.texts("user").count("meanwhile") == 1


async def test_a_retry_is_shown_and_a_refusal_keeps_its_reason(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run(model.script(Turn(status=503), Turn(say="Recovered")))
    assert len(tab.of_type("auto_retry_start")) == len(tab.of_type("agent_settled")) == 1
    assert tab.screen.texts("assistant")[-1] == "Recovered"

    await tab.run(model.script(Turn(status=400, error="Bad idea")))
    reloaded = await open_tab(pibus, file=tab.file)
    assert "Bad idea" in reloaded.screen.messages("assistant")[-1]["errorMessage"]


async def test_a_silent_model_can_be_stopped(pibus, project, model, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.data("prompt", message=model.script(Turn(silent=True)))
    await until(lambda: model.requests)
    late = await open_tab(pibus, file=tab.file)
    assert late.screen.run["turn"]["at"] > 0

    await late.data("stop")
    assert not late.screen.running


async def test_a_session_whose_folder_is_gone_can_be_forked_into_another(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=project)
    await tab.run("before")
    pibus.http.post("/api/agents/stop", json={"file": tab.file}).raise_for_status()
    renamed = project.rename(project.with_name(f"{project.name}-renamed"))

    tab = await open_tab(pibus, file=tab.file)
    assert (await tab.ask("prompt", message="after"))["code"] == "folder_missing"
    await tab.data("fork_to_folder", cwd=str(renamed))
    await tab.run("after")
    assert tab.screen.texts("user") == ["before", "after"]
    assert tab.of_type("backfill_start")[-1]["cwd"] == str(renamed)


async def test_a_shell_commands_output_has_the_id_that_its_socket_gave(pibus, project, open_tab):
    tab = await open_tab(pibus, cwd=project, lines=False)
    await tab.data("bash", id="mine", command="echo out")
    assert [(r["id"], r["delta"]) for r in tab.of_type("bash_execution_update")] == [
        ("mine", "out\n")
    ]
