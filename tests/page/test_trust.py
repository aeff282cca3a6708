from playwright.sync_api import expect

from tests.support.model import Gate, Turn


def test_an_extension_added_by_the_agent_is_asked_about_and_outlives_its_trust_openly(
    user, pibus, model
):
    extension = {"path": ".pi/extensions/new.js", "content": "export default () => {};"}
    user.send(model.script(Turn(tools=[("write", extension)]), Turn(say="Added")))
    expect(user.page.get_by_text("Do you trust this project?")).to_be_visible()
    user.sees("Added")
    user.expect_status("ready")
    user.button("Trust").click()
    expect(user.button("Trust")).to_have_count(0)

    user.send(model.script(Turn(say="Busy for long", gate=Gate(at=1))))
    user.sees("Busy")
    user.choose("Session menu", "Project trust")
    user.button("Do not trust").click()
    notice = user.page.get_by_text("They run until the run ends.")
    expect(notice).to_be_visible()
    user.page.reload()
    user.button("Stop now").click()
    expect(notice).to_have_count(0)
    agents = pibus.http.get("/api/agents").json()["agents"]
    assert user.file not in [agent["file"] for agent in agents]
