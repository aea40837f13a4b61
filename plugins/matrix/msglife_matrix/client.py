"""The client-server API. Each method makes one request, or one for each page."""

import json
from collections.abc import AsyncIterator, Awaitable, Collection
from urllib.parse import quote

from msglife_core.sdk import Context, FailureKind, Json, PlatformError, Refusal
from msglife_core.sdk.http import Api, Response, Upload

from .errors import REFUSED_FOR_GOOD, error_for
from .settings import Settings

_PAGE_SIZE = 100
_PAGES_OF_EDITS = 10
_LATEST = 5


class Client:
    """The account's homeserver."""

    def __init__(self, settings: Settings, context: Context) -> None:
        url, token = f"{settings.homeserver}/_matrix", settings.token.reveal()
        self._api = Api(context.http, url, timeout=settings.timeout, bearer=token)

    async def request(
        self,
        method: str,
        *path: str,
        body: Json = None,
        query: dict[str, str | int] | None = None,
        timeout: float | None = None,
        version: str = "v3",
    ) -> Json:
        segments = "/".join(quote(segment, safe="") for segment in path)
        route = f"/client/{version}/{segments}"
        return _answer(
            await self._api.request(method, route, json=body, params=query, timeout=timeout)
        )

    async def event(self, room: str, event_id: str) -> Json:
        """The event, or None if there is none that the bot may see."""
        return await _unless_refused(self.request("GET", "rooms", room, "event", event_id))

    async def state_of(self, room: str) -> list[Json]:
        path = f"/client/v3/rooms/{quote(room, safe='')}/state"
        return list(_answer(await self._api.request("GET", path), list))

    async def keys_of(self, users: Collection[str]) -> Json:
        wanted: Json = {user: [] for user in users}
        return await self.request("POST", "keys", "query", body={"device_keys": wanted})

    async def latest_from(self, room: str, sender: str, type: str) -> list[Json]:
        only = json.dumps({"senders": [sender], "types": [type]})
        query: dict[str, str | int] = {"dir": "b", "limit": _LATEST, "filter": only}
        return list((await self.request("GET", "rooms", room, "messages", query=query))["chunk"])

    async def may_read(
        self, user: str, room: str, event_id: str, *, is_encrypted: bool = False
    ) -> bool:
        """Whether somebody who is in the room now is shown this event, and was given its key."""
        rule = await _unless_refused(self._state_at(room, event_id, "m.room.history_visibility"))
        if rule is None:
            return False
        visibility = rule.get("history_visibility", "shared")
        if visibility in ("shared", "world_readable") and not is_encrypted:
            return True
        member = await _unless_refused(self._state_at(room, event_id, "m.room.member", user))
        membership = (member or {}).get("membership")
        return membership == "join" or (membership == "invite" and visibility != "joined")

    async def _state_at(self, room: str, event_id: str, type: str, key: str = "") -> Json:
        """The content of a piece of the room's state as it was at an event, if there was one."""
        only = {"types": [type], "lazy_load_members": type != "m.room.member"}
        query: dict[str, str | int] = {"limit": 0, "filter": json.dumps(only)}
        context = await self.request("GET", "rooms", room, "context", event_id, query=query)
        states = (e for e in context["state"] if (e["type"], e["state_key"]) == (type, key))
        return next((event["content"] for event in states), {})

    async def latest_in_thread(self, room: str, root: str) -> list[Json]:
        return await self._related(room, root, "m.thread", pages=1)

    async def edits_of(self, room: str, event_id: str) -> list[Json]:
        """Oldest first. Anybody can add to them, so only the latest are read."""
        return (await self._related(room, event_id, "m.replace", pages=_PAGES_OF_EDITS))[::-1]

    async def _related(self, room: str, event_id: str, relation: str, *, pages: int) -> list[Json]:
        path = ("rooms", room, "relations", event_id, relation)
        query: dict[str, str | int] = {"limit": _PAGE_SIZE}
        events: list[Json] = []
        for _ in range(pages):
            page = await _unless_refused(self.request("GET", *path, query=query, version="v1"))
            events += page["chunk"] if page else ()
            if not page or not page.get("next_batch"):
                break
            query["from"] = page["next_batch"]
        return events

    async def pages(
        self, room: str, only: Json, query: dict[str, str | int]
    ) -> AsyncIterator[Json]:
        """Walk a room's history. An empty page is not its end: a filter can leave one."""
        query = query | {"limit": _PAGE_SIZE, "filter": json.dumps(only)}
        while True:
            page = await self.request("GET", "rooms", room, "messages", query=query)
            yield page
            if page.get("end") in (None, query.get("from")):
                return
            query["from"] = page["end"]

    async def upload(self, content: Upload) -> str:
        response = await self._api.request(
            "POST", "/media/v3/upload", data=content, params={"filename": content.name}
        )
        return required(_answer(response), "content_uri")

    def download(self, server: str, media_id: str) -> AsyncIterator[bytes]:
        return self._api.download(f"/client/v1/media/download/{quote(server, safe='')}/{media_id}")


def required(answer: Json, key: str) -> str:
    if isinstance(value := answer.get(key), str) and value:
        return value
    raise PlatformError(FailureKind.UNKNOWN, f"the homeserver's answer has no {key}")


async def _unless_refused(request: Awaitable[Json]) -> Json:
    try:
        return await request
    except Refusal as error:
        if error.failure.kind in REFUSED_FOR_GOOD:
            return None
        raise


def _answer(response: Response, shape: type = dict) -> Json:
    if response.status != 200:
        raise error_for(response)
    if not isinstance(answer := response.json(), shape):
        raise PlatformError(FailureKind.UNKNOWN, "the homeserver's answer has the wrong shape")
    return answer
