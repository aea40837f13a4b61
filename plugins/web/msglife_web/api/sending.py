"""Sending a message."""

from fastapi import Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

import msglife_core as core

from ..problems import EXPECTED, answer_error
from ..routing import SENDERS, guard, router_for
from . import bodies
from .blame import blaming_message
from .given import NewMessage
from .shown import Result

router = router_for(SENDERS, "sending", takes_files=True)

_PATH = "/v1/messages"
_OPTIONS = {"ttl", "send_at", "priority", "on_unknown", "fallback", "dry_run"}
QUEUED: dict[int | str, dict[str, object]] = {
    202: {"model": Result, "description": "It is stored, and still queued."}
}


@router.post(
    _PATH,
    response_model=Result,
    response_description="It has settled, and `status` says how. It may have failed.",
    responses=QUEUED,
    openapi_extra=bodies.description_of(
        NewMessage, key="Names the message. Sending with it again, for 30 days, sends nothing."
    ),
)
async def send_message(request: Request) -> Response:
    """Store a message, and wait for it to be delivered."""
    waiting, key = request.app.state.waiting, bodies.key_of(request)
    given, files = await bodies.read(request, NewMessage)
    # Core has a quicker way for a send with no options.
    options = {name: getattr(given, name) for name in _OPTIONS & given.model_fields_set}
    if key:
        options["key"] = key
    send = waiting.send_with_fallbacks if given.fallback else waiting.send
    wait = 0 if given.send_at else given.wait
    with blaming_message(given, files, key):
        result = await send(given.to, given.message(files), options, wait)
    return answer(result)


class DirectSendMiddleware:
    """Calls `send_message` itself, since FastAPI's routing costs as much as a send."""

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
