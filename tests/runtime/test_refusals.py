"""What a failure is told as."""

import errno

import nats.errors
import pytest
from nats.js.errors import APIError

from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import as_refusal


@pytest.mark.parametrize(
    ("error", "code", "sentence"),
    [
        (TimeoutError(), "unavailable", "The NATS server cannot be reached."),
        (nats.errors.NoRespondersError(), "unavailable", "The NATS server cannot be reached."),
        (APIError(503, "no room", 10047), "unavailable", "The NATS server refused: no room."),
        (KeyError("secret"), "internal", "The runner failed; its log has the cause."),
        (OSError(errno.ENOSPC, "Disk full"), "internal", "The runner failed: Disk full."),
        (RecursionError("in C"), "bad_request", "The request is nested too deeply."),
    ],
)
def test_any_failure_is_one_plain_sentence(error, code, sentence):
    refusal = as_refusal(error, "runner", "open")
    assert (refusal.code, refusal.message) == (code, sentence)


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ("pi failed: TypeError: no x\n    at f (a.js:1:2)\n    at b.js:3:4", "pi failed: no x"),
        ("Error [ERR_MODULE_NOT_FOUND]: No module", "No module"),
        ("It cannot be moved: [Errno 13] Denied", "It cannot be moved: Denied"),
        ("No session at /home/Error: 1.jsonl.", "No session at /home/Error: 1.jsonl."),
    ],
)
def test_what_other_programs_say_loses_its_stack_and_type(raw, plain):
    assert Refusal("conflict", raw).message == plain
