"""NATS subjects. Every variable token is a hash or an id of ours, never a user's text.

`pibus.>` is for watching: stored events and notices. Appends and requests use other prefixes, so
a watcher sees each event once, sees no secret, and never counts as a responder.
"""

from hashlib import blake2b

ANY = "*"
PRESENCE = "pibus_rpc.presence"
MEMBERS = "pibus_rpc.members"
SIGN_IN_ENDED = "pibus_rpc.sign_in_ended"


def token(*parts: str) -> str:
    """Turn any text into a subject token."""
    text = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(text, digest_size=10).hexdigest()


def session_key(site: str, file: str) -> str:
    """Name a session by its resolved path: copied files share their header's id."""
    return token(site, file)


def append(key: str) -> str:
    return f"pibus_in.log.{key}"


def snapshot(key: str) -> str:
    return f"pibus_in.snapshot.{key}"


def events(key: str) -> str:
    """Where the server republishes what `append` stored."""
    return f"pibus.session.{key}"


def file_changed(key: str) -> str:
    return f"pibus.file.{key}"


def notice(kind: str) -> str:
    return f"pibus.notice.{kind}"


def turn(stream: str) -> str:
    return f"pibus_rpc.turn.{stream}"


def request(scope: str, target: str, method: str) -> str:
    return f"pibus_rpc.{scope}.{target}.{method}"
