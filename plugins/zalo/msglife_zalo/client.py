"""The Bot API over HTTP: one request for each call."""

from collections.abc import AsyncIterator

from msglife_core.sdk import Context, FailureKind, Json, PlatformError

from .errors import ApiError
from .settings import Settings


class Client:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._http = context.http
        self._base = f"{settings.api_url.rstrip('/')}/"

    async def call(self, method: str, params: Json = None, *, timeout: float = 0) -> Json:
        url = f"{self._base}bot{self._settings.token.reveal()}/{method}"
        response = await self._http.request(
            "POST", url, json=params or {}, timeout=timeout or self._settings.timeout
        )
        match answer := response.json():
            case {"ok": True}:
                return answer.get("result")
            case {"error_code": int(code)}:
                raise ApiError(code, answer.get("description", "no explanation"))
        raise PlatformError(FailureKind.UNKNOWN, f"HTTP {response.status}, not in Zalo's format")

    def download(self, url: str) -> AsyncIterator[bytes]:
        """An update is unsigned, so its URL may lead to no private address but the API's own."""
        is_api = url.startswith(self._base)
        return self._http.download(url) if is_api else self._http.download_public(url)
