"""Which versions of nats-server pibus can rely on."""

OLDEST = (2, 9, 10)
# Jepsen's analysis of NATS found that these can forget whole streams after a crash.
_LOSING_STREAMS = {(2, 10, 20), (2, 10, 21), (2, 10, 22)}


def objection_to(version: tuple[int, ...]) -> str | None:
    if version < OLDEST:
        return f"is older than {'.'.join(map(str, OLDEST))}"
    return "can lose whole streams in a crash" if version in _LOSING_STREAMS else None
