"""Keeping other sites out. The playground has no sign-in, and its bot may hold real tools."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import limits
from ..problems import Refusal, answer_error

_NAMES = ("127.0.0.1", "localhost")


class LocalOnly:
    """Admits only requests that are addressed to loopback, and that no other site has made."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        refusal = _refusal_of_stranger(request) or _refusal_of_body(request)
        app = await answer_error(request, refusal) if refusal else self._app
        await app(scope, receive, send)


def _refusal_of_stranger(request: Request) -> Refusal | None:
    headers, host = request.headers, request.headers.get("host", "")
    # A site that points its own name at 127.0.0.1 still has that name here. Any port will do,
    # since a tunnel may change it.
    name, _, port = host.partition(":")
    if name not in _NAMES or not (port or "80").isdecimal():
        return Refusal(403, "The playground answers only at 127.0.0.1 or localhost.", "Host")
    is_link = request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
    # A browser gives an origin with every POST. The bot has a token instead.
    needs_origin = request.method != "GET" and not request.scope["path"].startswith("/bot/")
    origin = headers.get("origin", None if needs_origin else f"http://{host}")
    if is_foreign or origin != f"http://{host}":
        return Refusal(403, "The playground answers only its own page.", "Origin")
    return None


def _refusal_of_body(request: Request) -> Refusal | None:
    if "transfer-encoding" in request.headers:
        return Refusal(411, "The body's length must be stated.", "Content-Length")
    limit = limits.UPLOAD_BYTES if request.scope["path"].endswith("/files") else limits.JSON_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        return Refusal(413, f"That is larger than the limit of {limit:,} bytes.", "body")
    return None
