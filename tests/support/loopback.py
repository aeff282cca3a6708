"""The base of the stand-ins that speak plain HTTP."""

import threading
from http.server import ThreadingHTTPServer


class LoopbackServer:
    """Serves on a free port, in a thread, for as long as it is entered."""

    def __init__(self, handler):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
