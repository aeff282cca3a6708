import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.page.saved import Saved
from tests.page.test_everywhere import serious_faults
from tests.page.user import PHONE
from tests.support.extension import install_extension
from tests.support.model import Gate, Turn
from tests.support.waiting import until_sync
from tests.workspace.helpers import Device, Listener, attention, git, repository, write

# A real subscription would be with the browser maker's service.
_SUBSCRIBED = """
const subscription = { ...%s, options: {}, unsubscribe: async () => true };
subscription.toJSON = () => ({ endpoint: subscription.endpoint, keys: subscription.keys });
let current = null;
PushManager.prototype.subscribe = async () => (current = subscription);
PushManager.prototype.getSubscription = async () => current;
"""
_SHOWN = """async () => {
  const shown = await (await navigator.serviceWorker.ready).getNotifications();
  return shown.map(({ title, body }) => [title, body]);
}"""
# Chromium forgets a notification that it is asked about while it is putting it up.
_COUNT_SHOWN = """() => {
  const show = registration.showNotification.bind(registration);
  self.count = 0;
  registration.showNotification = (...given) => show(...given).then(() => self.count++);
}"""


def go(user, page):
    user.page.evaluate(f"location.hash = '#/{page}'")


def test_the_changes_panel_follows_the_agent_and_leads_to_the_file(pibus, project, visit, model):
    repository(project, {"src/app.py": "x = 1\n", "<img src=x>.md": "<script>1</script>\n"})
    user = visit(pibus).start(project)
    user.button("Changes").click()
    panel = user.page.get_by_role("complementary")
    expect(panel).to_contain_text("Nothing has changed")
    user.send(model.script(Turn(tools=[("write", {"path": "src/app.py", "content": "x = 2\n"})])))
    expect(panel.locator(".removed")).to_have_text("x = 1")
    expect(panel.locator(".added")).to_have_text("x = 2")
    assert serious_faults(user) == []
    user.button("View app.py").click()
    expect(panel.locator("code")).to_have_text("x = 2")
    assert serious_faults(user) == []
    panel.get_by_role("button", name=project.name).click()
    panel.get_by_role("button", name="<img src=x>.md").click()
    expect(panel.locator(".markdown")).to_have_text("<script>1</script>")
    user.button("Source").click()
    expect(panel.locator("code")).to_have_text("<script>1</script>")


def test_the_changes_panel_names_what_no_line_shows(pibus, project, visit):
    repository(project, {".env": "KEY=1\n", "dos.txt": "a\n", "run.sh": "true\n"})
    write(project, {"dos.txt": b"a\r\n"} | {f"x/{n}": "line\n" * 10 for n in range(150)})
    (project / "run.sh").chmod(0o755)
    git(project, "rm", "--cached", ".env")
    user = visit(pibus).start(project)
    user.button("Changes").click()
    panel = user.page.get_by_role("complementary")
    for named in ("+1501", "still on disk", "from LF to CRLF", "from 100644 to 100755"):
        expect(panel).to_contain_text(named)
    expect(user.button("View .env")).to_be_enabled()


def test_a_mentioned_and_an_attached_file_reach_the_agent(user, project, model):
    write(project, {"my docs/notes.md": ""})
    user.composer.fill("Read @my")
    user.page.get_by_role("option", name="my docs", exact=True).click()
    expect(user.page.get_by_role("option")).to_have_text(["notes.mdmy docs"])
    user.composer.press("Tab")
    expect(user.composer).to_have_value('Read @"my docs/notes.md" ')
    attached = {"name": "a.pdf", "mimeType": "application/pdf", "buffer": b"%PDF\0\xff"}
    user.page.locator("input[type=file]").set_input_files(attached)
    expect(user.button("Remove a.pdf")).to_be_visible()
    user.composer.press("Enter")
    user.sees("Echo: Read")
    path = re.search(r"saved at (.*)", model.requests[-1].user_texts[-1])[1]
    assert Path(path).read_bytes() == attached["buffer"]


def test_a_new_project_is_browsed_to_and_made(user, project):
    (project / "code").mkdir()
    user.page.get_by_role("button", name="Project: ").click()
    field = user.page.get_by_role("combobox")
    field.fill(f"{project}/")
    user.page.get_by_role("option", name="code", exact=True).click()
    expect(field).to_have_value(f"{project}/code/")
    field.press_sequentially("fresh")
    user.page.get_by_role("option", name="Create the folder “fresh”").click()
    expect(user.page.get_by_role("button", name="Project: ")).to_contain_text("code/fresh")
    assert (project / "code/fresh").is_dir()


