"""The hooks that core calls."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Collection, Mapping, Sequence
from functools import partial

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    FailureKind,
    Identity,
    Inbox,
    Json,
    Media,
    OnUnknown,
    Operation,
    Part,
    PlatformError,
    Prepared,
    Profile,
    Rate,
    RichText,
    Sent,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    before_posting,
    hookimpl,
    utf16_length,
    watch_webhook,
)

from . import chats, markup, media, render, statuses, webhook
from .client import Client
from .recent import Recent
from .settings import Settings

# One message in 6 seconds to a person, of which 45 may be taken in advance.
_BURST, _SECONDS_FOR_BURST = 45, 270
_CHECK_WEBHOOK_EVERY = 300
# The sign of typing lasts 25 seconds.
_TYPING_INTERVAL = 20
# Long enough to upload the largest file.
_LONGEST_CALL = 1200


class WhatsAppChannel:
    """One business phone number."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reception = webhook.Reception(settings)
        self._recent = Recent()

    @hookimpl
    def profile(self) -> Profile:
        settings = self._settings
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.REPLY_TO,
                Capability.SLASH_COMMANDS,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            fallbacks={
                Capability.POLL,
                Capability.NATIVE_QUOTE,
                Capability.SILENT,
                Capability.BUTTONS,
            },
            # One request can hold many people's messages and statuses, so none may wait for a turn.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            on_unknown=OnUnknown.RESEND,
            confirms_within=settings.status_wait if settings.app_secret else 0,
            fails_late=True,
            max_attachment_bytes=media.MAX_FILE_BYTES,
            call_timeout=_LONGEST_CALL,
            captions=True,
            native_alone=True,
            typing_interval=_TYPING_INTERVAL,
        )

    @hookimpl
    def lacks(self, conversation: str) -> Collection[Capability]:
        if chats.is_group(conversation):
            return Capability.BUTTONS, Capability.TYPING
        return () if self._settings.typing else (Capability.TYPING,)

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return chats.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return chats.sender(sender, prefer_phone=self._settings.prefer_phone)

    @hookimpl
    def encode(self, text: RichText) -> str:
        return markup.encode(text)

    @hookimpl
    def fits(self, body: str, caption: bool, has_buttons: bool) -> bool:
        limit = render.LONGEST_CAPTION if caption or has_buttons else render.LONGEST_TEXT
        return utf16_length(body) <= limit

    @hookimpl
    def validate(self, part: Part) -> None:
        if part.operation is Operation.SEND:
            render.validate(part)

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        number = await Client(self._settings, context).describe_number("display_phone_number")
        return Identity(str(number["id"]), number.get("display_phone_number", ""))

    @hookimpl
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        if operation is Operation.TYPING:
            return ()
        return (
            Rate("messages", self._settings.messages_per_second),
            Rate(f"chat {conversation}", _BURST, per=_SECONDS_FOR_BURST),
        )

    @hookimpl
    def prepare(self, call: Call, context: Context) -> Prepared | Awaitable[Prepared]:
        """A file is uploaded here, so that a crash during the upload leaves nothing in doubt."""
        nonce, files = statuses.new_nonce(call), call.part.files
        if not files:
            return Prepared(nonce=nonce)
        if media_id := call.prepared.data or files[0].upload_id:
            return Prepared(media_id, nonce)

        async def upload() -> Prepared:
            client, media_type = Client(self._settings, context), media.upload_type(files[0])
            with before_posting():
                return Prepared(await client.upload(files[0], media_type), nonce)

        return upload()

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        media_id = call.prepared.data
        match await self._post(call, render.message(call, media_id, self._settings), context):
            case {"messages": [{"id": str(id)}, *_]}:
                return Sent(id, upload_ids=media_id or ())
        raise PlatformError(FailureKind.UNKNOWN, "WhatsApp's answer names no message")

    @hookimpl
    def after_send_success(self, call: Call, context: Context) -> None:
        """WhatsApp keeps no order among messages that are on their way together."""
        if self._settings.app_secret and self._settings.order_wait and call.prepared.nonce:
            context.hold_next(call.conversation, call.prepared.nonce, self._settings.order_wait)

    @hookimpl
    async def react(self, call: Call, context: Context) -> None:
        reaction = {"message_id": call.part.target, "emoji": call.part.emoji}
        await self._post(call, {"type": "reaction", "reaction": reaction}, context)

    @hookimpl
    async def typing(self, conversation: str, context: Context) -> None:
        if id := self._recent.last_message_in(conversation):
            body = {"status": "read", "message_id": id, "typing_indicator": {"type": "text"}}
            await Client(self._settings, context).post(body)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        find_trouble = partial(self._reception.trouble, context)
        await watch_webhook(find_trouble, inbox, context, every=_CHECK_WEBHOOK_EVERY)

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        if answer := self._reception.early_answer(request, context):
            return answer
        batch = webhook.read(request.json(), self._settings)
        self._reception.warn_of(batch, context)
        # The statuses are passed on together, so that they share commits.
        await asyncio.gather(*(statuses.pass_on(status, context) for status in batch.statuses))
        if not batch.events:
            return WebhookResponse(200)
        return await accept_webhook(inbox, list(map(self._recent.note, batch.events)))

    @hookimpl
    async def register_commands(self, commands: Mapping[str, str], context: Context) -> None:
        await Client(self._settings, context).set_commands(commands)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        return Client(self._settings, context).download(media.ref)

    async def _post(self, call: Call, body: dict[str, Json], context: Context) -> dict[str, Json]:
        marker = {"biz_opaque_callback_data": statuses.marker(call)}
        addressed = {**body, **chats.recipient_of(call.conversation), **marker}
        return await Client(self._settings, context).post(addressed)
