"""The hooks that core calls."""

from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial

from msglife_core.sdk import (
    DUPLICATE_MARK,
    AccessTokens,
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    Identity,
    Inbox,
    Json,
    Media,
    OnUnknown,
    Part,
    Profile,
    Rate,
    RichText,
    Sender,
    Sent,
    WebhookRequest,
    WebhookResponse,
    hookimpl,
)
from msglife_core.sdk.http import Response

from . import addresses, outbound, reactions
from .connector import Connector, id_in
from .files import Links
from .login import sign_in
from .markup import Markup, to_markup
from .settings import Settings
from .webhook import Webhook

_CALLS_IN_A_CONVERSATION = {1: 7, 2: 8, 30: 60, 3600: 1800}
_ALL_CALLS = Rate("all", calls=50)


class TeamsChannel:
    """One Azure Bot, in Microsoft Teams."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tokens = AccessTokens(partial(sign_in, settings), timeout=2 * settings.timeout)
        self._connector = Connector(settings, self._tokens)
        self._links = Links(settings.client_secret)
        self._webhook = Webhook(settings, self._links)

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.THREAD,
                Capability.PRIVATE_REPLY,
                Capability.SLASH_COMMANDS,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            fallbacks={
                Capability.POLL,
                Capability.NATIVE_QUOTE,
                Capability.REPLY_TO,
                Capability.SILENT,
            },
            # Teams waits 15 seconds for its answer, and a click's is shown to the person.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            # There is no idempotency key, and a bot's credentials cannot read the history.
            on_unknown=OnUnknown.RESEND,
            max_attachment_bytes=outbound.MAX_PICTURE_BYTES,
            captions=True,
            native_alone=True,
            preview_interval=2,
        )

    @hookimpl
    def lacks(self, conversation: str) -> Collection[Capability]:
        return () if addresses.has_threads(conversation) else (Capability.THREAD,)

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return addresses.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str, is_verified: bool) -> str:
        return addresses.sender(sender, is_verified=is_verified)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"@{person.name or person.id}"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> Markup:
        return to_markup(text, mentions=mentions)

    @hookimpl
    def fits(self, body: Markup, text: RichText, caption: bool) -> bool:
        # An edit would drop the picture, so only a copy's mark goes in one message with it.
        return text.text == DUPLICATE_MARK if caption else outbound.fits(body, text)

    @hookimpl
    def validate(self, part: Part) -> None:
        outbound.validate(part)

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        await self._tokens.current(context)
        return Identity(self._settings.bot_id)

    @hookimpl
    async def probe(self, context: Context) -> None:
        await self._connector.probe(context)

    @hookimpl
    def rates(self, conversation: str) -> Sequence[Rate]:
        limits = _CALLS_IN_A_CONVERSATION.items()
        return [_ALL_CALLS, *(Rate(f"{per}s {conversation}", calls, per) for per, calls in limits)]

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        activity, route = await outbound.activity_for(call, context), call.part.route
        if call.part.only_for:
            activity["recipient"] = {"id": route["private_to"], "isTargeted": True}
        return Sent(id_in(await self._request("POST", call, context, body=activity)))

    @hookimpl
    async def edit(self, call: Call, context: Context) -> None:
        activity = await outbound.activity_for(call, context) | {"id": call.part.target}
        await self._request("PUT", call, context, body=activity)

    @hookimpl
    async def delete(self, call: Call, context: Context) -> None:
        await self._request("DELETE", call, context)

    @hookimpl
    async def react(self, call: Call, context: Context) -> None:
        name = reactions.name_of(call.part.emoji or "")
        await self._request("PUT", call, context, "reactions", name)

    @hookimpl
    async def typing(self, conversation: str, thread: str | None, context: Context) -> None:
        body = {"type": "typing"}
        await self._connector.activities(context, "POST", conversation, thread=thread, body=body)

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        return await self._webhook.handle(request, inbox, context)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        return self._links.fetch(media.ref, context, self._connector.download)

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        is_addressed = bool(event.route and event.route["is_addressed"])
        return is_addressed or not self._settings.require_mention

    async def _request(
        self, method: str, call: Call, context: Context, *below: str, body: Json = None
    ) -> Response:
        part = call.part
        path = (part.target, *below) if part.target else ()
        return await self._connector.activities(
            context,
            method,
            call.conversation,
            *path,
            thread=part.thread,
            route=part.route,
            body=body,
        )
