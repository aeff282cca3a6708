"""One-time codes, the list of devices, and the certificate."""

import asyncio
import json
import re

import httpx
import pytest

from pibus_gateway.access import pairing
from pibus_gateway.access.auth import MAX_FAILURES, Auth
from pibus_gateway.access.device_names import device_name
from pibus_gateway.access.sign_ins import SignIns
from pibus_proto.api.pairing_api import Addresses
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import Bus
from pibus_runtime.service.addresses import addresses
from pibus_runtime.service.settings import SettingError, Settings, load
from tests.deploy.certificates import make_certificate

_IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Safari/604.1"


def test_a_typed_code_signs_in_once_and_the_device_is_listed_renamed_and_revoked(pibus):
    code = re.search(r"/#pair=(\S+)", printed := pibus.run("pair").stdout)[1]
    assert pibus.token not in printed
    with httpx.Client(
        base_url=pibus.url, headers={"user-agent": _IPHONE}, trust_env=False
    ) as phone:
        typed = {"token": code.lower().replace("-", " ").replace("0", "o")}
        phone.post("/api/sign-in", json=typed).raise_for_status()
        assert pibus.http.post("/api/sign-in", json=typed).json()["cause"] == "wrong_code"
        first = phone.get("/api/devices").json()["devices"][0]
        assert (first["name"], first["current"]) == ("iPhone · Safari", True)
        assert first["usedAt"] > first["signedInAt"]
        phone.put(
            "/api/devices", json={"id": first["id"], "name": "我的\x1b[2J"}
        ).raise_for_status()
        listed = pibus.run("devices").stdout
        assert re.search(f"{first['id']} .* 我的", listed)
        assert "\x1b" not in listed
        its_code = {"token": phone.post("/api/devices/pair", json={}).json()["code"]}

        assert pibus.run("devices", "revoke", first["id"]).returncode == 0
        assert phone.get("/api/config").json()["cause"] == "revoked"
        assert phone.post("/api/sign-in", json=its_code).status_code == 401
    left = json.loads(pibus.run("devices", "--json").stdout)["devices"]
    assert first["id"] not in str(left)
    for unknown in (first["id"], "*", ">", "a b"):
        assert pibus.http.delete("/api/devices", params={"id": unknown}).status_code == 404


async def test_a_code_has_one_winner_and_ends_with_its_time_or_the_token(nats_server, monkeypatch):
    def gateway(token):
        return pairing.Pairings(bus, Auth(token), SignIns(bus, token), Addresses("", []))

    bus = Bus(Settings(nats_url=(nats_server.url,)))
    await bus.connect()
    code, late = [pairing.code_in((await gateway("a").offer()).code) for _ in range(2)]
    assert not await gateway("b").redeem(code)
    assert sum(await asyncio.gather(*(gateway("a").redeem(code) for _ in range(5)))) == 1
    later = pairing.now_ms() + pairing.CODE_SECONDS * 1000
    monkeypatch.setattr(pairing, "now_ms", lambda: later)
    assert not await gateway("a").redeem(late)
    await bus.close()


def test_guesses_count_while_they_are_still_being_looked_up():
    auth = Auth("token")
    open_guesses = [auth.attempt("address", str(n), "form") for n in range(MAX_FAILURES)]
    for guess in open_guesses:
        guess.__enter__()
    with pytest.raises(Refusal, match="Too many"):
        auth.check_token("address", "token", "form")


def test_a_program_is_named_by_itself():
    assert (device_name("curl/8.1"), device_name("")) == ("curl", "?")


def test_a_certificate_gives_the_address_and_a_wrong_one_a_reason(tmp_path):
    def where(certificate, key):
        return addresses(load({"HOST": "::", "PIBUS_TLS_CERT": certificate, "PIBUS_TLS_KEY": key}))

    (tmp_path / "other").mkdir()
    certificate, key = map(str, make_certificate(tmp_path, "DNS:*.box.test,DNS:box.test"))
    assert where(certificate, key) == Addresses("https://box.test:3000", ["https://box.test:3000"])
    for wrong, reason in {
        "": "go together",
        str(tmp_path / "missing"): "missing cannot be read",
        certificate: "in PEM",
        str(make_certificate(tmp_path / "other")[1]): "does not belong",
    }.items():
        with pytest.raises(SettingError, match=reason):
            where(certificate, wrong)
