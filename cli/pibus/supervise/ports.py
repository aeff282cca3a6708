"""Finding out whether a port can be listened on."""

import errno
import random
import socket

from pibus.errors import Failure

# Below the range from which systems number outgoing connections: one of those could take the
# port while its server restarts.
_QUIET_PORTS = range(20_000, 32_768)
_given: set[int] = set()
"""A port looks free until its server has started, so none is drawn twice."""


def probe(host: str, port: int) -> None:
    """Raise the `OSError` that a server would meet."""
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    socket.create_server(address, family=family).close()


def free_port(host: str = "127.0.0.1", preferred: int = 0, among: range = _QUIET_PORTS) -> int:
    candidates = [preferred, *random.SystemRandom().sample(among, 100)]
    for port in (port for port in candidates if port and port not in _given):
        try:
            probe(host, port)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _given.add(port)
            return port
    raise Failure(f"No free port was found on {host}.")


def gateway_port(host: str, port: int) -> int:
    """The port that the gateway will get. 0 asks for any."""
    try:
        if port == 0:
            return free_port(host)
        probe(host, port)
    except (OSError, UnicodeError) as error:
        match getattr(error, "errno", None):
            case errno.EADDRINUSE:
                problem = f"Port {port} on {host} is taken. Choose another with --port or PORT."
            case errno.EACCES:
                problem = f"Port {port} needs root. Choose another with --port or PORT."
            case _:
                problem = f"HOST={host!r} is not an address of this machine: {error}."
        raise Failure(problem) from None
    _given.add(port)
    return port
