"""The hooks through which core drives Slack."""

import logging
import re
from collections.abc import AsyncIterator, Sequence
from functools import partial

import anyio

from msglife_core.sdk import (
    AckPolicy,
    AddressError,
    Call,
    Capability,
    Context,
    Event,
    FailureKind,
    File,
    Identity,
    Inbox,
    Media,
    OnUnknown,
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
    Verdict,
    WebhookRequest,
    WebhookResponse,
    hookimpl,
)
from msglife_core.sdk.http import upload_seconds

from . import markers, payloads, private, reactions, uploads, webhook
from .catch_up import CatchUp
from .client import Client
from .downloads import download
from .inbound import Reader
from .lookups import Lookups
from .recent_places import RecentPlaces
from .render import Body, render
from .sessions import Sessions
from .settings import Settings
from .silences import Silences
from .socket_mode import SocketMode
from .streams import Streams, is_start_of

log = logging.getLogger("msglife.slack")

_ADDRESS = re.compile(r"[CDGUW][A-Z0-9]{8,20}")
# A person's id or a bot's, alone or as a mention.
_SENDER = re.compile(r"(?:<?@)?([UWB](?:[0-9][A-Z0-9]*|[A-Z0-9]{8,20}))(?:(?:\|.*)?>)?")
# Each of these limits is shared by the whole workspace.
_RATES = {
    Operation.EDIT: Rate("chat.update", 50, per=60),
    Operation.DELETE: Rate("chat.delete", 50, per=60),
    Operation.REACT: Rate("reactions.add", 50, per=60),
}


