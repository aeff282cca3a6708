import os
import re
import signal

from playwright.sync_api import expect

from tests.page.proxy import Proxy
from tests.page.saved import IMAGE, PNG, Saved
from tests.support.model import Gate, Turn


def test_a_retry_is_shown_as_work_and_a_refusal_outlasts_a_reload(user, model):
    gate = Gate()
    user.send(model.script(Turn(status=503, error="Overloaded"), Turn(say="Recovered", gate=gate)))
    user.sees("Retrying, attempt 1 of 3")
    user.expect_status("working")
    gate.release()
    user.sees("Recovered")
    user.expect_status("ready")
    user.send(model.script(Turn(status=400, error="Unknown parameter")))
    user.sees("Unknown parameter")
    user.expect_status("ready")
    user.page.reload()
    user.sees("Unknown parameter")

    user.choose("Session menu", "Session details")
    details = user.page.get_by_role("dialog")
    expect(details).to_contain_text(user.file.rpartition("/")[2])
    user.button("Turn off").click()
    expect(details.locator(".tag")).to_have_text("off")
    user.page.keyboard.press("Escape")
    prompt = model.script(Turn(status=503, error="Busy again"), Turn(say="Retried"))
    user.send(prompt)
    user.sees("Busy again")
    user.expect_status("ready")
    user.choose("Session menu", "Session details")
    user.button("Turn on").click()  # pi saves it, and other tests share this pi's settings
    expect(details.locator(".tag")).to_have_text("on")
    assert len(model.requests_for(prompt)) == 1


def test_silence_is_timed_and_stop_hands_the_queue_back(user, model):
    user.send(model.script(Turn(silent=True)))
    user.expect_status("working")
    user.page.locator("input[type=file]").set_input_files(
        {"name": "dot.png", "mimeType": IMAGE["mimeType"], "buffer": PNG}
    )
    expect(user.button("Remove dot.png")).to_be_visible()
    user.send("A steer")
    user.send("A follow-up", "Alt+Enter")
    expect(user.queue.get_by_role("listitem")).to_have_count(2)
    user.sees(re.compile(r"Nothing from the model for \d+ s"))
    user.button("Stop").click()
    expect(user.composer).to_have_value("A steer\n\nA follow-up")
    expect(user.button("Remove Image")).to_be_visible()
    expect(user.queue).to_have_count(0)
    user.expect_status("ready")
    assert len(model.requests) == 1


def test_a_killed_pi_leaves_its_words_and_queue_and_one_click_continues(user, pibus, model, visit):
    user.send(model.script(Turn(say="Half an answer and no more", gate=Gate(at=3))))
    user.sees("Half an answer")
    user.send("Still queued", "Alt+Enter")
    expect(user.queue).to_contain_text("Follow-up")
    expect(visit(pibus).open(user.file).queue).to_contain_text("Still queued")
    agents = pibus.http.get("/api/agents").json()["agents"]
    os.kill(next(a["pid"] for a in agents if a["file"] == user.file), signal.SIGKILL)
    user.expect_status("interrupted")
    user.page.reload()
    user.sees("pi ended unexpectedly")
    expect(user.answers).to_have_text(["Half an answer"])
    expect(user.queue).to_contain_text("Still queued")

    user.button("Continue").click()
    user.sees("Echo: Still queued")
    user.expect_status("ready")
    user.page.reload()
    user.sees("Interrupted here, then continued")
    expect(user.answers.first).to_have_text("Half an answer")
    expect(user.button("Continue")).to_have_count(0)


def test_a_session_whose_folder_was_renamed_goes_on_in_another(pibus, project, visit, model):
    file = Saved(pibus, project).turn("Before the move", "An old answer").write()
    moved = project.rename(project.with_name(f"{project.name}-moved"))
    user = visit(pibus).open(file)
    user.sees("An old answer")
    user.send("/clone")
    expect(user.button("Fork into another folder")).to_be_visible()
    user.send("After the move")
    expect(user.queue).to_contain_text("Not sent")
    expect(user.prompts.first).to_be_in_viewport()
    user.composer.fill("Half typed")
    user.button("Fork into another folder").click()
    user.page.get_by_role("combobox").fill(str(moved))
    user.page.get_by_role("option", name=moved.name).click()
    expect(user.composer).to_have_value("After the move\n\nHalf typed")
    user.composer.fill("After the move")
    assert user.file != str(file)
    user.composer.press("Enter")
    user.sees("Echo: After the move")
    assert model.requests[-1].user_texts == ["Before the move", "After the move"]

    (brief := moved / "brief").mkdir()
    user.start(brief)
    brief.rmdir()
    user.send("Never begun")
    user.button("Choose another folder").click()
    user.page.get_by_role("combobox").fill(str(moved))
    user.page.get_by_role("option", name=moved.name).first.click()
    expect(user.page.get_by_text("The project's folder is gone")).to_have_count(0)
    expect(user.composer).to_have_value("Never begun")


def test_an_unused_chat_keeps_its_address_and_a_missing_one_says_so(user, pibus):
    file = user.file
    user.page.reload()
    user.expect_status("ready")
    assert user.file == file
    user.open(pibus.sessions / "never-was.jsonl")
    expect(user.page.get_by_text("This session cannot be opened")).to_be_visible()


def test_a_link_that_dies_silently_is_blamed_and_not_the_model(pibus, project, visit, model):
    gate = Gate(at=2)
    with Proxy(pibus.port) as proxy:
        user = visit(pibus, url=proxy.url).start(project)
        user.send(model.script(Turn(say="Before the cut and after", gate=gate)))
        user.sees("Before the")
        proxy.losing = True
        gate.release()
        expect(user.status).to_have_attribute("data-status", "stalled", timeout=8000)
        user.sees("Nothing is arriving from the server")
        proxy.cut()
        user.sees("Before the cut and after")
        user.expect_status("ready")


def test_continue_keeps_the_output_and_the_thinking_that_were_cut_off(user, pibus, model):
    def kill_and_continue(changed=None):
        agents = pibus.http.get("/api/agents").json()["agents"]
        os.kill(next(a["pid"] for a in agents if a["file"] == user.file), signal.SIGKILL)
        if changed:
            expect(user.button(changed)).to_be_visible()
        user.button("Continue").click()
        user.expect_status("ready")

    long = ("bash", {"command": "touch half; echo step $((6 * 7)); sleep 600"})
    user.send(model.script(Turn(tools=[long]), Turn(say="Went on")))
    user.sees("step 42")
    kill_and_continue("half")
    user.send(model.script(Turn(think="A first idea", say="Never", gate=Gate()), Turn(say="Done")))
    user.sees("A first idea")
    kill_and_continue()
    user.page.reload()
    expect(user.page.get_by_text("Interrupted here, then continued")).to_have_count(2)
    expect(user.page.locator(".output")).to_have_text("step 42")
    expect(user.page.locator(".aside")).to_have_text("A first idea")
