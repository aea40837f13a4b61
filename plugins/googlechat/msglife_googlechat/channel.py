"""The hooks that core calls."""

import logging
from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial

import anyio
from cachetools import LRUCache

from msglife_core.sdk import (
    AccessTokens,
    AckPolicy,
    Call,
    Capability,
    Context,
    Event,
    FailureKind,
    File,
    Identity,
    Inbox,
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
    Verdict,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    hookimpl,
    not_posted,
)

from . import inbound, names, payloads, pubsub, render
from .client import Client
from .errors import SET_UP_THE_APP, Refused
from .interaction import is_from_add_on
from .key import read_key
from .outbound import Outbound
from .settings import Settings
from .tokens import sign_in
from .webhook import Verifier

log = logging.getLogger("msglife.googlechat")

_PROJECT_WRITES = Rate("message writes", 3000, per=60)
# With history off, Chat deletes a message after a day, which may free its id.
_REPEAT_SAFE_FOR = 23 * 3600
_DIRECT_SPACES_KEPT = 10_000
# The project whose events showed it to be an add-on. An account may move to another.
_ADD_ON = "add_on"
_HAS_PULLED = "has_pulled"


class GoogleChatChannel:
    """One Chat app, which is one Google Cloud project."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tokens = AccessTokens(partial(sign_in, settings), timeout=2 * settings.timeout)
        self._verifier = Verifier(settings)
        self._direct_spaces = LRUCache[str, str](_DIRECT_SPACES_KEPT)
        self._is_add_on = bool(settings.add_on_project)
        # For an add-on, a button's function is the URL that the click is posted to.
        self._function = settings.audience if self._is_add_on and settings.audience else "msglife"

    @hookimpl
    def profile(self) -> Profile:
        return Profile(
            capabilities={
                Capability.TEXT,
                Capability.MEDIA,
                Capability.BUTTONS,
                Capability.PAYLOAD,
                Capability.SILENT,
                Capability.THREAD,
                Capability.PRIVATE_REPLY,
                Capability.SLASH_COMMANDS,
                Capability.MEMBERSHIP_EVENTS,
                Capability.OTHER_EVENTS,
            },
            fallbacks={
                Capability.BUTTONS,
                Capability.POLL,
                Capability.REPLY_TO,
                Capability.NATIVE_QUOTE,
            },
            # Pub/Sub waits 10 seconds for an ack, and Chat 30, which no handler can promise.
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            # Only a person's credentials may upload.
            media_mode=MediaMode.URL_ONLY,
            captions=True,
            buttons_on_albums=True,
            native_alone=True,
            preview_interval=2,
        )

    @hookimpl
    def lacks(self) -> Collection[Capability]:
        # An add-on's clicks are reported never to reach Pub/Sub.
        return (Capability.BUTTONS,) if self._is_add_on and not self._settings.audience else ()

    @hookimpl
    def resolve_address(self, conversation: str) -> str:
        return names.conversation(conversation)

    @hookimpl
    def resolve_sender(self, sender: str) -> str:
        return names.sender(sender)

    @hookimpl
    def mention(self, person: Sender) -> str:
        return f"<{person.id}>"

    @hookimpl
    def encode(self, text: RichText, mentions: bool) -> str:
        return render.to_markdown(text, mentions)

    @hookimpl
    def fits(self, body: str) -> bool:
        return payloads.fits(body)

    @hookimpl
    def fits_album(self, files: Sequence[File]) -> bool:
        return len(files) <= payloads.MOST_FILES

    @hookimpl
    def validate(self, part: Part, conversation: str) -> None:
        payloads.validate(part, conversation, self._function)

    @hookimpl
    async def open(self, context: Context) -> AsyncIterator[None]:
        self._is_add_on |= context.state.get(_ADD_ON) == self._project
        yield

    @hookimpl
    async def identify(self, context: Context) -> Identity:
        response = await self._chat(context).request("GET", "spaces", params={"pageSize": "1"})
        if response.status != 200:
            refused = Refused.of(response)
            # No space is named here, so what is refused is the app itself.
            if refused.code in (403, 404) and refused.status:
                raise not_posted(f"{refused}. {SET_UP_THE_APP}", FailureKind.AUTH)
            raise refused.error()
        return Identity(self._project, read_key(self._settings.key).email)

    @hookimpl
    def rates(self, conversation: str) -> Sequence[Rate]:
        return Rate(f"writes in {conversation}", 1), _PROJECT_WRITES

    @hookimpl
    def prepare(self, call: Call) -> Prepared | None:
        if call.part.operation is not Operation.SEND:
            return None
        return Prepared(nonce=call.id, repeat_safe_for=_REPEAT_SAFE_FOR)

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        return await self._outbound(context).send(call)

    @hookimpl
    async def edit(self, call: Call, context: Context) -> None:
        await self._outbound(context).edit(call)

    @hookimpl
    async def delete(self, call: Call, context: Context) -> None:
        await self._outbound(context).delete(call)

    @hookimpl
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        return await self._outbound(context).find(call)

    @hookimpl
    async def receive(self, inbox: Inbox, context: Context) -> None:
        if self._settings.subscription:
            await self._pull(inbox, context)
        elif not self._settings.audience:
            log.warning(
                "Account %s only sends. To receive, set subscription or audience.", context.account
            )
        await anyio.sleep_forever()

    @hookimpl
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        if not await self._verifier.admits(request, context):
            return WebhookResponse(401)
        if not isinstance(payload := request.json(), dict):
            return WebhookResponse(400)
        events = inbound.events_of([payload], reply_in_thread=self._settings.reply_in_thread)
        status = (await accept_webhook(inbox, events)).status
        # Chat would post a message that was given here, but with no receipt.
        return WebhookResponse(status, b"{}", {"Content-Type": "application/json"})

    @hookimpl
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        if url := media.ref.get("url"):
            return context.http.download_public(url)
        return self._chat(context).download(media.ref["resource"])

    @hookimpl
    def is_addressed(self, event: Event) -> bool:
        return inbound.is_addressed(event)

    @property
    def _project(self) -> str:
        return read_key(self._settings.key).project

    async def _pull(self, inbox: Inbox, context: Context) -> None:
        settings = self._settings
        client = Client(settings.pubsub_url, self._tokens, context, timeout=pubsub.PULL_TIMEOUT)
        subscription = pubsub.Subscription(settings.subscription, client, context.clock)
        if not context.state.get(_HAS_PULLED):
            context.state[_HAS_PULLED] = True
            await context.save()
        elif settings.ack_deadline:
            # What a cut pull took is withheld for this long, and newer messages would overtake it.
            await context.clock.sleep(settings.ack_deadline)
        while True:
            received = await subscription.pull()
            new = pubsub.payloads_in(received, since=inbox.serving_since)
            events = inbound.events_of(new, reply_in_thread=settings.reply_in_thread)
            is_news = not self._is_add_on and any(map(is_from_add_on, new))
            self._is_add_on |= is_news
            await inbox.accept(events, state={_ADD_ON: self._project} if is_news else None)
            await subscription.acknowledge(received)

    def _chat(self, context: Context) -> Client:
        return Client(self._settings.api_url, self._tokens, context, timeout=self._settings.timeout)

    def _outbound(self, context: Context) -> Outbound:
        return Outbound(self._chat(context), self._direct_spaces, self._function)
