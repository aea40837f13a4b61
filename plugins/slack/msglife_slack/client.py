"""Slack's Web API. Each call is one request, and none is ever repeated."""

import json
from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from msglife_core.sdk import (
    Context,
    FailureKind,
    Identity,
    Json,
    PlatformError,
    Secret,
    before_posting,
    not_posted,
)
from msglife_core.sdk.http import Api, Response

from .errors import result_of
from .settings import Settings

_JSON = "application/json; charset=utf-8"
_FORM = "application/x-www-form-urlencoded"
_PAGE_SIZE = 200


class Client:
    """Calls methods as the bot, and remembers what Slack has said about it."""

    def __init__(self, settings: Settings, context: Context) -> None:
        self.bot_id: str | None = None
        """Known after `identify`. A post under another name has this, and no `user`."""
        self._settings = settings
        self._context = context
        self._api = Api(context.http, settings.api_url, timeout=settings.timeout)
        self._scopes: set[str] | None = None
        self._direct_channels: dict[str, str] = {}
        self._resting_until: dict[str, float] = {}

    async def identify(self) -> Identity:
        response = await self._request("auth.test", {}, self._settings.token)
        me = result_of("auth.test", response)
        if scopes := response.headers.get("X-OAuth-Scopes"):
            self._scopes = {scope.strip() for scope in scopes.split(",")}
        self.bot_id = me.get("bot_id")
        return Identity(me["user_id"], me.get("user", ""))

    def lacks_scope(self, scope: str) -> bool:
        return self._scopes is not None and scope not in self._scopes

    async def write(self, method: str, arguments: Mapping[str, Json]) -> Json:
        """A call that core paces. After a 429 it holds the conversation, and the method's rate."""
        response = await self._request(method, arguments, self._settings.token)
        try:
            return result_of(method, response)
        except PlatformError as error:
            if error.failure.retry_after:
                self._context.hold(method, error.failure.retry_after)
            raise

    async def read(
        self, method: str, arguments: Mapping[str, Json], *, token: Secret | None = None
    ) -> Json:
        """A call that core does not pace. A 429 holds this method, and no send."""
        now = self._context.clock.monotonic
        if (wait := self._resting_until.get(method, 0) - now()) > 0:
            detail = f"{method}: ratelimited"
            raise not_posted(detail, FailureKind.RATE_LIMIT, retry_after=wait, scope=method)
        response = await self._request(method, arguments, token or self._settings.token)
        try:
            return result_of(method, response, scope=method)
        except PlatformError as error:
            if error.failure.retry_after:
                self._resting_until[method] = now() + error.failure.retry_after
            raise

    async def channel_of(self, conversation: str) -> str:
        """Most methods take no user id, so a person's address becomes their DM's."""
        if conversation[0] not in "UW":
            return conversation
        if conversation not in self._direct_channels:
            with before_posting():
                opened = await self.read("conversations.open", {"users": conversation})
            self._direct_channels[conversation] = opened["channel"]["id"]
        return self._direct_channels[conversation]

    async def page(
        self, channel: str, thread: str | None, since: float, cursor: str = ""
    ) -> tuple[list[Json], str]:
        """Messages of a channel or a thread, and the cursor of the next page if there is one."""
        method = "conversations.replies" if thread else "conversations.history"
        arguments = {
            "channel": channel,
            "ts": thread,
            "oldest": f"{max(since, 0):.6f}",
            "include_all_metadata": True,
            "limit": _PAGE_SIZE,
            "cursor": cursor or None,
        }
        page = await self.read(method, arguments)
        return page["messages"], _next_cursor(page)

    async def conversations(self, types: Iterable[str], cursor: str) -> tuple[list[Json], str]:
        """Those that the bot is in, and the cursor of the next page if there is one."""
        arguments = {
            "types": ",".join(types),
            "exclude_archived": True,
            "limit": _PAGE_SIZE,
            "cursor": cursor or None,
        }
        page = await self.read("users.conversations", arguments)
        return page["channels"], _next_cursor(page)

    async def file(self, file_id: str) -> Json:
        return (await self.read("files.info", {"file": file_id}))["file"]

    async def _request(self, method: str, arguments: Mapping[str, Json], token: Secret) -> Response:
        path, headers = f"/{method}", bearer(token)
        # Many methods ignore a JSON body, but all take a form.
        if method.startswith(("chat.", "agents.")):
            headers["Content-Type"] = _JSON
            return await self._api.request("POST", path, json=arguments, headers=headers)
        headers["Content-Type"] = _FORM
        return await self._api.request(
            "POST", path, data=_form(arguments).encode(), headers=headers
        )


def bearer(token: Secret) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.reveal()}"}


def _next_cursor(page: Json) -> str:
    return str(page.get("response_metadata", {}).get("next_cursor", ""))


def _form(arguments: Mapping[str, Json]) -> str:
    return urlencode(
        {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in arguments.items()
            if value is not None
        }
    )
