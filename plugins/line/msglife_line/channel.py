"""The hooks that core calls."""

from collections.abc import AsyncIterator, Awaitable, Collection, Sequence
from functools import partial

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    File,
    Identity,
    Inbox,
    Json,
    Media,
    MediaMode,
    Operation,
    Part,
    Prepared,
    Profile,
    Rate,
    RichText,
    Sender,
    Sent,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    hookimpl,
    watch_webhook,
)

from . import chats, render, webhook
from .client import Client
from .content import mentions_of_bot
from .outbound import Outbound
from .quotes import QuoteTokens
from .recipients import Recipients
from .settings import Settings
from .text import encode, fits

_SENDS = (Rate("messages", calls=2000),)
_ANIMATIONS = (Rate("animations", calls=100),)
_SHORTEST_ANIMATION = 5
_CHECK_WEBHOOK_EVERY = 300


class LineChannel:
    """One LINE Official Account."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._quotes = QuoteTokens()
        self._recipients = Recipients()
        self._reception = webhook.Reception(settings)
        self._outbound = Outbound(settings, self._quotes, self._recipients)

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.SILENT,
                Capability.REPLY_TO,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            fallbacks={Capability.POLL, Capability.NATIVE_QUOTE},
            # LINE waits two seconds for its answer, which leaves no time for a handler.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            media_mode=MediaMode.LINK,
            max_attachment_bytes=render.MAX_FILE_BYTES,
            captions=True,
            native_alone=True,
        )

    @hookimpl
    def lacks(self, conversation: str) -> Collection[Capability]:
        return (Capability.TYPING if chats.is_group(conversation) else Capability.MENTION,)

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return chats.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str, is_verified: bool) -> str:
        return chats.sender(sender, is_verified=is_verified)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"@{person.name or person.id}"

    @hookimpl
    def encode(self, text: RichText) -> Json:
        return encode(text)

    @hookimpl
    def fits(self, body: Json) -> bool:
        return fits(body)

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return len(files) <= render.MAX_FILES

    @hookimpl
    def validate(self, part: Part) -> None:
        render.validate(part)

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        bot = await Client(self._settings, context).get("info")
        return Identity(bot["userId"], bot["basicId"])

    @hookimpl
    def rates(self, operation: Operation) -> Sequence[Rate]:
        return _ANIMATIONS if operation is Operation.TYPING else _SENDS

    @hookimpl
    def prepare(self, call: Call, context: Context) -> Prepared | Awaitable[Prepared]:
        return self._outbound.prepare(call, context)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        return await self._outbound.send(call, context)

    @hookimpl
    async def typing(self, conversation: str, context: Context) -> None:
        body = {"chatId": conversation, "loadingSeconds": _SHORTEST_ANIMATION}
        await Client(self._settings, context).post("chat/loading/start", body)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        find_trouble = partial(self._reception.trouble, context)
        await watch_webhook(find_trouble, inbox, context, every=_CHECK_WEBHOOK_EVERY)

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        if not webhook.is_signed(request, self._settings.channel_secret):
            return WebhookResponse(401)
        events = webhook.read(request, context.clock.now())
        if events is None:
            return WebhookResponse(400)
        self._reception.note_arrival(context.clock.monotonic())
        for event in events:
            if route := event.route:
                self._quotes.note(event.conversation, event.message_id, route["quote_token"])
            self._recipients.note_event(event)
        return await accept_webhook(inbox, events)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        if url := media.ref.get("url"):
            return context.http.download_public(url)
        return Client(self._settings, context).content(media.ref["id"])

    @hookimpl
    def is_echo(self, event: Event, context: Context) -> bool:
        return event.message_id in chats.own_ids(event.conversation, context)

    @hookimpl
    def is_addressed(self, event: Event, context: Context) -> bool:
        return (
            not self._settings.require_mention
            or bool(mentions_of_bot(event.raw.get("message", {})))
            or event.reply_to in chats.own_ids(event.conversation, context)
        )
