"""A git repository, and a loopback server that stands in for a push service or a provider."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

import http_ece
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid.utils import b64urlencode

from tests.support.instance import PIBUS
from tests.support.loopback import LoopbackServer


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def repository(folder, files):
    write(folder, files)
    git(folder, "init", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def attention(pibus):
    """Reason and whether it is unread, by file."""
    marks = pibus.http.get("/api/attention").json()["sessions"]
    return {mark["file"]: (mark["reason"], mark["unread"]) for mark in marks}


@contextmanager
def another(pibus, service, **settings):
    """One more process of a service, on the instance's bus."""
    environment = pibus.env | {"NATS_URL": pibus.nats_url, "AUTH_TOKEN": pibus.token} | settings
    with subprocess.Popen([PIBUS, service], env=environment, cwd=pibus.project) as process:
        try:
            yield
        finally:
            process.terminate()


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes


class Listener(LoopbackServer):
    """Records what is posted to it, and answers with `status`. Use as a context manager."""

    def __init__(self, status):
        self.status, self.received = status, []
        listener = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                headers = {name.lower(): value for name, value in self.headers.items()}
                status = listener.status
                listener.received.append(Received(self.path, headers, body))
                self.send_response(status)
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(Handler)


class Device:
    """The browser's half of a push subscription."""

    def __init__(self, endpoint):
        self._key, self._auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": b64urlencode(point), "auth": b64urlencode(self._auth)}
        self.subscription = {"endpoint": endpoint, "keys": keys}

    def read(self, received):
        plain = http_ece.decrypt(received.body, private_key=self._key, auth_secret=self._auth)
        return json.loads(plain)
