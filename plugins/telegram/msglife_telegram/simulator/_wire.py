"""The Bot API's requests and answers."""

import json
from typing import Any

from aiohttp import web
from attrs import frozen

from msglife_core.sdk import Json

Params = dict[str, Any]

_PREFIXES = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: "}
# A form carries every value as text. These hold JSON.
_STRUCTURED = {
    *("entities", "caption_entities", "reply_markup", "reply_parameters", "link_preview_options"),
    *("media", "options", "reaction", "allowed_updates"),
    *("disable_notification", "protect_content", "allows_multiple_answers", "drop_pending_updates"),
    *("message_id", "message_thread_id", "direct_messages_topic_id", "offset", "limit", "timeout"),
    *("disable_content_type_detection", "ephemeral_message_parameters", "commands"),
    *("draft_id", "can_stop"),
}


@frozen
class Uploaded:
    """A file from a request's form."""

    name: str
    content: bytes
    media_type: str | None = None


class Refused(Exception):
    """An answer with `ok: false`."""

    def __init__(self, description: str, code: int = 400, **parameters: int) -> None:
        self.code = code
        self.description = _PREFIXES.get(code, "") + description
        self.parameters = parameters

    @classmethod
    def for_flooding(cls, seconds: int) -> "Refused":
        return cls(f"Too Many Requests: retry after {seconds}", 429, retry_after=seconds)

    @classmethod
    def for_album_item(cls, position: int, error: str) -> "Refused":
        return cls(f'failed to send message #{position} with the error message "{error}"')

    def response(self) -> web.Response:
        body: Params = {"ok": False, "error_code": self.code, "description": self.description}
        if self.parameters:
            body["parameters"] = self.parameters
        response = web.json_response(body, status=self.code)
        if "retry_after" in self.parameters:
            response.headers["Retry-After"] = str(self.parameters["retry_after"])
        return response


def success(result: Json) -> web.Response:
    return web.json_response({"ok": True, "result": result})


async def read_params(request: web.Request) -> Params:
    if request.content_type == "application/json":
        params: Params = await request.json()
        return params
    params = {}
    for name, value in [*request.query.items(), *(await request.post()).items()]:
        if isinstance(value, web.FileField):
            with value.file as file:
                params[name] = Uploaded(value.filename, file.read(), value.content_type)
        else:
            params[name] = json.loads(value) if name in _STRUCTURED else value
    return params
