"""One notice through Apprise, in a process of its own: its services can hang, and it is large.

Reads `[address, title, body]` as JSON. If that is not delivered, prints why and exits with 1.
"""

import io
import json
import logging
import sys

import apprise


def send(address: str, title: str, body: str) -> str | None:
    if (service := apprise.Apprise.instantiate(address)) is None:
        return "Apprise cannot use this address."
    warnings = io.StringIO()
    logging.getLogger("apprise").addHandler(logging.StreamHandler(warnings))
    if apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return None
    return warnings.getvalue().strip() or "The service did not take the notice."


if __name__ == "__main__":
    if failure := send(*json.load(sys.stdin)):
        print(failure)
        sys.exit(1)
