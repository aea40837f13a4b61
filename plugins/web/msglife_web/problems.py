"""How a request is refused: a status, a sentence, and the fields at fault."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from msglife_core import AddressError, ConfigError, InvalidMessage, MsglifeError, StoreError
from msglife_core.operations import Refused

log = logging.getLogger("msglife.web")

EXPECTED = (HTTPException, RequestValidationError, ClientDisconnect, MsglifeError)
_MOST_FAULTS_NAMED = 10
_PLACES = ("body", "query", "path", "header")


class Problem(BaseModel):
    """The body of every answer that is an error."""

    detail: str = Field(description="What is wrong, in sentences that are fit to show a person.")
    fields: list[str] = Field(description="The fields, parameters or headers that are at fault.")


class Refusal(HTTPException):
    """Ends a request with a `Problem`."""

    def __init__(
        self, status: int, detail: str, *fields: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, headers)
        self.fields = fields


def invalid(errors: Sequence[Any]) -> Refusal:
    """From pydantic's errors, without the input that they quote."""
    faults = {_field_of(error): _fault_in(error) for error in errors[:_MOST_FAULTS_NAMED]}
    return Refusal(422, " ".join(f"{field}: {why}." for field, why in faults.items()), *faults)


@contextmanager
def blaming(field: str, *kinds: type[Exception], status: int = 422) -> Iterator[None]:
    """Name this field for these errors. By default, for core's about an account or an address."""
    kinds = kinds or (AddressError, ConfigError)
    try:
        yield
    except kinds as error:
        raise Refusal(status, str(error), field) from None


def looking_up(field: str) -> AbstractContextManager[None]:
    """Answer 404 if core does not know what this part of the path names."""
    return blaming(field, AddressError, ConfigError, Refused, status=404)


def described(meanings: Mapping[int, str]) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for the OpenAPI description."""
    return {status: {"model": Problem, "description": why} for status, why in meanings.items()}


NOT_APPLICABLE = described({409: "It does not apply as things stand. Nothing was changed."})


def answer_errors(app: FastAPI) -> None:
    for kind in EXPECTED:
        app.add_exception_handler(kind, answer_error)


async def answer_error(request: Request, error: Exception) -> Response:
    response = response_to(_refusal_for(error))
    if response.status_code == 405 and (methods := _methods_at(request)):
        # FastAPI names only those of the path's first route.
        response.headers["Allow"] = ", ".join(methods).upper()
    return response


def response_to(refusal: HTTPException) -> Response:
    fields = refusal.fields if isinstance(refusal, Refusal) else ()
    # Escaped to ASCII, since what is quoted may be half of a surrogate pair.
    body = json.dumps({"detail": refusal.detail, "fields": fields})
    return Response(body, refusal.status_code, refusal.headers, "application/json")


def _methods_at(request: Request) -> list[str]:
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    return list(request.app.openapi()["paths"].get(path, ()))


def _refusal_for(error: Exception) -> HTTPException:
    match error:
        case HTTPException(status_code=400) if not isinstance(error, Refusal):
            return Refusal(400, "The body cannot be read as JSON in UTF-8.", "body")
        case HTTPException():
            return error
        case RequestValidationError(body=bytes()):
            return Refusal(422, "Send JSON, with `Content-Type: application/json`.", "Content-Type")
        case RequestValidationError():
            return invalid(error.errors())
        case ClientDisconnect():
            return Refusal(400, "The body ended early.", "body")
        case Refused():
            return Refusal(409, str(error))
        case InvalidMessage() | AddressError() | ConfigError():
            return Refusal(422, str(error))
        case StoreError():
            # Its text names the store, which a token that only sends has no need to learn.
            log.warning("A request failed. %s", error)
            outcome = "may have taken effect" if error.maybe_stored else "was not completed"
            return _try_later(f"The store is failing, and the request {outcome}. The log says why.")
    return _try_later(str(error))


def _try_later(detail: str) -> Refusal:
    return Refusal(503, detail, headers={"Retry-After": "5"})


def _fault_in(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "There is no such field"
    return str(error["msg"]).removeprefix("Value error, ")


def _field_of(error: Mapping[str, Any]) -> str:
    path = [str(step) for step in error["loc"]]
    if not path or error["type"] == "json_invalid":
        return "body"
    return ".".join(path[1:] if path[0] in _PLACES and len(path) > 1 else path)
