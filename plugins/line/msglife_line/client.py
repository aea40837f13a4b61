"""The Messaging API over HTTP: one request for each call."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from msglife_core.sdk import Context, Json
from msglife_core.sdk.http import Response

from .errors import error_for
from .settings import Settings


class Client:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._http = context.http
        self._headers = {"Authorization": f"Bearer {settings.token.reveal()}"}

    async def get(self, path: str) -> Json:
        return _result(await self._request("GET", path, None, self._headers))

    async def post(self, path: str, body: Json) -> Json:
        return _result(await self._request("POST", path, body, self._headers))

    async def push(self, body: Json, retry_key: str) -> Json:
        """The answer to the first request that LINE accepted under this key."""
        headers = {**self._headers, "X-Line-Retry-Key": retry_key}
        response = await self._request("POST", "message/push", body, headers)
        if response.status == 409 and (original := response.json_object()).get("sentMessages"):
            return original
        return _result(response)

    def content(self, message_id: str) -> AsyncIterator[bytes]:
        base = self._settings.data_url.rstrip("/")
        url = f"{base}/v2/bot/message/{quote(message_id, safe='')}/content"
        return self._http.download(url, headers=self._headers)

    async def _request(
        self, method: str, path: str, body: Json, headers: dict[str, str]
    ) -> Response:
        url = f"{self._settings.api_url.rstrip('/')}/v2/bot/{path}"
        timeout = self._settings.timeout
        return await self._http.request(method, url, json=body, headers=headers, timeout=timeout)


def _result(response: Response) -> Json:
    if response.status not in (200, 202):
        raise error_for(response)
    return response.json()
