"""Reading a request to send: its key, and JSON with or without uploaded files.

FastAPI takes only one kind of body on a route, so these routes read and describe their own.
"""

import json
from typing import Any, TypeVar

from fastapi import FastAPI, Request
from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from msglife_core import Attachment

from .. import limits
from ..problems import Refusal, invalid
from ..routing import is_upload
from .given import Deliverable, Key

T = TypeVar("T", bound=Deliverable)

KEY_HEADER = "Idempotency-Key"
_KEY = TypeAdapter[str](Key)
# What `host.send` takes as an argument, and a request has outside its JSON.
_ELSEWHERE = {
    "key": f" Give the key in the header {KEY_HEADER}.",
    **dict.fromkeys(("files", "attachments"), " Upload files as multipart/form-data."),
}
_SCHEMAS = "#/components/schemas/{model}"
_FILES = {
    "type": "array",
    "items": {"type": "string", "format": "binary"},
    "maxItems": limits.MOST_FILES,
}


class _UploadParser(MultiPartParser):
    """Notes the closing boundary. Without one, Starlette leaves the last file out unremarked."""

    has_ended = False

    def __init__(self, request: Request) -> None:
        super().__init__(
            request.headers,
            request.stream(),
            max_files=limits.MOST_FILES + 1,
            max_fields=limits.MOST_FILES,
            max_part_size=limits.JSON_BYTES,
        )

    def on_end(self) -> None:
        self.has_ended = True


def key_of(request: Request) -> str | None:
    if (key := request.headers.get(KEY_HEADER)) is None:
        return None
    try:
        # Starlette reads a header as Latin-1, and the same key may come from Python too.
        return _KEY.validate_python(key.encode("latin-1"))
    except ValidationError:
        detail = "A key is 1 to 512 ordinary characters, in UTF-8."
        raise Refusal(422, detail, KEY_HEADER) from None


async def read(request: Request, model: type[T]) -> tuple[T, list[Attachment]]:
    if not is_upload(request):
        return _parse(await request.body(), model), []
    parser = _UploadParser(request)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Refusal(400, f"The upload cannot be read: {error.message}", "body") from None
    try:
        if not parser.has_ended:
            raise Refusal(400, "The upload ends before its closing boundary.", "body")
        for name in form.keys() - {"message", "files"}:
            raise Refusal(422, f"An upload's parts are message and files, not {name!r}.", name)
        if (part := form.get("message")) is None:
            raise Refusal(422, "An upload needs a part named message, with the JSON.", "message")
        given = _parse(part if isinstance(part, str) else await _json_in(part), model)
        if len(files := form.getlist("files")) > limits.MOST_FILES:
            raise Refusal(422, f"A message takes {limits.MOST_FILES} files at most.", "files")
        return given, [await _attachment(file) for file in files]
    finally:
        await form.close()


def description_of(model: type[Deliverable], *, key: str) -> dict[str, Any]:
    """What `key_of` and `read` take, in OpenAPI's terms. `key` says what the key does."""
    message = {"$ref": _SCHEMAS.format(model=model.__name__)}
    upload = {
        "type": "object",
        "properties": {"message": message, "files": _FILES},
        "required": ["message"],
        "additionalProperties": False,
    }
    as_json = {"message": {"contentType": "application/json"}}
    content = {
        "application/json": {"schema": message},
        "multipart/form-data": {"schema": upload, "encoding": as_json},
    }
    header = {"name": KEY_HEADER, "in": "header", "description": key, "schema": _KEY.json_schema()}
    return {"parameters": [header], "requestBody": {"required": True, "content": content}}


def describe_in(app: FastAPI) -> None:
    """Add the schemas that `description_of` refers to, when the description is first asked for."""

    def describe() -> dict[str, Any]:
        models = [(model, "validation") for model in Deliverable.__subclasses__()]
        _, schemas = models_json_schema(models, ref_template=_SCHEMAS)  # type: ignore[arg-type]
        description = FastAPI.openapi(app)
        description["components"]["schemas"] |= schemas["$defs"]
        return description

    app.openapi = describe  # type: ignore[method-assign]


def _parse(body: str | bytes, model: type[T]) -> T:
    try:
        # As on the other routes, a file that Windows has saved may have a mark, or be UTF-16.
        text = body if isinstance(body, str) else body.decode(json.detect_encoding(body))
        return model.model_validate_json(text.removeprefix("\ufeff"), strict=True)
    except UnicodeDecodeError as error:
        raise Refusal(422, f"The JSON is not in UTF-8: {error.reason}.", "body") from None
    except ValidationError as error:
        refusal = invalid(error.errors())
        refusal.detail += "".join(_ELSEWHERE.get(field, "") for field in refusal.fields)
        raise refusal from None


async def _json_in(part: UploadFile) -> bytes:
    if (part.size or 0) > limits.JSON_BYTES:
        raise Refusal(413, f"The message is larger than {limits.JSON_BYTES:,} bytes.", "message")
    return await part.read()


async def _attachment(part: UploadFile | str) -> Attachment:
    """Its source is always bytes: a string would be read as a path on this machine, or a URL."""
    if isinstance(part, str):
        raise Refusal(422, "A file is uploaded with its name, never as a path or a URL.", "files")
    # Clients say this when they do not know, and the name then tells more.
    is_vague = part.content_type == "application/octet-stream"
    media_type = None if is_vague else part.content_type
    return Attachment(await part.read(), name=part.filename, media_type=media_type)
