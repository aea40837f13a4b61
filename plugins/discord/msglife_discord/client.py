"""Discord's REST API. It repeats nothing but a read that was rate limited."""

from collections.abc import Sequence

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    Context,
    FailureKind,
    File,
    Json,
    Operation,
    Refusal,
    not_posted,
)
from msglife_core.sdk.http import Api, Response, Upload

from . import routes
from .buckets import Buckets, empty_for
from .errors import error_for, token_error_for
from .settings import Settings

PAGE_SIZE = 100
USER_AGENT = {"User-Agent": "DiscordBot (https://msglife.invalid, 0.2.0)"}
"""Cloudflare may block a request unless this has a URL and a version."""

_LONGEST_READ_WAIT = 30
_READ_TRIES = 5
# The Date header counts whole seconds, and takes a moment to arrive.
_DATE_PRECISION = 2


class Client:
    """One account's requests, and what their answers tell of Discord's clock."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context
        url, timeout = settings.api_url, settings.timeout
        signed_in = {**USER_AGENT, "Authorization": f"Bot {settings.token.reveal()}"}
        self._api = Api(context.http, url, timeout=timeout, headers=signed_in)
        self._interactions = Api(context.http, url, timeout=timeout, headers=USER_AGENT)
        self._buckets = Buckets(context)
        self._readable_at: dict[str, float] = {}
        self.skew = 0.0
        """Seconds by which Discord's clock was ahead of ours at the last read."""

    def now(self) -> float:
        """The time by Discord's clock, which is the one that ids are made from."""
        return self._context.clock.now() + self.skew

    async def perform(
        self,
        operation: Operation,
        conversation: str,
        method: str,
        path: str,
        payload: Json = None,
        files: Sequence[File] = (),
        *,
        is_repeat: bool = False,
    ) -> Response:
        """Make one of the calls that core paces."""
        response = await self._request(self._api, method, path, payload, files, is_repeat)
        self._buckets.learn(operation, conversation, response)
        return _successful(response)

    async def create(self, path: str, payload: Json, method: str = "POST") -> Json:
        """Make what is no message, such as the channel that one needs."""
        return _successful(await self._api.request(method, path, json=payload)).json()

    async def read(self, path: str, **params: str | int) -> Json:
        """GET, waiting out short rate limits so that a scan of many pages can finish."""
        tries = 0
        while True:
            try:
                return await self._read_once(path, params)
            except Refusal as error:
                failure = error.failure
                wait = failure.retry_after or 1
                if failure.scope == ACCOUNT_SCOPE:
                    self._context.hold(ACCOUNT_SCOPE, wait)
                tries += 1
                limited = failure.kind is FailureKind.RATE_LIMIT
                if not limited or wait > _LONGEST_READ_WAIT or tries == _READ_TRIES:
                    raise
            await self._context.clock.sleep(wait)

    async def messages(self, channel: str, **anchor: str | int) -> list[Json]:
        """One page of history, oldest first. Without permission it is empty, not an error."""
        page = await self.read(f"/channels/{channel}/messages", limit=PAGE_SIZE, **anchor)
        try:
            return sorted(page, key=lambda message: int(message["id"]))
        except (KeyError, TypeError, ValueError):
            raise not_posted("history is not a list of messages") from None

    async def respond(self, route: Json, response: Json) -> None:
        """Give an interaction its first response."""
        path = f"/interactions/{route['id']}/{self.token_in(route)}/callback"
        _successful(await self._interactions.request("POST", path, json=response))

    async def use_token(
        self,
        route: Json,
        method: str,
        suffix: str,
        payload: Json = None,
        files: Sequence[File] = (),
    ) -> Json:
        """Call the webhook of an interaction that has had its first response."""
        path = f"/webhooks/{route['application_id']}/{self.token_in(route)}{suffix}"
        response = await self._request(self._interactions, method, path, payload, files)
        if not 200 <= response.status < 300:
            raise token_error_for(response)
        return response.json_object()

    def token_in(self, route: Json) -> str:
        token = routes.token_in(route, self._settings.token)
        self._context.conceal(token, is_brief=True)
        return token

    async def _read_once(self, path: str, params: dict[str, str | int]) -> Json:
        clock = self._context.clock
        if (wait := self._readable_at.get(path, 0) - clock.monotonic()) > 0:
            await clock.sleep(wait)
        response = await self._api.request("GET", path, params=params)
        now = clock.monotonic()
        self._readable_at = {other: at for other, at in self._readable_at.items() if at > now}
        if refill := empty_for(response):
            self._readable_at[path] = now + min(refill, _LONGEST_READ_WAIT)
        self._compare_clocks(response)
        return _successful(response).json()

    def _compare_clocks(self, response: Response) -> None:
        if date := response.date:
            skew = date - self._context.clock.now()
            self.skew = skew if abs(skew) > _DATE_PRECISION else 0

    async def _request(
        self,
        api: Api,
        method: str,
        path: str,
        payload: Json,
        files: Sequence[File],
        is_repeat: bool = False,
    ) -> Response:
        if not files:
            return await api.request(method, path, json=payload)
        form = {"payload_json": payload}
        for index, file in enumerate(files):
            chunks = self._context.read(file)
            form[f"files[{index}]"] = Upload(chunks, file.size, file.name, file.media_type)
        # A repeat gets no extra time: ending after Discord forgot the nonce, it would post twice.
        timeout = self._settings.timeout if is_repeat else None
        return await api.request(method, path, form=form, timeout=timeout)


def _successful(response: Response) -> Response:
    if not 200 <= response.status < 300:
        raise error_for(response)
    return response