class SlackChannel:
    """One app in one workspace."""

    _client: Client
    _uploads: uploads.Uploads
    _places: RecentPlaces
    _streams: Streams
    _sessions: Sessions

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._keeps_markers = True
        self._bot_id: str | None = None
        self._lookups: Lookups | None = None
        self._silences: Silences | None = None

    @hookimpl
    def profile(self) -> Profile:
        settings = self._settings
        # Each file takes two calls, and three more open the chat, share the files and find them.
        calls = (2 * uploads.MOST_FILES + 3) * settings.timeout
        return Profile(
            capabilities=(
                Capability.TEXT,
                Capability.MEDIA,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.THREAD,
                Capability.ORIGIN_TAG,
                Capability.PRIVATE_REPLY,
                Capability.SLASH_COMMANDS,
                Capability.STOP_BUTTON,
                Capability.REACTION_EVENTS,
                Capability.DELETED_EVENTS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            ),
            fallbacks=(
                Capability.REPLY_TO,
                Capability.NATIVE_QUOTE,
                Capability.POLL,
                Capability.SILENT,
            ),
            # Slack waits three seconds for an ack, which no handler can promise.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            on_unknown=OnUnknown.RESEND,
            max_attachment_bytes=settings.max_attachment_bytes,
            captions=True,
            buttons_on_albums=True,
            native_alone=True,
            call_timeout=calls + upload_seconds(settings.max_attachment_bytes),
            lands_within=settings.lands_within,
            reconcile_for=settings.reconcile_for,
            preview_interval=2,
        )

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        if not _ADDRESS.fullmatch(conversation):
            raise AddressError(
                "A Slack address is the id of a channel (C0123456789), a DM (D…) or a person (U…), "
                f"not {conversation!r}. A channel's id is at the foot of its details."
            )
        return conversation

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        if not (id := _SENDER.fullmatch(sender)):
            raise AddressError(
                f"{sender!r} is not a Slack member's id. Write what Copy member ID gives in "
                "their profile, like U0123456789."
            )
        return id[1]

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"<@{person.id}>"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> Body:
        return render(text, mentions)

    @hookimpl
    def fits(self, body: Body) -> bool:
        return body.fits()

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        size = sum(file.size for file in files)
        return len(files) <= uploads.MOST_FILES and size <= self._settings.max_attachment_bytes

    @hookimpl
    def validate(self, part: Part) -> None:
        payloads.validate(part)

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._client = Client(self._settings, context)
        self._uploads = uploads.Uploads(self._settings, self._client, context)
        self._places = RecentPlaces(context, self._settings.catch_up)
        self._streams = Streams(self._client, context)
        self._sessions = Sessions(self._client, context)
        yield

    @hookimpl
    async def identify(self) -> Identity:
        identity = await self._client.identify()
        self._bot_id = self._client.bot_id
        return identity

    @hookimpl
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        return (_RATES.get(operation) or Rate(f"chat.postMessage {conversation}", 1),)

    @hookimpl
    def prepare(self, call: Call) -> Prepared | None:
        return Prepared(nonce=call.id) if call.part.operation is Operation.SEND else None

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        if call.part.only_for:
            if sent := await private.send_ephemeral(call, self._client):
                return sent
            call = private.in_direct_message(call)
        channel = await self._client.channel_of(call.conversation)
        self._places.note(channel, call.part.thread)
        if call.part.files:
            return await self._uploads.send(call, channel)
        may_stream = call.is_preview and self._settings.streams
        if may_stream and (sent := await self._streams.start(call, channel)):
            return sent
        arguments = {
            "channel": channel,
            "metadata": markers.metadata_for(call),
            "mrkdwn": False,
            "unfurl_links": self._settings.unfurl,
            "unfurl_media": self._settings.unfurl,
            **payloads.content(call),
        }
        if call.part.thread:
            arguments["thread_ts"] = call.part.thread
        match await self._client.write("chat.postMessage", arguments):
            case {"ts": str(ts)} as answer:
                message = answer.get("message") or {}
                if self._keeps_markers and markers.marker_of(message) != call.id:
                    self._keeps_markers = False
                    log.warning(
                        "Slack dropped the metadata of a post by account %s, so a send in doubt "
                        "cannot be found again. Its warning: %s.",
                        context.account,
                        answer.get("warning", "none"),
                    )
                return Sent(ts, thread=message.get("thread_ts"))
        raise PlatformError(FailureKind.UNKNOWN, "chat.postMessage: ok, but with no ts")

    @hookimpl
    async def edit(self, call: Call) -> None:
        channel = await self._client.channel_of(call.conversation)
        if call.is_preview and await self._streams.append(call, channel):
            return
        # With no `metadata`, the post keeps its marker.
        await self._rewrite("chat.update", call, payloads.content(call) | {"ts": call.part.target})

    @hookimpl
    async def delete(self, call: Call) -> None:
        await self._rewrite("chat.delete", call, {"ts": call.part.target})

    @hookimpl
    async def react(self, call: Call) -> None:
        name = reactions.name_of(call.part.emoji or "")
        await self._change("reactions.add", call, {"timestamp": call.part.target, "name": name})

    @hookimpl
    async def agent_status(self, event: Event, is_working: bool) -> None:
        await self._sessions.set_status(event, is_working)

    @hookimpl
    async def toast(self, event: Event, text: str) -> None:
        if text:
            await private.toast(event, text, self._client)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        if call.part.only_for:
            # History has no ephemeral message, but this one may have gone to the DM.
            call = private.in_direct_message(call)
        if call.part.files:
            return await self._uploads.find(call)
        may_be_stream = partial(is_start_of, call) if call.is_preview else None
        return await markers.find(call, self._client, context, may_be_stream)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        reader, lookups = self._reader(context), self._lookups_in(context)
        settings, client, places = self._settings, self._client, self._places
        sweeps = bool(settings.catch_up)
        catch_up = CatchUp(client, reader, lookups, places, inbox, context, sweeps=sweeps)
        if settings.app_token:
            socket = SocketMode(settings, client, reader, lookups, places, inbox, context)
            await socket.run(catch_up)
        elif settings.signing_secret:
            self._silences = Silences(context.clock)
            await catch_up.run(self._silences)
        else:
            # Not an error, which would also stop the account's sends.
            log.warning(
                "Account %s only sends. To receive, set app_token or signing_secret.",
                context.account,
            )
            await anyio.sleep_forever()

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        if not webhook.is_signed(request, self._settings.signing_secret, context.clock.now()):
            return WebhookResponse(401)
        # This process may not have opened the account.
        client = Client(self._settings, context)
        response = await webhook.handle(
            request, self._reader(context), self._lookups_in(context), client, inbox
        )
        if self._silences and response.status == 200:
            self._silences.note_request()
        return response

    @hookimpl
    def is_addressed(self, event: Event, context: Context) -> bool:
        return self._reader(context).is_addressed(event)

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        return download(media.ref, Client(self._settings, context), context.http, self._settings)

    def _reader(self, context: Context) -> Reader:
        return Reader(self._settings, context, self._bot_id)

    def _lookups_in(self, context: Context) -> Lookups:
        self._lookups = self._lookups or Lookups(context)
        return self._lookups

    async def _rewrite(self, method: str, call: Call, arguments: dict[str, object]) -> None:
        """Change a message that may still be a stream, as only a refusal tells after a restart."""
        channel = await self._client.channel_of(call.conversation)
        if not self._streams.is_open(channel, str(call.part.target)):
            try:
                return await self._change(method, call, arguments)
            except Refusal as refusal:
                if refusal.code != "streaming_state_conflict":
                    raise
        is_working = call.is_preview and self._sessions.is_working(channel, call.part.thread)
        await self._streams.stop(call, channel, is_working=is_working)
        return await self._change(method, call, arguments)

    async def _change(self, method: str, call: Call, arguments: dict[str, object]) -> None:
        channel = await self._client.channel_of(call.conversation)
        await self._client.write(method, arguments | {"channel": channel})
