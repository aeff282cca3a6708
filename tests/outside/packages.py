"""The main jobs of popular pi packages, done on a phone. Run by `make test-packages`."""

import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.indexer.files import get
from tests.page.conftest import browser, visit  # noqa: F401
from tests.page.user import PHONE
from tests.support.model import Gate, Turn

FOLDER = Path(__file__).parents[2] / ".venv" / "packages"

MCP_SERVER = """
import json, sys
tool = {"name": "forecast", "description": "The weather in a city", "inputSchema": {
    "type": "object", "properties": {"city": {"type": "string"}}}}
for request in map(json.loads, sys.stdin):
    given = request.get("params", {})
    result = {
        "initialize": {"protocolVersion": given.get("protocolVersion"),
            "capabilities": {"tools": {}}, "serverInfo": {"name": "weather", "version": "1"}},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": f"Sunny: {given.get('arguments')}"}]},
    }.get(request.get("method"))
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@pytest.fixture
def phone(start_pibus, visit):  # noqa: F811
    def phone(package, files=(), **device):
        settings = {"packages": [str(FOLDER / "node_modules" / package)]}
        pibus = start_pibus(pi_settings=settings, env={"IDLE_TIMEOUT_MS": 1000}, start=False)
        for name, content in dict(files).items():
            (pibus.agent / name).write_text(content)
        return visit(pibus.start(), **PHONE, **device).start(pibus.project)

    return phone


def shoot(user, name):
    user.resting_place(user.page.locator(".dock"))
    user.page.screenshot(path=FOLDER / "screenshots" / f"{name}.png")


def test_pi_subagents_works_in_the_background_and_wakes_its_parent(phone, model):
    user, gate = phone("pi-subagents"), Gate(at=3)
    pibus = user.server
    quick = model.script(Turn(say="Two files."), text="Count the files")
    slow = model.script(Turn(say="The quokka lives in src/zoo.py.", gate=gate), text="Find it")
    calls = [
        ("subagent", {"agent": "delegate", "task": quick, "async": False}),
        ("subagent", {"agent": "delegate", "task": slow, "async": True}),
    ]
    user.submit(model.script(*(Turn(tools=[call]) for call in calls), Turn(say="It is looking.")))
    user.expect_status("background")
    user.until(gate.reached)
    expect(user.page.locator(".dock .drawn").first).to_be_visible()
    expect(user.page.locator(".dock")).not_to_contain_text('{"')
    shoot(user, "subagents-working")
    user.submit("/subagents-fleet")
    expect(user.panel).to_contain_text("delegate")
    shoot(user, "subagents-fleet")
    user.button("Close the panel").tap()
    user.expect_status("background")

    file = user.file
    user.page.goto("about:blank")
    user.page.wait_for_timeout(3000)  # three times what an idle agent is given
    gate.release()
    user.until(lambda: "quokka lives" in Path(file).read_text())
    user.open(file).sees("quokka lives")
    user.expect_status("ready")
    shoot(user, "subagents-done")
    assert "run-0/session.jsonl" in str(get(pibus, "search", q="quokka lives"))
    paid = sum(request.usage["total_tokens"] for request in model.requests)
    user.until(lambda: get(pibus, "usage")["total"]["tokens"] >= paid)
    assert get(pibus, "usage")["total"]["tokens"] == paid

    user.button("Show the sidebar").tap()
    children = user.sidebar.locator("a:has(.subagent)")
    expect(children).to_have_count(2)
    shoot(user, "subagents-list")
    children.first.tap()
    user.sees("quokka lives")
    shoot(user, "subagents-child")


def test_pi_processes_keeps_a_server_with_its_dock_and_logs(phone, model):
    user = phone("@aliou/pi-processes", color_scheme="dark")
    command = "i=0; while sleep 0.3; do i=$((i+1)); echo GET /page/$i 200; done"
    call = ("process", {"action": "start", "name": "web", "command": command})
    user.submit(model.script(Turn(tools=[call]), Turn(say="The server runs.")))
    user.expect_status("background")
    file = user.file
    user.page.goto("about:blank")
    user.page.wait_for_timeout(3000)  # three times what an idle agent is given
    user.open(file).expect_status("background")
    user.submit("/ps:dock expand")
    expect(user.page.locator(".dock .drawn").first).to_contain_text("GET /page/")
    expect(user.answers.last).to_be_in_viewport()
    shoot(user, "processes-dock")

    user.submit("/ps:logs")
    expect(user.panel).to_contain_text("GET /page/")
    user.page.reload()
    expect(user.panel).to_contain_text("GET /page/")
    shoot(user, "processes-logs")
    user.button("Esc").tap()
    expect(user.panel).to_be_hidden()
    user.submit("/ps")
    expect(user.panel).to_contain_text("web")
    shoot(user, "processes-list")
    user.page.get_by_label("Keys for the extension").press_sequentially("x")
    expect(user.panel).to_contain_text("killed")
    user.button("Esc").tap()
    user.expect_status("ready")


def test_pi_mcp_adapter_calls_a_server_which_is_no_work_while_idle(phone, model):
    servers = {"mcpServers": {"weather": {"command": sys.executable, "args": ["-c", MCP_SERVER]}}}
    user = phone("pi-mcp-adapter", {"mcp.json": json.dumps(servers)})
    call = ("mcp", {"tool": "weather_forecast", "args": {"city": "Perth"}})
    user.submit(model.script(Turn(tools=[call]), Turn(say="It is sunny.")))
    user.sees("It is sunny.")
    assert "Sunny: {'city': 'Perth'}" in model.requests[-1].body["messages"][-1]["content"]
    user.expect_status("ready")
    user.page.get_by_role("button", name="1 tool call").tap()
    user.page.locator(".tool .fold-head").tap()
    user.button("Expand").tap()
    expect(user.page.locator(".tool .drawn")).to_contain_text("Sunny")
    shoot(user, "mcp-call")

    user.submit("/mcp")
    expect(user.panel).to_contain_text("weather")
    user.button("Enter").tap()
    expect(user.panel).to_contain_text("forecast")
    shoot(user, "mcp-panel")
    user.button("Close the panel").tap()
    user.expect_status("ready")
    user.page.goto("about:blank")
    user.until(lambda: not get(user.server, "agents")["agents"])
