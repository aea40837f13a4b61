"""Routes that check the token before they read a byte of the body, and then count the bytes."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.types import Message, Receive

from msglife_core import Host
from msglife_core.operations import Operator

from . import limits
from .problems import Refusal, described
from .tokens import Role

OPERATORS = frozenset({Role.OPERATOR, Role.CONSOLE})
SENDERS = OPERATORS | {Role.SENDER}

_REFUSALS = described(
    {
        400: "The body cannot be read.",
        401: "The token is missing or wrong.",
        403: "The token is not one that may do this.",
        413: "The body is too large.",
        422: "Something in the request is wrong, and `fields` says what. Nothing was changed.",
        503: "The store is failing, or the host is not running.",
    }
)
# Only for the description. FastAPI runs dependencies once it has read the whole body.
_BEARER = Security(HTTPBearer(scheme_name="token", auto_error=False))

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


def router_for(roles: frozenset[Role], tag: str, *, takes_files: bool = False) -> APIRouter:
    class GuardedRoute(APIRoute):
        """Is open to these roles only."""

        def get_route_handler(self) -> Handler:
            return guard(super().get_route_handler(), roles, takes_files=takes_files)

    return APIRouter(
        route_class=GuardedRoute, tags=[tag], dependencies=[_BEARER], responses=_REFUSALS
    )


def guard(handle: Handler, roles: frozenset[Role], *, takes_files: bool) -> Handler:
    async def guarded(request: Request) -> Response:
        body = _CountedBody(request.receive)
        request = Request(request.scope, body)
        _admit(request, roles)
        # An action that ignored a filter in its URL would act on everything.
        if request.scope["query_string"] and request.method == "POST":
            detail = "A POST takes its fields in the body, and none in the URL."
            raise Refusal(422, detail, *request.query_params)
        if takes_files and is_upload(request):
            body.limit = limits.UPLOAD_BYTES
        body.check(int(request.headers.get("content-length", 0)))
        response = await handle(request)
        response.raw_headers.append((b"cache-control", b"no-store"))
        return response

    return guarded


def is_upload(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("multipart/form-data")


async def _host(request: Request) -> Host:
    host: Host = request.app.state.host
    return host


async def _operator(host: Annotated[Host, Depends(_host)]) -> Operator:
    return host.operator


TheHost = Annotated[Host, Depends(_host)]
TheOperator = Annotated[Operator, Depends(_operator)]


def _admit(request: Request, roles: frozenset[Role]) -> None:
    role = request.app.state.tokens.role_of(request.headers.get("authorization", ""))
    if role is None:
        detail = "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`."
        raise Refusal(401, detail, "Authorization", headers={"WWW-Authenticate": "Bearer"})
    if role not in roles:
        raise Refusal(403, f"This needs the operator's token, not {role.value}.", "Authorization")


class _CountedBody:
    """Stands for a request's `receive`, and refuses a body that passes the limit."""

    __slots__ = ("_receive", "_received", "limit")

    def __init__(self, receive: Receive) -> None:
        self.limit = limits.JSON_BYTES
        self._receive = receive
        self._received = 0

    async def __call__(self) -> Message:
        message = await self._receive()
        self._received += len(message.get("body", b""))
        self.check(self._received)
        return message

    def check(self, size: int) -> None:
        if size > self.limit:
            raise Refusal(
                413, f"The body is larger than the limit of {self.limit:,} bytes.", "body"
            )
