"""The Bot Connector's REST API: one request for each call."""

from collections.abc import AsyncIterator
from urllib.parse import quote

from cachetools import LRUCache

from msglife_core.sdk import (
    AccessTokens,
    Context,
    FailureKind,
    Json,
    PlatformError,
    before_posting,
    not_posted,
)
from msglife_core.sdk.http import Api, Response

from . import addresses, service_urls
from .errors import connector_error
from .inbound import Route
from .settings import Settings

_MOST_CHATS_REMEMBERED = 10_000


class Connector:
    """One bot's calls. Its token goes only to the configured service URL, or a verified one."""

    def __init__(self, settings: Settings, tokens: AccessTokens) -> None:
        self._settings = settings
        self._tokens = tokens
        self._chats = LRUCache[str, str](_MOST_CHATS_REMEMBERED)

    async def activities(
        self,
        context: Context,
        method: str,
        conversation: str,
        *path: str,
        thread: str | None,
        route: Route | None = None,
        body: Json = None,
    ) -> Response:
        """Make a request of a conversation's activities, or of what `path` names below them."""
        url = route["service_url"] if route else self._service_url(conversation, context)
        if addresses.is_guid(conversation):
            conversation = await self._chat_with(conversation, url, context)
        segments = (addresses.with_thread(conversation, thread), "activities", *path)
        below = "".join(f"/{quote(segment, safe='')}" for segment in segments)
        query = "?isTargetedActivity=true" if route and route["private_to"] else ""
        return await self._request(context, method, url, below + query, body, thread)

    async def probe(self, context: Context) -> None:
        """A bot can read nothing outside a conversation, so any refusal is a sign of life."""
        await self._tokens.current(context)
        api = Api(context.http, self._service_url("", context), timeout=self._settings.timeout)
        response = await api.request("GET", "/v3/conversations")
        if response.status >= 500:
            raise connector_error(response)

    async def download(self, url: str, context: Context) -> AsyncIterator[bytes]:
        """A picture that Teams keeps below a verified service URL."""
        token = await self._tokens.current(context)
        headers = {"Authorization": f"Bearer {token}"}
        async for chunk in context.http.download(url, headers=headers):
            yield chunk

    def _service_url(self, conversation: str, context: Context) -> str:
        return service_urls.find(conversation, context.state, self._settings)

    async def _chat_with(self, person: str, url: str, context: Context) -> str:
        """Teams gives the same chat each time, and opening it shows the person nothing."""
        if chat := self._chats.get(person):
            return chat
        tenant = self._settings.tenant_id
        body = {
            "members": [{"id": person}],
            "tenantId": tenant,
            "channelData": {"tenant": {"id": tenant}},
        }
        with before_posting():
            opened = (await self._request(context, "POST", url, "", body)).json_object()
        if not isinstance(id := opened.get("id"), str):
            raise not_posted("Teams opened the person's chat, but did not give its id")
        self._chats[person] = id
        return id

    async def _request(
        self,
        context: Context,
        method: str,
        url: str,
        path: str,
        body: Json,
        thread: str | None = None,
    ) -> Response:
        token = await self._tokens.current(context)
        api = Api(context.http, url, timeout=self._settings.timeout, bearer=token)
        response = await api.request(method, f"/v3/conversations{path}", json=body)
        if 200 <= response.status < 300:
            return response
        if response.status == 401:
            self._tokens.note_refusal(token, context)
        has_one_tenant = not self._settings.other_tenants
        raise connector_error(response, is_in_thread=bool(thread), has_one_tenant=has_one_tenant)


def id_in(response: Response) -> str:
    if id := response.json_object().get("id"):
        return str(id)
    # Teams answers so when it has posted an activity as several messages.
    detail = f"Teams answered {response.status}, but gave the message no id"
    raise PlatformError(FailureKind.UNKNOWN, detail, may_resend=response.status != 202)
