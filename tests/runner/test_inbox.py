"""The inbox: which message an entry is, and what is certain after pi's end."""

import pytest

from pibus_proto.errors import Refusal
from pibus_proto.log.fold import FoldedLog
from pibus_proto.records import UserPrompt
from pibus_proto.wire import encode, with_field
from pibus_runner.session.inbox import MAX_MESSAGES, Inbox


@pytest.fixture
def folded():
    return FoldedLog()


@pytest.fixture
def inbox(folded):
    def emit(record):
        folded.apply(with_field(encode(record), "cursor", f"e.{folded.position + 1}."))

    return Inbox(folded, emit)


def add(inbox, text, disposition=None, queued_as=None):
    item = inbox.add(UserPrompt("", f"m{len(inbox.items)}", text, [], False, "followUp", 0))
    item.queued_as = queued_as
    if disposition:
        inbox.taken(item, disposition)
    return item


def states(inbox):
    return [(item.prompt.message, item.state) for item in inbox.items.values()]


def test_an_entry_is_known_by_the_text_that_pi_queued(inbox):
    add(inbox, "/template", "queued", "expanded")
    add(inbox, "same", "queued", "same")
    add(inbox, "same", "queued", "same")
    for text in ("from an extension", "same", "expanded"):
        inbox.delivered(text)
    assert list(inbox.items) == ["m2"]


@pytest.mark.parametrize(
    ("in_the_file", "left"),
    [
        ([], [("a", "returned"), ("b", "returned"), ("/command", "uncertain")]),
        (["a"], [("b", "returned"), ("/command", "uncertain")]),
        (["unknown"], [("a", "uncertain"), ("b", "uncertain"), ("/command", "uncertain")]),
        (None, [("a", "uncertain"), ("b", "uncertain"), ("/command", "uncertain")]),
    ],
)
def test_after_pis_end_only_what_the_file_accounts_for_is_certain(inbox, in_the_file, left):
    add(inbox, "a", "queued", "a")
    add(inbox, "b", "queued", "b")
    add(inbox, "/command")
    inbox.pi_ended("It crashed.", in_the_file)
    assert states(inbox) == left


def test_a_run_that_settles_leaves_nothing_on_its_way(inbox):
    add(inbox, "never began", "started")
    add(inbox, "vanished", "queued", "vanished")
    inbox.run_settled(queue_is_empty=True)
    assert states(inbox) == [("never began", "returned"), ("vanished", "uncertain")]


def test_the_next_owner_rebuilds_it_from_the_log(inbox, folded):
    add(inbox, "a", "queued")
    inbox.move([add(inbox, "b")], "returned", "Stopped.")
    inbox.change(["m0"], "A")
    add(inbox, "c")
    rebuilt = Inbox(folded, None)
    assert states(rebuilt) == [("A", "queued"), ("b", "returned"), ("c", "accepted")]
    assert rebuilt.items["m1"].reason == "Stopped."


def test_it_is_bounded(inbox):
    for _ in range(MAX_MESSAGES):
        add(inbox, "x")
    with pytest.raises(Refusal, match="already waiting"):
        add(inbox, "one more")


def test_a_new_runner_finds_each_message_in_the_file_or_the_queue_or_sends_it(inbox):
    for text in ("said", "same", "same", "/template", "vanished"):
        add(inbox, text, "queued")
    inbox.rejoin(["said", "same"], ["same", "expanded"], beginning=False, asking=False)
    assert states(inbox) == [("same", "queued"), ("/template", "queued"), ("vanished", "uncertain")]
    inbox.delivered("expanded")
    assert [text for text, _ in states(inbox)] == ["same", "vanished"]


@pytest.mark.parametrize(
    ("text", "said", "beginning", "asking", "outcome"),
    [
        ("plain", [], False, False, ("accepted", True, False)),
        ("plain", [], True, False, ("accepted", False, True)),
        ("plain", ["perhaps reworded"], False, False, ("uncertain", False, False)),
        ("/command", [], False, False, ("uncertain", False, False)),
        ("/command", [], False, True, None),
    ],
)
def test_one_that_was_on_its_way_is_sent_only_if_pi_cannot_have_it(
    inbox, text, said, beginning, asking, outcome
):
    add(inbox, text)
    inbox.rejoin(said, [], beginning, asking)
    left = [(item.state, item.waits, item.starts_run) for item in inbox.items.values()]
    assert left == ([outcome] if outcome else [])