def test_a_newcomer_adds_an_endpoint_and_chats(start_pibus, visit, model):
    pibus = start_pibus(model=None)
    user = visit(pibus, **PHONE, color_scheme="dark").start(pibus.new_project())
    user.composer.fill("Hello")
    user.button("Send").click()
    expect(user.page.locator(".toast.failed")).to_be_visible()
    expect(user.composer).to_have_value("Hello")
    user.page.get_by_role("link", name="Add a model").click()
    user.button("OpenAI-compatible endpoint").click()
    for label, text in {"Name": "mine", "Base URL": model.url, "Model IDs": "m1"}.items():
        user.page.get_by_label(label).fill(text)
    user.page.get_by_label("API key").fill("top-secret")
    user.button("Save").click()
    expect(user.page.get_by_role("region", name="Your providers")).to_contain_text("m1")
    expect(user.page.get_by_label("API key")).to_have_value("")
    assert "top-secret" not in user.page.content() + json.dumps(user.context.storage_state())
    assert serious_faults(user) == []
    start = user.page.get_by_role("link", name="Start a chat").get_attribute("href")
    for label, text in {"Name": "mine", "Base URL": model.url, "Model IDs": "m2"}.items():
        user.page.get_by_label(label).fill(text)
    user.button("Save").click()
    expect(user.page.get_by_role("alert")).to_contain_text("already")
    expect(user.page.get_by_text("mine is saved")).to_have_count(0)
    user.page.goto(user.url + start)
    expect(user.composer).to_have_value("Hello")
    expect(user.button("Model: m1")).to_be_visible()
    user.button("Send").click()
    user.sees("Echo: Hello")


def test_a_projects_extension_is_offered_only_after_the_user_trusts_it(pibus, project, visit):
    user = visit(pibus).start(install_extension(pibus, project, trusted=False))
    expect(user.page.get_by_text("pi is skipping the project's own .pi/extensions")).to_be_visible()
    user.composer.fill("/")
    expect(user.page.get_by_role("option", name="/trust")).to_be_visible()
    expect(user.page.get_by_role("option", name="/elsewhere")).to_have_count(0)
    user.composer.fill("")
    assert serious_faults(user) == []
    user.button("Trust").click()
    expect(user.button("Trust")).to_have_count(0)
    user.composer.fill("/")
    expect(user.page.get_by_role("option", name="/elsewhere")).to_be_visible()


def test_a_draft_follows_the_user_and_what_two_devices_wrote_is_kept(pibus, project, visit):
    file = Saved(pibus, project).turn("One", "1").write()
    desk, phone = visit(pibus).open(file), visit(pibus, **PHONE).open(file)
    desk.composer.fill("Begun here")
    expect(phone.composer).to_have_value("Begun here")
    phone.page.route("**/api/draft*", lambda route: route.abort())
    phone.composer.fill("In a tunnel")
    desk.composer.fill("At the desk")
    draft = {"file": str(file)}
    until_sync(lambda: pibus.http.get("/api/draft", params=draft).json()["text"] == "At the desk")
    phone.page.reload()
    phone.page.unroute("**/api/draft*")
    for user in (phone, desk):
        expect(user.composer).to_have_value("At the desk\n\nIn a tunnel")
    desk.composer.press("Enter")
    expect(phone.composer).to_have_value("")


def test_unread_shows_on_every_device_until_one_reads_it(pibus, project, visit, model):
    gate = Gate(at=1)
    desk = visit(pibus).start(project)
    desk.send(prompt := model.script(Turn(say="The answer", gate=gate)))
    desk.sees("The")
    file = desk.file
    desk.page.close()
    gate.release()
    until_sync(lambda: file in attention(pibus))
    desk, other = visit(pibus).start(project), visit(pibus).start(project)
    links = [user.sidebar.get_by_role("link", name=prompt) for user in (desk, other)]
    for link in links:
        expect(link.get_by_role("img", name="Finished")).to_be_visible()
    expect(desk.page).to_have_title(re.compile(r"^\(\d+\) New chat"))
    links[1].click()
    expect(links[0].get_by_role("img")).to_have_count(0)
    assert file not in attention(pibus)


