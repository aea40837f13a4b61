"""The hooks through which core drives Discord."""

from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence

from attrs import evolve

from msglife_core.sdk import (
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    FailureKind,
    File,
    Identity,
    Inbox,
    Json,
    Media,
    NotSent,
    Operation,
    Part,
    PlatformError,
    Prepared,
    Profile,
    Rate,
    Refusal,
    RichText,
    Sender,
    Sent,
    Unresolved,
    Verdict,
    hookimpl,
    not_posted,
)

from . import buckets, downloads, gaps, history, ids, inbound, payloads, private
from .client import Client
from .commands import menu
from .directory import Directory
from .errors import UNKNOWN_CHANNEL, UNKNOWN_MESSAGE
from .interactions import Interactions
from .receiver import Receiver
from .render import to_markdown
from .settings import Settings

_DELETED = "deleted"
_REMEMBERED_DELETIONS = 100
_WAS_DELETED = "it was posted, and has been deleted since"


class DiscordChannel:
    """One bot account."""

    _client: Client
    _directory: Directory
    _interactions: Interactions

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities=(
                Capability.TEXT,
                Capability.MEDIA,
                Capability.POLL,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.SILENT,
                Capability.REPLY_TO,
                Capability.THREAD,
                Capability.ORIGIN_TAG,
                Capability.PRIVATE_REPLY,
                Capability.SLASH_COMMANDS,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            ),
            fallbacks=(Capability.NATIVE_QUOTE,),
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            max_attachment_bytes=self._settings.max_attachment_bytes,
            captions=True,
            buttons_on_albums=True,
            native_alone=True,
            lands_within=self._settings.lands_within,
            reconcile_for=self._settings.reconcile_for,
            typing_interval=8,
        )

    @hookimpl
    def lacks(self, conversation: str) -> Sequence[Capability]:
        return (Capability.THREAD,) if ids.recipient(conversation) else ()

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return ids.canonical(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return ids.user(sender)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"<@{person.id}>"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> str:
        return to_markdown(text, mentions, unfurl=self._settings.unfurl)

    @hookimpl
    def fits(self, body: str) -> bool:
        return len(body) <= payloads.MAX_CONTENT

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return payloads.fits_album(files)

    @hookimpl
    def validate(self, part: Part) -> None:
        payloads.validate(part)

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._client = Client(self._settings, context)
        self._directory = Directory(self._client, context)
        self._interactions = Interactions(self._client, context)
        yield

    @hookimpl
    async def identify(self) -> Identity:
        user = await self._client.read("/users/@me")
        return Identity(user["id"], user["username"])

    @hookimpl
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        return (buckets.GLOBAL, Rate(buckets.scope(operation, conversation)))

    @hookimpl
    def prepare(self, call: Call) -> Prepared | Awaitable[Prepared] | None:
        if call.part.operation is not Operation.SEND:
            return None
        return self._prepare_private(call) if call.part.only_for else self._with_nonce(call)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        try:
            if call.prepared.data:
                answer = await private.send_ephemeral(call, self._payload(call), self._interactions)
            else:
                answer = await self._post(call, context)
        except PlatformError as error:
            if call.part.thread:
                # What is gone may be the thread, and not the conversation.
                error.failure = evolve(error.failure, recipient_gone=False)
            raise
        match answer:
            case {"id": str(message_id)}:
                return Sent(message_id)
        raise PlatformError(FailureKind.UNKNOWN, "Discord answered without a message id")

    @hookimpl
    async def edit(self, call: Call) -> None:
        await self._change(call, "PATCH", payload=payloads.edited_message(call))

    @hookimpl
    async def delete(self, call: Call) -> None:
        await self._change(call, "DELETE")

    @hookimpl
    async def react(self, call: Call) -> None:
        emoji = payloads.emoji_segment(call.part.emoji or "")
        await self._change(call, "PUT", f"/reactions/{emoji}/@me")

    @hookimpl
    async def typing(self, conversation: str, thread: str | None) -> None:
        path = f"/channels/{await self._directory.channel(conversation, thread)}/typing"
        await self._client.perform(Operation.TYPING, conversation, "POST", path)

    @hookimpl
    async def toast(self, event: Event, text: str) -> None:
        if text:
            await self._interactions.toast(event, payloads.toast(text))

    @hookimpl
    async def register_commands(self, commands: Mapping[str, str]) -> None:
        # An old bot's id is not its application's.
        application = await self._client.read("/oauth2/applications/@me")
        path = f"/applications/{application['id']}/commands"
        await self._client.create(path, menu(commands), "PUT")

    @hookimpl
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        if call.prepared.data:
            return Unresolved("history does not hold a message that only one person sees")
        if call.id in context.state.get(_DELETED, ()):
            return Unresolved(_WAS_DELETED)
        channel = await self._directory.channel(*_place(call))
        try:
            return await history.reconcile(
                call, self._payload(call), channel, self._client, context
            )
        except Refusal as error:
            if error.code != UNKNOWN_CHANNEL:
                raise
            # The crash may have come before its thread was started. If the channel has been
            # deleted instead, sending again fails and says so.
            return NotSent("its channel does not exist")

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        if self._settings.gateway:
            await Receiver(
                self._settings, self._client, self._directory, self._interactions, inbox, context
            ).run()
        else:
            await inbox.accept([], state=gaps.STANDING_ASIDE)

    @hookimpl
    def is_addressed(self, event: Event, context: Context) -> bool:
        return not self._settings.require_mention or inbound.is_addressed(
            event, context, message_content=self._settings.message_content
        )

    @hookimpl
    async def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        url = await downloads.link_for(media.ref, self._client, self._settings.api_url)
        async for chunk in context.http.download(url):
            yield chunk

    def _with_nonce(self, call: Call) -> Prepared:
        return Prepared(nonce=ids.nonce_for(call), repeat_safe_for=self._settings.nonce_window)

    async def _prepare_private(self, call: Call) -> Prepared:
        return await private.prepare(call, self._interactions) or self._with_nonce(call)

    async def _post(self, call: Call, context: Context) -> Json:
        path = f"/channels/{await self._destination(call, context)}/messages"
        try:
            response = await self._client.perform(
                Operation.SEND,
                _place(call)[0],
                "POST",
                path,
                self._payload(call),
                call.part.files,
                is_repeat=call.maybe_posted and not call.part.is_copy,
            )
        except Refusal as error:
            if error.code != UNKNOWN_MESSAGE:
                raise
            # Only a repeated nonce draws this. History will lack the message, and that must
            # not pass for proof that it was never posted.
            deleted = [*context.state.get(_DELETED, ()), call.id]
            context.state[_DELETED] = list(dict.fromkeys(deleted))[-_REMEMBERED_DELETIONS:]
            raise PlatformError(FailureKind.CONFLICT, _WAS_DELETED, may_resend=False) from None
        return response.json()

    def _payload(self, call: Call) -> Json:
        return payloads.new_message(call, self._settings)

    async def _destination(self, call: Call, context: Context) -> str:
        began = context.clock.now()
        conversation, thread = _place(call)
        if thread:
            await self._directory.ensure_thread(conversation, thread, call.part.text.text)
        channel = await self._directory.channel(conversation, thread)
        closes = call.first_attempt_at + call.prepared.repeat_safe_for
        if call.maybe_posted and began < closes <= context.clock.now():
            detail = "finding the channel outlasted the nonce window"
            raise not_posted(detail)
        return channel

    async def _change(
        self, call: Call, method: str, suffix: str = "", payload: Json = None
    ) -> None:
        channel = await self._directory.channel(call.conversation, call.part.thread)
        path = f"/channels/{channel}/messages/{call.part.target}{suffix}"
        await self._client.perform(call.part.operation, call.conversation, method, path, payload)


def _place(call: Call) -> tuple[str, str | None]:
    """The conversation and the thread of an ordinary post. A private one is a direct message."""
    if person := call.part.only_for:
        return ids.direct_address(person), None
    return call.conversation, call.part.thread
