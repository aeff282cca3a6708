"""What makes a spare pi stale."""

import json

import pytest

from pibus_runner.pi.config_fingerprint import fingerprint


@pytest.mark.parametrize(
    ("path", "is_read"),
    [
        ("project/.pi/skills/git/SKILL.md", True),
        ("agent/skills/a/b/c/d/bin/SKILL.md", True),
        ("project/.agents/skills/cache/SKILL.md", True),
        ("elsewhere/extension.ts", True),
        ("bin/pi", True),
        ("agent/git/host/package/README.md", False),
        ("agent/extensions/one/node_modules/x.js", False),
    ],
)
def test_a_new_file_counts_if_pi_would_read_it(tmp_path, monkeypatch, path, is_read):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(agent := tmp_path / "agent"))
    agent.mkdir()
    (agent / "settings.json").write_text(json.dumps({"packages": [{"source": "../elsewhere"}]}))
    before = fingerprint(tmp_path / "project", [str(tmp_path / "bin/pi")])
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text("some text")
    assert (fingerprint(tmp_path / "project", [str(tmp_path / "bin/pi")]) != before) == is_read
