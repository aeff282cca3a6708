"""Putting the link into pi's folder, and taking it out."""

import pytest

from pibus_proto.errors import Refusal
from pibus_runner.link import install


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / ".pi/agent"))
    return tmp_path / ".pi/agent"


@pytest.mark.parametrize("there", ["", ".pi/agent", ".pi/agent/extensions"])
def test_uninstalling_leaves_pis_folder_as_it_was(agent, tmp_path, there):
    (tmp_path / there).mkdir(parents=True, exist_ok=True)
    before = list(tmp_path.rglob("*"))
    for _ in range(2):
        assert install.install().installed
    assert not install.uninstall().installed
    assert list(tmp_path.rglob("*")) == before


def test_a_runner_renews_an_installed_link_and_installs_none(agent):
    install.refresh()
    assert not agent.exists()
    install.install()
    (old := agent / "extensions/pibus-link/bridge/channel.ts").write_text("of an older pibus")
    install.refresh()
    assert "openChannel" in old.read_text()


def test_a_users_own_folder_of_that_name_is_left_alone(agent):
    (agent / "extensions/pibus-link").mkdir(parents=True)
    with pytest.raises(Refusal, match="is not pibus's link"):
        install.install()
    install.uninstall()
    assert (agent / "extensions/pibus-link").is_dir()
