"""Finding and installing programs. Small scripts play the programs that a user might have."""

import subprocess

import pytest

from pibus.errors import Failure
from pibus.install import installers, programs
from pibus.install.programs import Programs
from pibus_runner.pi.config_fingerprint import fingerprint
from pibus_runtime.service.settings import Settings


def write_program(path, body, first_line="#!/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{first_line}\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def path(tmp_path, monkeypatch):
    """The only folder in which programs are looked for."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(programs, "_PI_FOLDERS", ())
    monkeypatch.setattr(programs, "_NATS_FOLDERS", ())
    return tmp_path / "bin"


@pytest.fixture
def finder(tmp_path, path):
    def finder(**settings):
        settings = {"pibus_cache": str(tmp_path / "cache"), "pibus_no_install": True} | settings
        return Programs(Settings(**settings))

    return finder


def test_the_users_pi_is_used_and_asked_its_version_once(path, finder):
    pi = write_program(path / "pi", f"echo >> {path}/asked; echo 0.87.0")
    assert finder().pi() == finder().pi() == [str(pi)]
    assert (path / "asked").read_text() == "\n"


def test_an_old_pi_is_named_with_the_way_out_until_it_is_upgraded(path, finder):
    write_program(path / "pi", f"read version < {path}/version; echo $version")
    (path / "version").write_text("0.86.9\n")
    with pytest.raises(Failure, match=r"is pi 0\.86\.9, and pibus needs 0\.87\.0.*npm install"):
        finder().pi()
    (path / "version").write_text("1.2.0-beta.1\n")
    assert finder().pi() == [str(path / "pi")]


def test_a_pi_script_is_started_by_a_node_that_is_new_enough(tmp_path, path, finder, monkeypatch):
    script = write_program(path / "pi", "", "#!/usr/bin/env node")
    write_program(path / "node", "echo v20.20.2")
    node = write_program(
        tmp_path / "new/node", '[ "$1" = --version ] && echo v24.1.0 || echo 1.0.0'
    )
    monkeypatch.setenv("PATH", f"{path}:{node.parent}")
    assert finder().pi() == [str(node), str(script)]


def test_a_pi_that_is_upgraded_behind_its_link_still_starts(tmp_path, path, finder):
    write_program(path / "node", '[ "$1" = --version ] && echo v24.1.0 || . "$1"')
    old, new = (
        write_program(tmp_path / version / "cli.js", f"echo {version}", "#!/usr/bin/env node")
        for version in ("1.0.0", "1.1.0")
    )
    (path / "pi").symlink_to(old)
    command = finder().pi()
    seen = fingerprint(tmp_path, command)
    old.unlink()
    (path / "pi").unlink()
    (path / "pi").symlink_to(new)
    assert subprocess.check_output(command, text=True) == "1.1.0\n"
    assert fingerprint(tmp_path, command) != seen, "a spare of the old pi would serve"


def test_another_program_called_pi_is_passed_over(tmp_path, path, finder, monkeypatch):
    digits = write_program(path / "pi", "echo 'pi (CLN 1.3.6)'")
    real = write_program(tmp_path / "more/pi", "echo 1.11.0")
    monkeypatch.setenv("PATH", f"{path}:{real.parent}")
    assert finder().pi() == [str(real)]
    with pytest.raises(Failure, match=r"PI_BIN=.* is not pi"):
        finder(pi_bin=str(digits)).pi()


def test_a_program_in_the_project_is_never_run(tmp_path, finder, monkeypatch):
    write_program(tmp_path / "pi", "echo > ran; echo 1.11.0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ".:")
    with pytest.raises(Failure, match="--no-install"):
        finder().pi()
    assert not (tmp_path / "ran").exists()


def test_a_nats_server_that_loses_streams_is_passed_over(path, finder):
    write_program(path / "nats-server", "echo 'nats-server: v2.10.22'")
    with pytest.raises(Failure, match="needs nats-server"):
        finder().nats_server()


def test_no_install_installs_nothing(tmp_path, path, finder):
    write_program(path / "nats-server", "echo 'nats-server: v2.8.4'")
    with pytest.raises(Failure, match=r"needs nats-server.*--no-install"):
        finder().nats_server()
    assert not (tmp_path / "cache").exists()
    write_program(path / "nats-server", "echo 'nats-server: v2.10.0'")
    assert finder().nats_server() == path / "nats-server"


def test_an_install_that_failed_is_begun_again_and_a_whole_one_is_kept(finder, monkeypatch, capsys):
    found_at_start = []

    def install(folder):
        found_at_start.append(list(folder.iterdir()))
        write_program(folder / "bin/nats-server", "")
        if len(found_at_start) == 1:
            raise Failure("The network went away.")

    monkeypatch.setattr(installers, "nats_server", install)
    with pytest.raises(Failure, match=r"nats-server could not be installed\. The network"):
        finder(pibus_no_install=False).nats_server()
    program = finder(pibus_no_install=False).nats_server()
    assert finder().nats_server() == program
    assert found_at_start == [[], []]
    assert f"Installing nats-server into {program.parents[1]}" in capsys.readouterr().err
