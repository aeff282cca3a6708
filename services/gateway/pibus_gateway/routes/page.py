"""The browser client's files, and the link that signs a browser in."""

import asyncio
import mimetypes
import os
import re
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from litestar import Request, Response, get
from litestar.params import FromPath

from pibus_gateway.context import TheGateway
from pibus_gateway.routes.sign_in import signed_in
from pibus_proto.errors import Refusal
from pibus_runtime.bus.client import BUS_ERRORS

STATIC = Path(__file__).resolve().parent.parent / "static"

POLICY = (
    "default-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)

_INLINE_SCRIPT = re.compile(rb"<script>(.*?)</script>", re.DOTALL)
_ENCODINGS = {"br": "br", "gzip": "gz"}
_TYPES = mimetypes.MimeTypes()  # Python's own table: the system's may be wrong about scripts


def static_file(path: str) -> Path | None:
    parts = path.strip("/").split("/")
    if any(part.startswith(".") for part in parts) or "\0" in path:
        return None
    file = STATIC.joinpath(*parts)
    return file if os.path.isfile(file) else None  # noqa: PTH113 (no error for a name too long)


@get("/", include_in_schema=False)
async def index(request: Request[Any, Any, Any], gateway: TheGateway) -> Response[bytes]:
    if (token := request.query_params.get("token")) is None:
        return await _file(request, "index.html")
    # A relative address keeps a proxy's sub-path. With a wrong token it leads to the sign-in form.
    location, cookies = "./", []
    try:
        if request.headers.get("sec-fetch-dest", "document") == "document":  # not an image's
            cookies.append(await signed_in(request, gateway, token, "link"))
    except (Refusal, *BUS_ERRORS) as error:
        if not isinstance(error, Refusal) or error.code != "unauthorized":
            location += f"#{urlencode({'token': token})}"  # the page says why, and offers it again
    return Response(b"", status_code=303, headers={"location": location}, cookies=cookies)


@get(["/{name:str}", "/assets/{name:str}"], include_in_schema=False)
async def asset(request: Request[Any, Any, Any], name: FromPath[str]) -> Response[bytes]:
    return await _file(request, request.scope["path"])


async def _file(request: Request[Any, Any, Any], path: str) -> Response[bytes]:
    if (file := static_file(path)) is None:
        raise Refusal("not_found", "There is nothing at this address.")
    # Vite puts a hash of the content into each asset's name.
    lasting = file.parent != STATIC
    headers = {
        "cache-control": "public, max-age=31536000, immutable" if lasting else "no-cache",
        "vary": "accept-encoding",
    }
    kind = _TYPES.guess_type(file.name)[0] or "application/octet-stream"
    if path == "index.html":
        headers["content-security-policy"] = _policy_for(file.read_bytes())
    for encoding, suffix in _ENCODINGS.items():
        packed = static_file(f"{path}.{suffix}")
        if packed and encoding in request.headers.get("accept-encoding", ""):
            file, headers["content-encoding"] = packed, encoding
            break
    return Response(await asyncio.to_thread(file.read_bytes), media_type=kind, headers=headers)


def _policy_for(page: bytes) -> str:
    """Allows the inline scripts that the build put there, and no other."""
    digests = (sha256(script).digest() for script in _INLINE_SCRIPT.findall(page))
    allowed = "".join(f" 'sha256-{b64encode(digest).decode()}'" for digest in digests)
    return f"{POLICY}; script-src 'self'{allowed}"
