"""Stands in for pi where two hundred real ones would not fit: it replays pi's recorded output.

A prompt starts an endless series of answers, whose words are the times at which they were written.
"""

import json
import os
import select
import sys
import time

WORDS_PER_SECOND = 50
_WORDS_PER_ANSWER = 1000
RECORDING = "STAND_IN_RECORDING"
"""The variable that names a file with the lines that open an answer, and last one delta."""


def write(record):
    os.write(1, json.dumps(record, separators=(",", ":")).encode() + b"\n")


def answer(command, file):
    """Return the file that is served from now on."""
    kind, data = command["type"], {"entries": [], "cancelled": False}
    if command.get("message", "").startswith("/pibus-bridge"):
        call = json.loads(command["message"].partition(" ")[2])
        if call["name"] == "quit":
            sys.exit()
        reply = {"id": call["id"], "result": {"file": file, "cwd": os.path.realpath(".")}}
        text = json.dumps({"event": "reply", "data": reply})
        status = {"method": "setStatus", "statusKey": "pibus-bridge", "statusText": text}
        write({"type": "extension_ui_request", "id": "0", **status})
    response = {"type": "response", "command": kind, "success": True, "data": data}
    write({"id": command["id"], **response})
    return command.get("sessionPath", file)


def main():
    if "--version" in sys.argv:
        print("1.11.0")
        return
    with open(os.environ[RECORDING], "rb") as recording:  # noqa: PTH123 (pathlib costs memory)
        *opening, delta = recording.readlines()
    file, unread, due, words = sys.argv[-1], b"", None, os.getpid()
    while True:
        if not select.select([0], [], [], due and max(due - time.monotonic(), 0))[0]:
            os.write(1, delta.replace(b"w0 ", b"@%d " % (time.monotonic() * 1000)))
            due, words = due + 1 / WORDS_PER_SECOND, words + 1
            if words % _WORDS_PER_ANSWER == 0:
                os.write(1, b"".join(opening))
            continue
        if not (data := os.read(0, 2**16)):
            return
        *lines, unread = (unread + data).split(b"\n")
        for command in map(json.loads, lines):
            file = answer(command, file)
            if command.get("message") == "go":
                os.write(1, b"".join(opening))
                due = time.monotonic()


if __name__ == "__main__":
    main()
