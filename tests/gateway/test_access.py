"""Who gets in."""

import json
import re
import sys
from types import SimpleNamespace

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from pibus_gateway.access.auth import MAX_FAILURES
from pibus_gateway.app import create_app
from pibus_runtime.service.settings import Settings

PUBLIC = {"/", "/healthz", "/readyz", "/api/sign-in", "/api/sign-out"}


@pytest.fixture
def stranger(pibus):
    with httpx.Client(base_url=pibus.url, trust_env=False) as client:
        yield client


@pytest.fixture
def browser(pibus, stranger):
    stranger.get("/", params={"token": pibus.token})
    return stranger


async def socket_status(url, **headers):
    try:
        async with connect(url, additional_headers=headers, proxy=None):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


async def test_every_route_that_is_not_public_needs_the_token(pibus, stranger):
    routes = create_app(SimpleNamespace(settings=Settings())).routes
    private = [route for route in routes if route.path not in PUBLIC]
    assert len(private) > 15
    for route in private:
        path = re.sub(r"{.*?}", "x", route.path)
        if route.scope_type == "websocket":
            assert await socket_status(f"ws://127.0.0.1:{pibus.port}{path}") == 401
        for method in route.methods:
            response = stranger.request(method, path, headers={"Authorization": "Bearer wrong"})
            assert response.status_code == stranger.request(method, path).status_code == 401, path


def test_the_link_signs_in_and_leaves_no_token_behind(pibus, stranger):
    response = stranger.get("/", params={"token": pibus.token})
    assert (response.status_code, response.headers["location"]) == (303, "./")
    cookie = response.headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert stranger.get("/api/config").status_code == 200
    assert pibus.token not in cookie + pibus.log

    stranger.post("/api/sign-out")
    assert stranger.get("/api/config").status_code == 401
    assert stranger.post("/api/sign-in", json={"token": pibus.token}).status_code == 200
    assert stranger.get("/api/config").status_code == 200


def test_deep_json_is_refused_plainly_with_and_without_the_token(pibus, stranger):
    def deep(levels):
        return '{"x":' + "[" * levels + "]" * levels + "}"

    assert stranger.post("/api/sign-in", content=deep(400_000)).status_code == 413
    refusal = {"error": "The request is nested too deeply.", "code": "bad_request"}
    assert pibus.http.put("/api/draft", content=deep(400_000)).json() == refusal
    small = stranger.post("/api/sign-in", content=deep(8000)).json()
    assert small["code"] == "bad_request"
    assert small == refusal or sys.version_info >= (3, 12)  # which can read that deep


def test_a_cookie_cannot_be_altered(browser):
    ((name, value),) = browser.cookies.items()
    browser.cookies.clear()
    for forged in (f"9{value}", value[:-1], "", "é.é".encode().decode("latin-1")):
        headers = {"Cookie": f"{name}={forged}".encode("latin-1")}
        assert browser.get("/api/config", headers=headers).status_code == 401


@pytest.mark.parametrize("origin", ["http://example.test", "http://127.0.0.1:1", "null"])
async def test_a_valid_cookie_from_another_origin_is_refused(pibus, browser, origin):
    assert browser.get("/api/config", headers={"Origin": origin}).status_code == 403
    assert browser.get("/api/config", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    cookie = "=".join(next(iter(browser.cookies.items())))
    assert await socket_status(f"{pibus.ws_url}/events", Cookie=cookie, Origin=origin) == 403
    assert await socket_status(f"{pibus.ws_url}/events", Cookie=cookie, Origin=pibus.url) == 101


def test_a_host_that_is_not_ours_is_refused_even_if_the_origin_agrees(pibus):
    host = f"rebound.test:{pibus.port}"
    for path in ("/", "/api/config"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert pibus.http.get(path, headers=headers).status_code == 403
    assert pibus.http.get("/api/config", headers={"Host": "localhost:1"}).status_code == 200


def test_health_tells_a_stranger_nothing(stranger):
    for path in ("/healthz", "/readyz"):
        response = stranger.get(path)
        assert response.json() == {"ok": True}
        assert "set-cookie" not in response.headers


def test_the_page_may_load_nothing_from_another_host(stranger):
    response = stranger.get("/")
    assert response.status_code == 200
    policy = response.headers["content-security-policy"]
    assert "default-src 'self'" in policy
    own_script = r"; script-src 'self' 'sha256-[\w+/]{43}='$"
    assert not re.search(r"http|\*|unsafe-eval|script-src", re.sub(own_script, "", policy))
    assert stranger.get("/assets/%2e%2e/%2e%2e/app.py").status_code == 401


def test_allowed_origins_and_hosts_are_admitted_and_guessing_is_cut_off(start_pibus):
    env = {"ALLOWED_ORIGINS": "https://app.test/", "ALLOWED_HOSTS": "box.test", "AUTH_TOKEN": "pw"}
    pibus = start_pibus(env=env)
    response = pibus.http.get("/api/config", headers={"Origin": "https://app.test"})
    assert response.headers["access-control-allow-origin"] == "https://app.test"
    assert pibus.http.get("/api/config", headers={"Host": "box.test"}).status_code == 200

    with httpx.Client(base_url=pibus.url, trust_env=False) as client:
        preflight = {"Origin": "https://app.test", "Access-Control-Request-Method": "GET"}
        assert client.options("/api/config", headers=preflight).is_success

        # What another site can make a browser ask for. Over plain http it comes without the header.
        for headers in ({"Sec-Fetch-Dest": "image"}, {}):
            assert client.get("/?token=pw").cookies
            for _ in range(MAX_FAILURES):
                client.get("/?token=x", headers=headers)
        for token in ("pw", "x"):
            response = client.get(f"/?token={token}")
            assert (response.headers["location"], response.cookies) == (f"./#token={token}", {})
        assert pibus.http.get("/api/config").status_code == 200
        assert client.post("/api/sign-in", json={"token": "pw"}).status_code == 200

        tries = [client.post("/api/sign-in", json={"token": "no"}) for _ in range(MAX_FAILURES + 1)]
        assert [response.status_code for response in tries] == [401] * MAX_FAILURES + [429]
        assert pibus.http.get("/api/config").status_code == 429
        assert client.get("/api/config").status_code == 200  # who is signed in stays so


async def test_a_path_outside_the_store_is_refused_over_http_and_websocket(
    pibus, project, open_tab
):
    outside = pibus.sessions.with_name("sessions-sibling") / "secret.jsonl"
    outside.parent.mkdir(exist_ok=True)
    outside.write_text(json.dumps({"type": "session", "id": "s", "cwd": str(project)}) + "\n")
    link = pibus.sessions / f"{project.name}.jsonl"
    link.symlink_to(outside)
    inside = await open_tab(pibus, cwd=project)

    for file in (outside, link, f"{pibus.sessions}/../sessions-sibling/secret.jsonl"):
        for route in ("/api/session", "/api/export"):
            assert pibus.http.get(route, params={"file": str(file)}).status_code == 403
        tab = await open_tab(pibus, file=file, history=False)
        assert [(r["type"], r["code"]) for r in tab.records] == [("error", "forbidden")]
        assert (await inside.ask("switch_session", sessionPath=str(file)))["code"] == "forbidden"
    link.unlink()
