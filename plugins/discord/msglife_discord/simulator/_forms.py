"""What Discord refuses in a message, in its own words."""

from collections.abc import Iterator, Sequence

from aiohttp import web

from msglife_core.sdk import Json

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_REQUEST_BYTES = 25 * 1024 * 1024
EPHEMERAL, COMPONENTS_V2 = 1 << 6, 1 << 15

_ACTION_ROW, _BUTTON = 1, 2

Files = Sequence[tuple[str, bytes]]


class Refusal(Exception):
    """An error, as the REST API answers it."""

    def __init__(self, status: int, code: int, message: str, **more: Json) -> None:
        super().__init__(message)
        self.status = status
        self.body = {"code": code, "message": message, **more}

    def response(self) -> web.Response:
        return web.json_response(self.body, status=self.status)


def invalid(field: str, complaint: str) -> Refusal:
    errors: Json = {"_errors": [{"code": "BASE_TYPE_INVALID", "message": complaint}]}
    for name in reversed(field.split(".")):
        errors = {name: errors}
    return Refusal(400, 50035, "Invalid Form Body", errors=errors)


def check_message(form: Json, files: Files) -> None:
    check_length("content", form.get("content") or "", 2000, least=0)
    check_length("nonce", str(form.get("nonce") or ""), 25, least=0)
    check_length("attachments", files, 10, least=0)
    if any(len(content) > MAX_FILE_BYTES for _, content in files):
        raise Refusal(413, 40005, "Request entity too large")
    _check_embeds(form.get("embeds") or [])
    if poll := form.get("poll"):
        check_length("poll.question.text", poll["question"]["text"], 300)
        check_length("poll.answers", poll["answers"], 10)
        for answer in poll["answers"]:
            check_length("poll.answers.poll_media.text", answer["poll_media"]["text"], 55)
        if not 1 <= poll.get("duration", 24) <= 768:
            raise invalid("poll.duration", "Must be between 1 and 768.")


def check_whole(message: Json, files: Files = ()) -> None:
    """For a new message, or an old one with an edit laid over it."""
    components = message.get("components") or []
    if (message.get("flags") or 0) & COMPONENTS_V2:
        if message.get("content") is not None or message.get("embeds") or message.get("poll"):
            raise invalid("content", "Cannot be used with IS_COMPONENTS_V2.")
        check_length("components", [*each_component(components)], 40)
    else:
        check_length("components", components, 5, least=0)
        if any(row["type"] != _ACTION_ROW for row in components):
            raise invalid("components.type", "Must be an action row.")
    _check_rows(components)
    others = ("embeds", "components", "poll", "attachments", "sticker_ids", "message_snapshots")
    if not ((message.get("content") or "").strip() or files or any(map(message.get, others))):
        raise Refusal(400, 50006, "Cannot send an empty message")


def each_component(components: list[Json]) -> Iterator[Json]:
    for component in components:
        yield component
        yield from each_component(component.get("components", []))
        if "accessory" in component:
            yield component["accessory"]


def buttons_in(components: list[Json]) -> list[Json]:
    return [item for item in each_component(components) if item["type"] == _BUTTON]


def _check_embeds(embeds: list[Json]) -> None:
    check_length("embeds", embeds, 10, least=0)
    texts = [embed.get(name) or "" for embed in embeds for name in ("title", "description")]
    texts += [f["name"] + f["value"] for embed in embeds for f in embed.get("fields") or ()]
    check_length("embeds", "".join(texts), 6000, least=0)


def _check_rows(components: list[Json]) -> None:
    for row in each_component(components):
        if row["type"] == _ACTION_ROW:
            check_length("components.components", row.get("components", ()), 5)
    custom_ids = []
    for item in buttons_in(components):
        check_length("components.components.label", item.get("label") or "", 80, least=0)
        if not item.get("url"):
            check_length("components.components.custom_id", item.get("custom_id", ""), 100)
            custom_ids.append(item["custom_id"])
    if len(set(custom_ids)) < len(custom_ids):
        raise invalid("components.components.custom_id", "Cannot be duplicated.")


def check_length(field: str, value: Sequence[object], most: int, least: int = 1) -> None:
    if not least <= len(value) <= most:
        raise invalid(field, f"Must be between {least} and {most} in length.")
