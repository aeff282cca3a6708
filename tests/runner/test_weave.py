"""Merging pi's events with the entries that it wrote for them."""

from pibus_proto.log.saved import Saved
from pibus_proto.wire import encode
from pibus_runner.pi.weave import weave

TURN_END = b'{"type":"turn_end"}'


def ended(role, time):
    return encode({"type": "message_end", "message": {"role": role, "timestamp": time}})


def saved(id_, role=None, time=0):
    kind = {"type": "message", "message": {"role": role, "timestamp": time}} if role else {}
    return Saved.parse(encode({"type": "custom", "id": id_} | kind))


def woven(held, entries):
    return [item.id if isinstance(item, Saved) else item for item in weave(held, entries)]


def test_each_entry_takes_the_place_of_its_event():
    held = [ended("assistant", 1), TURN_END, ended("user", 2)]
    assert woven(held, [saved("a", "assistant", 1), saved("b", "user", 2)]) == ["a", TURN_END, "b"]


def test_entries_without_an_event_keep_the_files_order():
    entries = [saved("a"), saved("b", "user", 1), saved("c"), saved("d", "user", 9)]
    held = [ended("user", 1), b'{"type":"entry_appended"}', TURN_END]
    assert woven(held, entries) == ["a", "b", "c", TURN_END, "d"]


def test_an_event_whose_entry_is_not_written_is_left_out():
    assert woven([ended("user", 1), TURN_END], []) == [TURN_END]


def test_a_message_that_pi_saves_in_another_form_passes():
    assert woven([line := ended("custom", 1)], [saved("a")]) == ["a", line]
