"""Asking an OpenAI-compatible endpoint for its models."""

import time
from typing import Any

import msgspec

from pibus_proto.api.workspace_api import EndpointModels
from pibus_proto.errors import Refusal
from pibus_proto.wire import Message, decode

_SECONDS = 15.0
_MAX_BYTES = 16 * 2**20


class _Model(Message):
    id: str


class _Listing(Message):
    data: list[_Model] | None


_listings: msgspec.json.Decoder[_Listing | list[_Model]] = msgspec.json.Decoder(
    _Listing | list[_Model]
)


def fetch(address: str, key: str) -> EndpointModels:
    """A redirect is not followed, since the key would go with it."""
    from http.client import HTTPException  # few runners ever need these
    from urllib import error, request

    class Staying(request.HTTPRedirectHandler):
        def redirect_request(self, *_: Any, **__: Any) -> None:
            return None

    url, deadline, body = f"{address}/models", time.monotonic() + _SECONDS, b""
    headers = {"User-Agent": "pibus"} | ({"Authorization": f"Bearer {key}"} if key else {})
    try:
        asked = request.Request(url, headers=headers)
        with request.build_opener(Staying).open(asked, timeout=_SECONDS) as response:
            while more := response.read1(2**20):
                if len(body := body + more) > _MAX_BYTES or time.monotonic() > deadline:
                    raise _failed(url, "its answer is too large or too slow")
        listing = decode(_listings, body)
    except error.HTTPError as refused:
        raise _failed(url, f"it answered with status {refused.code}") from None
    except msgspec.DecodeError:
        raise _failed(url, "its answer is not a list of models") from None
    except (OSError, HTTPException, ValueError) as failure:
        cause = getattr(failure, "reason", None) or "the request failed"
        raise _failed(url, str(cause)) from None
    models = listing if isinstance(listing, list) else listing.data or []
    return EndpointModels(sorted({model.id for model in models}))


def _failed(url: str, why: str) -> Refusal:
    cause = f"{url} gave no models: {why}."
    return Refusal("conflict", cause, "no_model_list", f"{url}: {why}")
