"""Behind nginx with deploy/nginx.conf: TLS, a sub-path and forwarded headers."""

import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import sync_playwright

from pibus_gateway.access.auth import MAX_FAILURES
from tests.deploy.certificates import make_certificate
from tests.deploy.fleet import status_of
from tests.page.user import User, launch
from tests.support.ports import free_port
from tests.support.tools import tool
from tests.support.waiting import until_sync

EXAMPLE = Path(__file__).parents[2] / "deploy/nginx.conf"
TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@pytest.fixture
def proxied(start_pibus, tmp_path):
    pibus = start_pibus(env={"PIBUS_TRUSTED_PROXIES": "127.0.0.1"})
    certificate, _ = make_certificate(tmp_path)
    port = free_port()
    site = (
        EXAMPLE.read_text()
        .replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("127.0.0.1:3000", f"127.0.0.1:{pibus.port}")
        .replace("/etc/ssl/pibus", str(tmp_path))
    )
    folders = "".join(f"{name}_temp_path {name};" for name in TEMPORARY)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log outside.log; {folders}\n{site} }}"
    )
    command = [tool("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
    with subprocess.Popen(command) as nginx:
        try:
            url = f"https://127.0.0.1:{port}/pibus/"
            until_sync(lambda: status_of(f"{url}readyz") == 200)
            yield pibus, url, certificate
        finally:
            nginx.kill()


def guess(client, url, token, **headers):
    return client.post(f"{url}api/sign-in", json={"token": token}, headers=headers)


def test_everything_works_through_nginx_and_each_client_has_its_own_limit(proxied, tmp_path):
    pibus, url, certificate = proxied
    with sync_playwright() as playwright:
        context = launch(playwright).new_context(ignore_https_errors=True)
        user = User(context, pibus, url)
        user.page.goto(f"{url}?token={pibus.token}")
        user.chat("Through the proxy")
        assert user.page.url.startswith(f"{url}#")
        user.page.reload()
        user.sees("Echo: Through the proxy")
        (cookie,) = context.cookies()
        assert (cookie["secure"], cookie["path"], user.faults) == (True, "/pibus/", [])
    assert (tmp_path / "outside.log").read_text() == ""

    trusting = {"SSL_CERT_FILE": str(certificate), "AUTH_TOKEN": pibus.token}
    assert pibus.run("run", "--url", url, "hi", env=trusting).stdout == "Echo: hi\n"

    # As the proxy would, for two clients. The first cannot lock the second out.
    for attempt in range(MAX_FAILURES):
        guess(pibus.http, "/", f"wrong {attempt}", **{"X-Forwarded-For": "192.0.2.1"})
    assert guess(pibus.http, "/", "wrong", **{"X-Forwarded-For": "192.0.2.1"}).status_code == 429
    authority = ssl.create_default_context(cafile=certificate)
    with httpx.Client(verify=authority, trust_env=False) as client:
        # nginx replaces what a client claims to be.
        assert guess(client, url, pibus.token, **{"X-Forwarded-For": "192.0.2.1"}).is_success
        assert client.get(f"{url}api/sessions").json()["total"] == 2

        pibus.stop(hurry=True)
        link = f"{url}?token={pibus.token}"
        assert client.get(link, follow_redirects=True).status_code == 502
    errors = (tmp_path / "error.log").read_text()
    assert "upstream" in errors
    assert pibus.token not in errors


@pytest.mark.parametrize("proxies", ["", "192.0.2.0/24"])
def test_forwarded_headers_from_anyone_else_are_ignored(nats_server, fleet, proxies):
    fleet = fleet(NATS_URL=nats_server.url, PIBUS_TRUSTED_PROXIES=proxies)
    gateway = fleet.start("gateway")
    fleet.wait_ready(gateway, ["gateway"])
    response = guess(gateway.http, "/", gateway.token, **{"X-Forwarded-Proto": "https"})
    assert "secure" not in response.headers["set-cookie"].lower()
    for attempt in range(MAX_FAILURES + 1):
        response = guess(gateway.http, "/", "wrong", **{"X-Forwarded-For": f"192.0.2.{attempt}"})
    assert response.status_code == 429
