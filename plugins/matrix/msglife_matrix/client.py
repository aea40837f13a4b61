"""The client-server API. Each method makes one request, or one for each page."""

import json
from collections.abc import AsyncIterator, Awaitable
from urllib.parse import quote

from msglife_core.sdk import Context, FailureKind, File, Json, PlatformError
from msglife_core.sdk.http import Response, Upload

from .errors import REFUSED_FOR_GOOD, MatrixError
from .settings import Settings

_PAGE_SIZE = 100
_SLOWEST_UPLOAD = 128 * 1024


def upload_seconds(size: int) -> float:
    return size / _SLOWEST_UPLOAD


class Client:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._base = f"{settings.homeserver}/_matrix"
        self._headers = {"Authorization": f"Bearer {settings.token.reveal()}"}
        self._timeout = settings.timeout
        self._context = context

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
        response = await self._context.http.request(
            method,
            f"{self._base}/client/{version}/{segments}",
            json=body,
            params=query,
            headers=self._headers,
            timeout=timeout or self._timeout,
        )
        return _answer(response)

    async def event(self, room: str, event_id: str) -> Json:
        """The event, or None if there is none that the bot may see."""
        return await _unless_refused(self.request("GET", "rooms", room, "event", event_id))

    async def latest_in_thread(self, room: str, root: str) -> list[Json]:
        path = ("rooms", room, "relations", root, "m.thread")
        query: dict[str, str | int] = {"limit": _PAGE_SIZE}
        page = await _unless_refused(self.request("GET", *path, query=query, version="v1"))
        return list(page["chunk"]) if page else []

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

    async def upload(self, file: File) -> str:
        response = await self._context.http.request(
            "POST",
            f"{self._base}/media/v3/upload",
            data=Upload(self._context.read(file), file.size, file.name, file.media_type),
            params={"filename": file.name},
            headers=self._headers,
            timeout=self._timeout + upload_seconds(file.size),
        )
        return required(_answer(response), "content_uri")

    def download(self, server: str, media_id: str) -> AsyncIterator[bytes]:
        url = f"{self._base}/client/v1/media/download/{quote(server, safe='')}/{media_id}"
        return self._context.http.download(url, headers=self._headers)


def required(answer: Json, key: str) -> str:
    if isinstance(value := answer.get(key), str) and value:
        return value
    raise PlatformError(FailureKind.UNKNOWN, f"the homeserver's answer has no {key}")


async def _unless_refused(request: Awaitable[Json]) -> Json:
    try:
        return await request
    except MatrixError as error:
        if error.failure.kind in REFUSED_FOR_GOOD:
            return None
        raise


def _answer(response: Response) -> Json:
    if response.status != 200:
        raise MatrixError(response)
    if not isinstance(answer := response.json(), dict):
        raise PlatformError(FailureKind.UNKNOWN, "the homeserver's answer is not an object")
    return answer
