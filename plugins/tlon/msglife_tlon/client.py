"""A session with Eyre, a ship's web server."""

import json
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from urllib.parse import urlencode

import anyio

from msglife_core.sdk import Context, FailureKind, Json, PlatformError, before_posting, not_posted
from msglife_core.sdk.http import Api, Response, StreamedResponse

from .errors import garbled, http_error
from .settings import Settings

_LOGGED_OUT = (401, 403)


class Ship:
    """The account's own ship, through which everything goes."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self.name = ""
        """Known from the first login."""
        self.timeout = settings.timeout
        self._settings = settings
        self._context = context
        self._api = Api(context.http, settings.url, timeout=settings.timeout)
        self._cookie = ""
        self._logging_in = anyio.Lock()

    async def ensure_login(self) -> None:
        """Eyre serves a lapsed session as a guest without complaint, so ask who we are."""
        cookie = self._cookie
        with before_posting():
            if cookie:
                response = await self._request("GET", "/~/name")
                if response.status == 200 and response.body.strip() == self.name.encode():
                    return
            await self._log_in(instead_of=cookie)

    async def scry(self, path: str) -> Json:
        """Read from an agent. None means that there is nothing at `path`."""
        cookie, target = self._cookie, f"/~/scry{path}.json"
        response = await self._request("GET", target)
        if response.status in _LOGGED_OUT:
            await self._log_in(instead_of=cookie)
            response = await self._request("GET", target)
        if response.status == 404:
            return None
        if response.status != 200:
            raise http_error(response, f"a scry of {path}")
        try:
            return response.json()
        except PlatformError:
            raise garbled(f"a result for {path}") from None

    async def put(self, uid: str, actions: Sequence[Json]) -> None:
        """Hand actions to an event stream. Success says nothing of what the agents make of them."""
        cookie = self._cookie
        body = json.dumps(actions, ensure_ascii=False, separators=(",", ":")).encode()
        response = await self._request("PUT", f"/~/channel/{uid}", body)
        if response.status in _LOGGED_OUT:
            with before_posting():
                await self._log_in(instead_of=cookie)
            raise not_posted("The login had lapsed, and is renewed")
        if not 200 <= response.status < 300:
            is_poke = any(action["action"] == "poke" for action in actions)
            raise http_error(response, "a request", is_poke=is_poke)

    async def abandon(self, uid: str) -> None:
        """Delete an event stream, if the ship can be reached."""
        with suppress(PlatformError):
            await self._request("PUT", f"/~/channel/{uid}", b'[{"action":"delete"}]')

    def listen(self, uid: str) -> AbstractAsyncContextManager[StreamedResponse]:
        return self._context.http.stream(
            f"{self._settings.url}/~/channel/{uid}",
            headers={"Cookie": self._cookie, "Accept": "text/event-stream"},
            silence=self._settings.silence,
        )

    async def _request(self, method: str, path: str, body: bytes | None = None) -> Response:
        headers = {"Cookie": self._cookie, "Content-Type": "application/json"}
        return await self._api.request(method, path, data=body, headers=headers)

    async def _log_in(self, *, instead_of: str) -> None:
        async with self._logging_in:
            # Streams and calls all notice a lapse at once, and one login serves them all.
            if self._cookie != instead_of:
                return
            response = await self._api.request(
                "POST",
                "/~/login",
                data=urlencode({"password": self._settings.code.reveal().strip()}).encode(),
                headers={"Content-Type": "application/x-www-form-urlencoded"},
            )
            cookie = self._session_cookie(response)
            label, _, token = cookie.partition("=")
            self._context.conceal(token, is_brief=True)
            name = label.removeprefix("urbauth-")
            if self.name not in ("", name):
                detail = f"{self._settings.url} is now {name}, not {self.name}. Check `url`"
                raise not_posted(detail, FailureKind.AUTH)
            self.name, self._cookie = name, cookie

    def _session_cookie(self, response: Response) -> str:
        if response.status == 400:
            raise not_posted(
                "The ship refused the code. Run +code in its dojo, and set `code` to the answer",
                FailureKind.AUTH,
            )
        if 200 <= response.status < 300:
            # A proxy may set cookies of its own.
            for header, value in response.headers.items():
                if header.lower() == "set-cookie" and value.startswith("urbauth-~"):
                    return value.partition(";")[0]
        raise PlatformError(
            FailureKind.TRANSIENT,
            f"{self._settings.url} gave no session for the login (HTTP {response.status}). "
            "Check that the ship is running, and that `url` is its address",
        )
