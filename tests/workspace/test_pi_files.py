"""Edits of pi's files, without a server."""

import json
import os
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pibus_proto.api.workspace_api import NewEndpoint, NewKey, ProviderName
from pibus_proto.errors import Refusal
from pibus_runner.pi_config import jsonc, providers, trust
from tests.support.waiting import until_sync
from tests.workspace.helpers import write

_MODELS = """\
// My models
{
\t"providers": {
\t\t"work": { "baseUrl": "https://me:pw@work.example/v1?key=k" } // the office, {
\t},
}
"""
_ENDPOINT = NewEndpoint("home", " http://127.0.0.1:1/v1/chat/completions", ["a", " b ", ""], "k")


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "agent"))
    (tmp_path / "agent").mkdir()
    return tmp_path / "agent"


@pytest.mark.parametrize("text", [_MODELS, "\ufeff" + _MODELS.replace("\n", "\r\n")])
def test_adding_and_removing_an_endpoint_leaves_the_rest_as_it_was(agent, text):
    write(agent, {"models.json": text})
    providers.add_endpoint(_ENDPOINT)
    after = (agent / "models.json").read_bytes().decode()
    added = jsonc.parse(after.removeprefix("\ufeff"))["providers"]["home"]
    assert (added["baseUrl"], added["models"]) == (
        "http://127.0.0.1:1/v1",
        [{"id": "a"}, {"id": "b"}],
    )
    assert after.count("\r") in (0, after.count("\n"))
    addresses = [provider.base_url for provider in providers.listed([], []).providers]
    assert addresses == ["http://127.0.0.1:1/v1", "https://work.example/v1"]
    providers.remove(ProviderName("home"))
    assert (agent / "models.json").read_bytes().decode() == text
    assert json.loads((agent / "auth.json").read_text()) == {}


@pytest.mark.parametrize("name", ["anthropic", "github-copilot"])
def test_signing_out_of_one_of_pis_providers_keeps_its_settings(agent, name):
    models = json.dumps({"providers": {name: {"modelOverrides": {"a": {"contextWindow": 9000}}}}})
    write(agent, {"models.json": models, "auth.json": json.dumps({name: {"type": "oauth"}})})
    assert not providers.listed([], []).providers[0].declared
    providers.remove(ProviderName(name))
    assert json.loads((agent / "auth.json").read_text()) == {}
    assert (agent / "models.json").read_text() == models


_GAPS = st.sampled_from(["", " ", "\n", "\r\n", ' // a, "b} \n', "//\n  ", "// x\r\n"])
_VALUES = st.sampled_from(["1", '"//,}"', '{"a":[1,],}', '{ // }\n"providers":{}}', '"\\""'])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.data(), st.lists(st.sampled_from("abc"), max_size=4), st.booleans())
def test_an_edit_changes_one_member_and_keeps_the_comments(data, names, last_comma):
    def gap():
        return data.draw(_GAPS)

    members = [f'{gap()}"{name}":{data.draw(_VALUES)}{gap()}' for name in names]
    inner = ",".join(members) + ("," if last_comma and names else "") + gap()
    text = f'{gap()}{{"x":"providers",{gap()}"providers"{gap()}:{{{inner}}}{gap()}}}'
    before = jsonc.parse(text)["providers"]
    added = jsonc.with_member(text, "providers", "new", {"k": [1]})
    removed = jsonc.without_member(text, "providers", "a")
    assert jsonc.parse(added)["providers"] == before | {"new": {"k": [1]}}
    assert jsonc.parse(removed)["providers"] == {k: v for k, v in before.items() if k != "a"}
    assert added.count("// a") == removed.count("// a") == text.count("// a")


def test_a_key_joins_other_credentials_behind_a_link_and_the_mode_stays(agent, tmp_path):
    others = {"openai": {"type": "oauth", "access": "a"}, "groq": {"type": "api_key", "env": {}}}
    real = tmp_path / "auth.json"
    real.write_text(json.dumps(others))
    real.chmod(0o640)
    (agent / "auth.json").symlink_to(real)
    providers.add_key(NewKey("groq", " secret\n"))
    with pytest.raises(Refusal, match="signed in"):
        providers.add_key(NewKey("openai", "secret"))
    others["groq"]["key"] = "secret"
    assert json.loads(real.read_text()) == others
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["auth.json", "models.json"])
@pytest.mark.parametrize("content", [b'{"providers": {"a": "secret"', b"[]", b"\xff\xfe{\0"])
def test_a_damaged_file_is_named_and_left_alone(agent, name, content):
    write(agent, {name: content})
    with pytest.raises(Refusal, match=name):
        providers.add_endpoint(_ENDPOINT)
    assert {path.name: path.read_bytes() for path in agent.iterdir()} == {name: content}
    [problem] = providers.listed([], []).problems
    assert "secret" not in problem


@pytest.mark.parametrize(
    "fields",
    [
        {"provider": "openai"},
        {"provider": "github-copilot"},
        {"provider": "work"},
        {"provider": "a/b"},
        {"base_url": "127.0.0.1:1"},
        {"base_url": "http://me:pw@127.0.0.1:1"},
        {"models": [" "]},
        {"key": "two words"},
    ],
)
def test_a_bad_endpoint_changes_nothing(agent, fields):
    write(agent, {"models.json": _MODELS})
    good = {"provider": "home", "base_url": "http://127.0.0.1:1", "models": ["a"], "key": "k"}
    with pytest.raises(Refusal):
        providers.add_endpoint(NewEndpoint(**good | fields))
    assert {path.name: path.read_text() for path in agent.iterdir()} == {"models.json": _MODELS}


def test_a_save_waits_for_pis_lock_and_breaks_only_a_stale_one(agent):
    auth, lock = agent / "auth.json", agent / "auth.json.lock"
    lock.mkdir()
    saving = threading.Thread(target=providers.add_key, args=[NewKey("groq", "ours")])
    saving.start()
    auth.write_text('{"xai": {"type": "api_key", "key": "written under the lock"}}')
    os.utime(lock, (1, 1))
    until_sync(lambda: not saving.is_alive())
    assert json.loads(auth.read_text()).keys() == {"xai", "groq"}
    assert not lock.exists()


def test_trust_follows_the_nearest_decision_then_the_default(agent, tmp_path):
    project = tmp_path / "work" / "app"
    write(tmp_path, {"work/app/.pi/other": ""})
    assert trust.state(project).trusted
    write(tmp_path, {"work/app/.pi/SYSTEM.md": "", "work/.agents/skills/a": ""})
    state = trust.state(project)
    assert state.resources == [".pi/SYSTEM.md", "../.agents/skills"]
    assert (state.trusted, state.decided) == (False, False)
    write(agent, {"settings.json": '{"defaultProjectTrust": "always"}'})
    assert trust.state(project).trusted
    trust.decide(project.parent, False)
    assert not trust.state(project).trusted
    assert trust.state(project).decided_for == str(project.parent)
    trust.decide(project, True)
    assert trust.state(project).trusted
    saved = json.loads((agent / "trust.json").read_text())
    assert saved == {str(project.parent): False, str(project): True}
