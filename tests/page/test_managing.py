"""Managing pi from a phone: commands, packages, a subscription and an endpoint."""

import json

from playwright.sync_api import expect

from pibus_runner.commands.built_in import EQUALS
from tests.page.user import PHONE
from tests.support.extension import install_extension
from tests.support.provider import KEY, Provider
from tests.workspace.helpers import write


def test_the_page_takes_every_built_in_command(user, model):
    prompts = []
    user.page.on("websocket", lambda socket: socket.on("framesent", prompts.append))
    user.page.reload()
    toasts, dialog = user.page.locator(".toasts"), user.page.get_by_role("dialog")
    for name in sorted(EQUALS.keys() - {"login", "logout", "model", "compact", "name", "thinking"}):
        user.send(f"/{name} and some words")
        expect(toasts).to_contain_text(
            "no agent" if name == "quit" else f"/{name}", use_inner_text=True
        )
    user.send("/thinking high")
    expect(user.button("Thinking level: High")).to_be_visible()
    user.send("/reload ")
    expect(toasts).to_contain_text("Reloaded")
    user.send("/system-prompt ")
    expect(dialog).to_contain_text("coding assistant")
    user.button("Tools").click()
    expect(dialog.locator("summary").first).to_have_text("read")
    user.button("Close").click()
    user.send("/settings ")
    expect(dialog).to_contain_text("Session details")
    assert not [frame for frame in prompts if '"prompt"' in frame]
    assert model.requests == []


def test_a_package_is_installed_switched_and_removed(visit, pibus, project):
    kit, settings = pibus.new_project(), install_extension(pibus, project) / ".pi/settings.json"
    write(kit, {"prompts/greet.md": "Say hello"})
    user = visit(pibus, **PHONE)
    user.page.goto(f"{user.url}#/packages?cwd={project}")
    packages = user.page.get_by_role("region", name="Installed packages")
    packages.get_by_role("textbox").fill(str(kit))
    packages.get_by_label("Scope").select_option("project")
    user.button("Install").tap()
    expect(packages).to_contain_text("Done: pi install")
    user.page.get_by_label("Use greet").uncheck()
    user.until(lambda: "-prompts/greet.md" in settings.read_text())
    user.button(f"Remove {kit.name}").tap()
    user.button("Remove").tap()
    expect(user.page.get_by_label("Use greet")).to_be_hidden()
    assert json.loads(settings.read_text())["packages"] == []


def test_a_phone_signs_in_by_device_code_and_edits_an_endpoint(visit, start_pibus, model):
    with Provider() as provider:
        pibus = start_pibus(start=False)
        provider.add_to(pibus, model)
        user, auth = visit(pibus.start(), **PHONE).start(), pibus.agent / "auth.json"
        page = user.page
        user.composer.fill("/login ")
        user.button("Send").tap()
        page.get_by_role("combobox", name="Provider").select_option("club")
        user.button("Sign in").tap()
        page.get_by_label("How?").select_option("device")
        user.button("Continue").tap()
        expect(page.get_by_text("ABCD-1234")).to_be_visible()
        page.reload()
        with user.context.expect_page() as opened:
            page.get_by_role("link", name="Open 127.0.0.1").tap()
        expect(opened.value.locator("body")).to_contain_text("Hi")
        opened.value.close()
        expect(page.get_by_text("The Club is saved.")).to_be_visible()
        assert json.loads(auth.read_text())["club"]["type"] == "oauth"
        user.button("Sign out of The Club").tap()
        user.button("Sign out").tap()
        user.until(lambda: "club" not in auth.read_text())

        own = {"provider": "own", "baseUrl": f"{provider.url}/v1", "models": ["small"], "key": KEY}
        pibus.http.post("/api/providers/endpoint", json=own).raise_for_status()
        user.button("Edit own").tap()
        form = page.get_by_role("dialog")
        form.get_by_role("button", name="Fetch its models").tap()
        form.get_by_role("checkbox", name="large").check()
        form.get_by_role("button", name="Save").tap()
        expect(page.get_by_text("small, large ·")).to_be_visible()
        elsewhere = {"provider": "own", "baseUrl": f"{provider.url}/other"}
        pibus.http.post("/api/providers/endpoint/models", json=elsewhere)
        assert provider.asked[-1] == ("/other/models", None)
