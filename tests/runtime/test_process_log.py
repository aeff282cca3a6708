"""What a line of the log looks like."""

import json

from pibus_runtime.service.process_log import Formatter, log


def test_a_message_is_one_json_object_or_one_readable_line(caplog):
    log.warning("100% full", name="a\n\x1b[2J", service="nats")
    log.error("failed", exc_info=KeyError("x"))
    full, failed = caplog.records
    as_json, readable = Formatter("runner", False).format, Formatter("runner", True).format
    line = json.loads(as_json(full))
    assert line.pop("timestamp").endswith("Z")
    assert line == {
        "event": "100% full",
        "level": "warning",
        "service": "nats",
        "name": "a\n\x1b[2J",
    }
    assert json.loads(as_json(failed))["exception"] == "KeyError: 'x'"
    assert readable(full).endswith(r"service='nats' name='a\n\x1b[2J'")
    assert readable(failed).endswith("service='runner'\nKeyError: 'x'")
