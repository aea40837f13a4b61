"""The hooks that core calls."""

from collections.abc import AsyncIterator, Mapping, Sequence

from attrs import evolve

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Draft,
    Event,
    FailureKind,
    File,
    Identity,
    Inbox,
    Json,
    Media,
    OnUnknown,
    Operation,
    Part,
    PlatformError,
    Posted,
    Profile,
    Rate,
    RichText,
    Sender,
    Sent,
    WebhookRequest,
    WebhookResponse,
    hookimpl,
    not_posted,
    watch_webhook,
)
from msglife_core.sdk.http import upload_seconds

from . import chats, inbound, media, outbound, render, validation, webhook
from .client import Client
from .errors import TelegramError
from .polling import Poller
from .settings import Settings

_WHOLE_BOT = Rate("bot", calls=30, per=1)
_LONGEST_TOAST = 200


class TelegramChannel:
    """One Telegram bot, through the Bot API."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._webhook = webhook.Webhook(settings)
        self._last_client: Client | None = None

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.POLL,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.SILENT,
                Capability.REPLY_TO,
                Capability.THREAD,
                Capability.NATIVE_QUOTE,
                Capability.PRIVATE_REPLY,
                Capability.SLASH_COMMANDS,
                Capability.STOP_BUTTON,
                Capability.REACTION_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            ack_policies=tuple(AckPolicy),
            # There is no idempotency key and no history, so absence can never be proved.
            on_unknown=OnUnknown.RESEND,
            max_attachment_bytes=media.MAX_UPLOAD_BYTES,
            captions=True,
            follow_threads=False,
            call_timeout=2 * self._settings.timeout + upload_seconds(media.MAX_UPLOAD_BYTES),
        )

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return chats.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return chats.sender(sender)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return person.name or f"@{person.id}"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> render.Body:
        return render.encode(text, mentions=mentions)

    @hookimpl
    def fits(self, body: render.Body, caption: bool) -> bool:
        return body.fits(caption=caption)

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return media.is_album(files)

    @hookimpl
    def validate(self, part: Part, conversation: str) -> None:
        validation.validate(part, conversation)

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        return await self._client(context).identify()

    @hookimpl
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        if operation is Operation.TYPING:
            return ()
        if operation not in (Operation.SEND, Operation.EDIT):
            return (_WHOLE_BOT,)
        chat = Rate(f"chat:{conversation}", calls=1, per=1)
        if chats.is_private(conversation):
            return (_WHOLE_BOT, chat)
        return (_WHOLE_BOT, chat, Rate(f"group:{conversation}", calls=20, per=60))

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        if call.part.only_for:
            return await self._send_privately(call, call.part.only_for, context)
        chat = chats.current_chat(call.conversation, context)
        request = outbound.send_request(call, chat, context, unfurl=self._settings.unfurl)
        try:
            result = await self._client(context).call(
                request.method, request.params, request.uploads
            )
        except TelegramError as refusal:
            if refusal.moved_to is None or str(refusal.moved_to) == chat:
                raise
            chats.note_move(call.conversation, refusal.moved_to, context)
            detail = f"The group is now the supergroup {refusal.moved_to}"
            raise not_posted(detail, retry_after=0) from None
        ids = [chats.MessageRef(chat, n).id_in(call.conversation) for n in _numbers(result)]
        return Sent(ids, upload_ids=media.file_ids(call.part.files, _messages(result)))

    @hookimpl
    async def edit(self, call: Call, context: Context) -> None:
        client = self._client(context)
        common = outbound.target_of(call) | outbound.markup_and_native(call.part)
        text = outbound.text_of(call, unfurl=self._settings.unfurl)
        try:
            try:
                await client.call("editMessageText", text | common)
            except TelegramError as refusal:
                # An id does not say whether its message holds a file. This refusal does.
                if not refusal.says("there is no text in the message to edit"):
                    raise
                await client.call("editMessageCaption", call.body.as_caption() | common)
        except TelegramError as refusal:
            if not refusal.says("message is not modified"):
                raise

    @hookimpl
    async def delete(self, call: Call, context: Context) -> None:
        await self._client(context).call("deleteMessage", outbound.target_of(call))

    @hookimpl
    async def react(self, call: Call, context: Context) -> None:
        # Keyboards add a variation selector to ❤ and others, and Telegram's list has none.
        emoji = (call.part.emoji or "").replace("\N{VARIATION SELECTOR-16}", "")
        params = outbound.target_of(call) | {"reaction": [{"type": "emoji", "emoji": emoji}]}
        await self._client(context).call("setMessageReaction", params)

    @hookimpl
    async def typing(self, conversation: str, thread: str | None, context: Context) -> None:
        if chats.is_direct_messages(conversation):
            return  # Telegram refuses it there.
        where = outbound.destination(chats.current_chat(conversation, context), thread)
        await self._client(context).call("sendChatAction", where | {"action": "typing"})

    @hookimpl
    async def draft(self, draft: Draft, context: Context) -> bool:
        if not (self._settings.drafts and draft.conversation.isdecimal()):
            return False
        await self._client(context).call("sendMessageDraft", outbound.draft_params(draft))
        return True

    @hookimpl
    async def register_commands(self, commands: Mapping[str, str], context: Context) -> None:
        menu = [{"command": name, "description": words} for name, words in commands.items()]
        await self._client(context).call("setMyCommands", {"commands": menu})

    @hookimpl
    async def toast(self, event: Event, text: str, context: Context) -> None:
        params = {"callback_query_id": inbound.query_of(event)}
        if text:
            is_long = len(text) > _LONGEST_TOAST
            params["text"] = f"{text[: _LONGEST_TOAST - 1]}…" if is_long else text
        await self._client(context).call("answerCallbackQuery", params)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        client, state, url = self._client(context), context.state, context.public_url
        poller = Poller(client, self._settings, inbox, context)
        is_first_start = not state.get("history_skipped")
        # A webhook stops polling. Ours may go, and one that we replace; pending updates stay.
        if is_first_start if url else state.get("has_webhook"):
            await client.call("deleteWebhook")
        if is_first_start:
            await poller.skip_history(inbox.serving_since)
        state.update(history_skipped=True, has_webhook=bool(url))
        await context.save()
        if url:
            context.conceal(self._settings.secret_token)
            await webhook.register(client, url, self._settings.secret_token, inbox)
            await watch_webhook(lambda: webhook.trouble(client, url, context), inbox, context)
        else:
            await poller.run()

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        return await self._webhook.answer(request, inbox, context)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        return self._client(context).download(media.ref)

    @hookimpl
    def is_addressed(self, event: Event, context: Context) -> bool:
        assert context.identity is not None
        require_mention = self._settings.require_mention
        return inbound.is_addressed(event, context.identity, require_mention=require_mention)

    async def _send_privately(self, call: Call, person: str, context: Context) -> Sent:
        """As an ephemeral message, which Telegram takes for a short while, or else directly."""
        client, unfurl = self._client(context), self._settings.unfurl
        chat = chats.current_chat(call.conversation, context)
        public = outbound.send_request(call, chat, context, unfurl=unfurl)
        if request := outbound.as_ephemeral(public, call.part):
            try:
                result = await client.call(request.method, request.params, request.uploads)
                return Sent(f"ephemeral:{result['ephemeral_message_id']}")
            except TelegramError as refusal:
                if refusal.failure.posted is not Posted.NO or refusal.failure.retry_after:
                    raise
        if not chats.is_private(person):
            # An anonymous administrator has the id of the group itself.
            raise not_posted("its sender is anonymous, so has no chat", FailureKind.PERMISSION)
        part = evolve(call.part, thread=None, reply_to=None)
        request = outbound.send_request(evolve(call, part=part), person, context, unfurl=unfurl)
        result = await client.call(request.method, request.params, request.uploads)
        return Sent([f"direct:{number}" for number in _numbers(result)])

    def _client(self, context: Context) -> Client:
        if self._last_client is None or self._last_client.http is not context.http:
            self._last_client = Client(self._settings, context)
        return self._last_client


def _messages(result: Json) -> list[Json]:
    return result if isinstance(result, list) else [result]


def _numbers(result: Json) -> list[int]:
    numbers = [message["message_id"] for message in _messages(result)]
    if not all(numbers):
        # It posts a video for a large chat only once it has processed it.
        detail = "Telegram scheduled the message, and gave it no id"
        raise PlatformError(FailureKind.UNKNOWN, detail, may_resend=False)
    return numbers
