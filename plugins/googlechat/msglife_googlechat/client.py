"""Requests to Google's APIs as the service account: one for each call."""

from collections.abc import AsyncIterator, Mapping
from urllib.parse import quote

from msglife_core.sdk import AccessTokens, Context, Json
from msglife_core.sdk.http import Api, Response

from .errors import Refused


class Client:
    """Calls the API at `url`."""

    def __init__(self, url: str, tokens: AccessTokens, context: Context, *, timeout: float) -> None:
        self._url = f"{url.rstrip('/')}/v1/"
        self._tokens = tokens
        self._context = context
        self._timeout = timeout

    async def request(
        self, method: str, path: str, body: Json = None, params: Mapping[str, str] | None = None
    ) -> Response:
        token = await self._tokens.current(self._context)
        api = Api(self._context.http, self._url, timeout=self._timeout, bearer=token)
        response = await api.request(method, f"/{path}", json=body, params=params)
        self._check_token(token, response.status)
        return response

    async def download(self, resource: str) -> AsyncIterator[bytes]:
        token = await self._tokens.current(self._context)
        url = f"{self._url}media/{quote(resource, safe='/=')}?alt=media"
        headers = {"Authorization": f"Bearer {token}"}
        async with self._context.http.stream(url, headers=headers, follow_redirects=True) as got:
            self._check_token(token, got.status)
            if got.status != 200:
                body = await anext(got.chunks, b"")
                raise Refused.of(Response(got.status, got.headers, body)).error()
            async for chunk in got.chunks:
                yield chunk

    def _check_token(self, token: str, status: int) -> None:
        if status == 401:
            self._tokens.note_refusal(token, self._context)
