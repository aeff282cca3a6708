"""One push message: encrypted by RFC 8291, signed by RFC 8292 and posted by RFC 8030."""

import re
import time
from http import HTTPStatus
from urllib.parse import urlsplit

import http_ece  # type: ignore[import-untyped]
import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from py_vapid import Vapid02  # type: ignore[import-untyped]
from py_vapid.utils import b64urldecode, b64urlencode  # type: ignore[import-untyped]

from pibus_proto.api.devices_api import PushTarget

_SECONDS = 10.0
_DELIVER_WITHIN_SECONDS = 86_400
_SIGNATURE_SECONDS = 12 * 3600
_AUTH_BYTES = 16
_DOMAIN = re.compile(r"([a-z0-9-]+\.)+(?!(local|localhost|internal|lan|home|arpa)$)[a-z]{2,}")
_NO_CONTACT = "mailto:pibus@example.com"


def contacts(host: str) -> list[str]:
    """Whom to name as the sender, best first. Apple answers 403 unless its domain is public."""
    return [f"https://{host}", _NO_CONTACT] if _DOMAIN.fullmatch(host) else [_NO_CONTACT]


class Sender:
    def __init__(self, private_key: str) -> None:
        self._vapid = Vapid02.from_pem(private_key.encode())
        point = self._vapid.public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.public_key: str = b64urlencode(point)

    @staticmethod
    def new_key() -> str:
        vapid = Vapid02()
        vapid.generate_keys()
        return str(vapid.private_pem().decode())

    @staticmethod
    def encrypt(target: PushTarget, message: bytes) -> bytes:
        """Raises `ValueError` for keys that no browser made."""
        point, auth = (b64urldecode(key.encode()) for key in (target.keys.p256dh, target.keys.auth))
        if len(auth) != _AUTH_BYTES:
            raise ValueError("the authentication secret has the wrong length")
        once = ec.generate_private_key(ec.SECP256R1())
        return bytes(http_ece.encrypt(message, private_key=once, dh=point, auth_secret=auth))

    def send(self, target: PushTarget, message: bytes, topic: str) -> int:
        """Return the status. A message replaces an undelivered one with the same `topic`."""
        for contact in contacts(target.host):
            if (status := self._post(target, message, topic, contact)) != HTTPStatus.FORBIDDEN:
                break
        return status

    def _post(self, target: PushTarget, message: bytes, topic: str, contact: str) -> int:
        address = urlsplit(target.endpoint)
        claims = {
            "aud": f"{address.scheme}://{address.netloc}",
            "sub": contact,
            "exp": int(time.time()) + _SIGNATURE_SECONDS,
        }
        headers = self._vapid.sign(claims) | {
            "Content-Encoding": "aes128gcm",
            "TTL": str(_DELIVER_WITHIN_SECONDS),
            "Topic": topic,
            "Urgency": "high",
        }
        body = self.encrypt(target, message)
        try:
            with httpx.stream(
                "POST", target.endpoint, content=body, headers=headers, timeout=_SECONDS
            ) as response:
                return response.status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ConnectionError(type(error).__name__) from None
