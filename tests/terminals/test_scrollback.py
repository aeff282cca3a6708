"""What restores a terminal's screen."""

import random

from pibus_runner.terminals.scrollback import BATCH_BYTES, KEPT_BYTES, Scrollback
from pibus_runner.terminals.shell import for_terminal, users_shell


def read_all(kept, after=None, now=0):
    batches = [kept.read(after, now)]
    while batches[-1].more:
        batches.append(kept.read(batches[-1].position, now))
    return batches


def test_output_comes_with_the_size_that_it_was_written_for():
    kept = Scrollback((80, 24))
    kept.add(b"wide", 0)
    kept.resize((40, 10), 0)
    kept.add(b"narrow", 0)
    assert [(b.data, b.columns, b.reset) for b in read_all(kept)] == [
        (b"wide", 80, True),
        (b"narrow", 40, False),
    ]


def test_a_question_is_answered_by_one_reader_and_only_while_it_is_new():
    kept = Scrollback((80, 24))
    kept.add(b"old\x1b[c", 0)
    kept.add(b"new\x1b[c", 60)
    assert [batch.first for batch in read_all(kept, now=60)] == [False, True]
    assert [batch.first for batch in read_all(kept, now=60)] == [False]


def test_dropped_output_leaves_its_modes_and_no_half_of_a_character_or_sequence():
    modes, line = b"\x1b[?25l\x1b[?1049;2004h\x1b=\x1b[?25h", "\x1b[31m中文😀\x1b[m\r\n".encode()
    restored = b"\x1b[?1049h\x1b[?2004h\x1b=\x1b[?25h"
    for seed in range(20):
        chance, kept = random.Random(seed), Scrollback((80, 24))
        written, at = modes + line * (KEPT_BYTES // 20), 0
        while at < len(written):
            kept.add(written[at : (at := at + chance.randint(1, 4000 if at > 40 else 5))], 0)
        replay = b"".join(batch.data for batch in read_all(kept, after=0))
        assert replay.startswith(restored)
        assert len(replay) <= KEPT_BYTES
        text = replay.removeprefix(restored).decode()
        assert set(text.replace("\x1b[31m", "").replace("\x1b[m", "")) == set("中文😀\r\n")


def test_the_quickest_reader_sets_the_pace():
    kept = Scrollback((80, 24))
    kept.add(b"y" * BATCH_BYTES, 0)
    assert kept.is_ahead
    kept.read(0, 0)
    assert not kept.is_ahead


def test_a_shell_has_the_users_editor_and_nothing_of_pibus_or_of_another_terminal(tmp_path):
    given = {"AUTH_TOKEN": "secret", "EDITOR": "vim", "TMUX": "1", "PATH": "/bin", "TERM": "dumb"}
    assert for_terminal(given, tmp_path) == {
        "EDITOR": "vim",
        "PATH": f"{tmp_path}:/bin",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "LANG": "C.UTF-8",
    }
    assert users_shell({"SHELL": "/bin/sh"}) == "/bin/sh"
    assert users_shell({"SHELL": "/no/such/shell"}).endswith("sh")
