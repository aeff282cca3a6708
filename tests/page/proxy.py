"""A reverse proxy on loopback that serves pibus under a path, over a link that can be cut."""

import re
import socket
import socketserver
import threading
from contextlib import suppress

PREFIX = b"/tools/pibus"
_REQUEST = re.compile(rb"\A([A-Z]+) (/\S*) HTTP/1\.1\r\n")


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}{PREFIX.decode()}/"
        self.strays = []
        """Requests for anything outside the path."""
        self.down = False
        """Refuse the API and sockets, as a proxy does whose gateway is away."""
        self.losing = False
        """Swallow what the server sends, as a link does that is dead and not yet closed."""
        self._port = port
        self._sockets = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self.losing = False

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            self._sockets += [client, server]
            threading.Thread(target=self._answer, args=[server, client], daemon=True).start()
            while data := client.recv(65536):
                if request := _REQUEST.match(data):
                    path = request[2].removeprefix(PREFIX)
                    if path == request[2]:
                        self.strays.append(path)
                    if self.down and path.startswith((b"/api/", b"/ws")):
                        client.sendall(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n")
                        continue
                    data = data.replace(PREFIX, b"", 1)
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _answer(self, server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                if not self.losing:
                    client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