def test_the_overview_lists_who_waits_first_and_stops_an_agent(pibus, project, visit, model):
    user = visit(pibus).start(project)
    user.ask_before_commands()
    user.send(asking := model.script(Turn(tools=[("bash", {"command": "ls"})])))
    user.expect_status("waiting")
    user.start(project).send(working := model.script(Turn(words=5, gate=Gate(at=1))))
    user.sees("w0")
    file = user.file
    user.page.get_by_role("link", name=re.compile(r"other sessions? wants? you")).click()
    sections = user.page.get_by_role("main").get_by_role("region")
    expect(sections.first.get_by_role("listitem").first).to_contain_text(asking)
    expect(user.page.get_by_role("region", name="At work")).to_contain_text(working)
    assert serious_faults(user) == []
    for prompt in (working, asking):
        user.button(f"Stop {prompt}").click()
        expect(user.page.get_by_role("main")).not_to_contain_text(prompt)
        expect(
            user.page.get_by_text("Any queued messages wait in the session").last
        ).to_be_visible()
    until_sync(lambda: attention(pibus).get(file) == ("interrupted", False))
    link = user.sidebar.get_by_role("link", name=working)
    expect(link.get_by_role("img", name="Interrupted")).to_be_visible()


def test_the_usage_page_shows_what_the_sessions_used(pibus, project, visit):
    Saved(pibus, project).turn("One", "1").turn("Two", "2").write()
    usage = {"cwd": str(project)}
    until_sync(lambda: pibus.http.get("/api/usage", params=usage).json()["total"]["tokens"] == 20)
    user = visit(pibus).start(project)
    user.sidebar.get_by_role("link", name="Usage").click()
    user.button("Tokens").click()
    row = user.page.get_by_role("main").get_by_role("listitem").filter(has_text=project.name)
    expect(row).to_contain_text("2 requests")
    expect(row.locator(".share-figure")).to_have_text("20")
    user.button("7 days").click()
    chart = user.page.get_by_role("slider", name="Usage over time")
    expect(chart).to_have_attribute("aria-valuemax", "6")
    for _ in range(6):
        chart.press("ArrowLeft")
    expect(chart).to_have_attribute("aria-valuenow", "0")
    assert serious_faults(user) == []


@pytest.fixture
def push_service(pibus):
    with Listener(status=201) as service:
        yield service
        pibus.http.delete("/api/push", params={"endpoint": service.url})


def test_a_finished_run_is_one_notification_from_the_page_or_a_push(
    pibus, project, visit, model, push_service
):
    def shown():
        return [body for title, body in user.page.evaluate(_SHOWN) if title == prompt]

    def pushed():
        messages = map(device.read, push_service.received)
        return next((m for m in messages if m.get("attention", {}).get("title") == prompt), None)

    device, gate = Device(push_service.url), Gate(at=1)
    user = visit(pibus, permissions=["notifications"])
    user.context.add_init_script(_SUBSCRIBED % json.dumps(device.subscription))
    user.start(project).choose("Settings", "Notifications")
    expect(user.page.get_by_text("also while the page is closed")).to_be_visible()
    user.send(prompt := model.script(Turn(say="The answer", gate=gate)))
    user.sees("The")
    go(user, "usage")
    expect(user.page.get_by_role("heading", name="Usage")).to_be_visible()
    worker = user.until(lambda: user.context.service_workers)[0]
    worker.evaluate(_COUNT_SHOWN)
    gate.release()
    until_sync(lambda: worker.evaluate("count") == 1)
    assert shown() == [f"Finished · {project.name}\nThe answer"]

    browser, found = user.context.new_cdp_session(user.page), []
    browser.on(
        "ServiceWorker.workerRegistrationUpdated", lambda e: found.extend(e["registrations"])
    )
    browser.send("ServiceWorker.enable")
    until_sync(lambda: shown() and found)
    push = {"origin": pibus.url, "registrationId": found[0]["registrationId"]}
    data = json.dumps(until_sync(pushed) | {"language": "zh"})
    browser.send("ServiceWorker.deliverPushMessage", push | {"data": data})
    until_sync(lambda: worker.evaluate("count") == 2)
    assert shown() == [f"已完成 · {project.name}\nThe answer"]
    withdrawal = json.dumps({"withdrawn": json.loads(data)["attention"]})
    browser.send("ServiceWorker.deliverPushMessage", push | {"data": withdrawal})
    until_sync(lambda: not shown())
    browser.send("ServiceWorker.deliverPushMessage", push | {"data": data})
    until_sync(lambda: worker.evaluate("count") == 3)
    user.sidebar.get_by_role("link", name=prompt).click()
    until_sync(lambda: not shown())
