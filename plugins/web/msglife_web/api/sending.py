"""Sending a message."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager

from fastapi import Request, Response
from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

import msglife_core as core

from ..problems import EXPECTED, Refusal, answer_error, blaming
from ..routing import SENDERS, guard, router_for
from . import bodies
from .given import Content, Key, NewMessage
from .shown import Result

router = router_for(SENDERS, "sending", takes_files=True)

_PATH = "/v1/messages"
_KEY_HEADER = "Idempotency-Key"
_KEY = TypeAdapter[str](Key)
_KEY_PARAMETER = {
    "name": _KEY_HEADER,
    "in": "header",
    "description": "Names the message. Sending with it again, for 30 days, gives the first result.",
    "schema": _KEY.json_schema(),
}


@router.post(
    _PATH,
    response_model=Result,
    response_description="It has settled, and `status` says how. It may have failed.",
    responses={202: {"model": Result, "description": "It is stored, and still queued."}},
    openapi_extra={"parameters": [_KEY_PARAMETER], "requestBody": bodies.request_body(NewMessage)},
)
async def send_message(request: Request) -> Response:
    """Store a message, and wait for it to be delivered."""
    state, key = request.app.state, _key_of(request)
    given, files = await bodies.read(request, NewMessage)
    message, options = given.message(files), given.options(key)
    with blaming("to"), blaming_content(given, files):
        result = await state.waiting.send(
            lambda timeout: state.host.send(given.to, message, timeout=timeout, **options),
            0 if given.send_at else given.wait,
        )
    return answer(result)


class Shortcut:
    """Middleware that calls `send_message` itself. FastAPI's way there costs as much as a send."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._handle = guard(send_message, SENDERS, takes_files=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or scope["path"] != scope.get("root_path", "") + _PATH:
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await self._handle(request)
        except EXPECTED as error:
            response = await answer_error(request, error)
        await response(scope, receive, send)


def answer(result: core.Result) -> Response:
    status = 202 if result.status is core.Status.QUEUED else 200
    return Response(
        Result.model_validate(result).model_dump_json(), status, None, "application/json"
    )


@contextmanager
def blaming_content(given: Content, files: Sized) -> Iterator[None]:
    """A channel refuses a message as a whole, so name the parts that this one was given."""
    try:
        yield
    except core.InvalidMessage as error:
        parts = [name for name in Content.model_fields if getattr(given, name)]
        fields = [*parts, *(["files"] if files else [])] or ["text"]
        raise Refusal(422, str(error), *fields) from None


def _key_of(request: Request) -> str | None:
    if (key := request.headers.get(_KEY_HEADER)) is None:
        return None
    try:
        # Starlette reads a header as Latin-1, and the same key may come from Python too.
        return _KEY.validate_python(key.encode("latin-1"))
    except ValidationError:
        detail = "A key is 1 to 512 ordinary characters, in UTF-8."
        raise Refusal(422, detail, _KEY_HEADER) from None
