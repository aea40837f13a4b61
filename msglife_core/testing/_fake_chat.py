"""A chat platform in memory, for testing bots."""

from __future__ import annotations

import asyncio
import itertools
import json
import math
import mimetypes
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, ClassVar, TypeVar

import anyio
import anyio.lowlevel
from attrs import evolve

from .. import Host
from ..sdk import (
    FAILURE_NOTICE,
    AckPolicy,
    Call,
    Capability,
    Clock,
    Draft,
    Event,
    EventKind,
    FailureKind,
    Json,
    Media,
    MediaKind,
    OnUnknown,
    Operation,
    PlatformError,
    Posted,
    Profile,
    Rate,
    Sender,
    WebhookRequest,
)
from ..sdk.simulator import ChatMessage, Fault, Simulator, Speaker
from ._fake_channel import FakeChannel, mentioned_by
from ._hosts import ACCOUNT, wait_idle

T = TypeVar("T")

_DECLARED = frozenset(
    {
        Capability.TEXT,
        Capability.MEDIA,
        Capability.POLL,
        Capability.BUTTONS,
        Capability.PAYLOAD,
        Capability.SILENT,
        Capability.REPLY_TO,
        Capability.THREAD,
        Capability.NATIVE_QUOTE,
        Capability.ORIGIN_TAG,
        Capability.PRIVATE_REPLY,
        Capability.SLASH_COMMANDS,
        Capability.STOP_BUTTON,
        Capability.REACTION_EVENTS,
        Capability.DELETED_EVENTS,
        Capability.MEMBERSHIP_EVENTS,
        Capability.OTHER_EVENTS,
    }
)
_CALL_TIMEOUT = 30
_DRAFT_LASTS = 30
_REDELIVERY_WAIT = 1
# A test may speak a moment before it first serves, and expect an answer.
_NEWS_FOR = 300
_TOKEN = "fake-token-5f2c9e"


class FakeChat(Simulator):
    """A platform with every capability, and no network. Any one word names a conversation.

    Args:
        idempotent_for: Seconds for which a repeated send is recognised by its nonce.
        reconciles: The channel looks for an unknown send in the history.
        drafts: Previews are the platform's own drafts, which `draft_in` shows, and not messages.
        rates: Limits for core to pace by. `{conversation}` in a key stands for each one.
        without: Capabilities to leave out.
        webhook: Deliver through `webhook_for`, and never by `receive`.
        channel: A subclass of `FakeChannel`, to add or change hooks.
        profile: Any other field of `Profile`, such as `fallbacks` or `ack_policies`.
    """

    native_example: ClassVar[Mapping[str, Json]] = {"colour": "teal"}
    mention_example = "@everyone"
    always_given = frozenset(
        {"message_id", "sent_at", "raw", "size", "is_verified", "retry_after", "bot_id"}
    )
    album_bytes = math.inf
    conversation = "room"
    address = "bot:room"
    """That conversation, on the account that `start_host` makes."""

    def __init__(
        self,
        clock: Clock | None = None,
        *,
        text_limit: int = 4096,
        caption_limit: int = 1024,
        idempotent_for: float = 0,
        reconciles: bool = False,
        drafts: bool = False,
        on_unknown: OnUnknown | str = OnUnknown.HOLD,
        rates: Sequence[Rate] = (),
        without: Iterable[Capability | str] = (),
        webhook: bool = False,
        channel: type[FakeChannel] = FakeChannel,
        **profile: Any,
    ) -> None:
        super().__init__(clock)
        self.text_limit = text_limit
        self.caption_limit = min(caption_limit, text_limit)
        self.idempotent_for = idempotent_for
        self.rates = rates
        self.bot_id = "fake-bot"
        self.online = True
        """While this is false, every call is refused before anything is written."""
        self.history_readable = True
        self.events: dict[str, Event] = {}
        self.uploads: dict[str, bytes] = {}
        self.albums: dict[str, list[str]] = {}
        """The ids of each of the bot's posts, by the first of them."""
        self._delivered_at: dict[str, float] = {}
        self._first_heard_at = math.inf
        self._groups: set[str] = set()
        self._drafts: dict[tuple[str, str | None], tuple[Draft, float]] = {}
        self._ids = map(str, itertools.count(1))
        self._nonces: dict[str, tuple[float, list[str]]] = {}
        self._nonce_of: dict[str, str] = {}
        self._undelivered: dict[str, Event] = {}
        self._arrival: anyio.Event | None = None
        self._delayed: list[asyncio.Task[None]] = []
        self._webhook = webhook

        lacking = {Capability(name) for name in without}
        if Capability.PREVIEW in lacking:
            raise ValueError("Previews follow from edit and delete: leave out one of those.")
        full = Profile(capabilities=_DECLARED - lacking, ack_policies=(*AckPolicy,), captions=True)
        self.profile = evolve(full, on_unknown=OnUnknown(on_unknown), **profile)
        unhooked = {*(lacking - _DECLARED), "receive" if webhook else "handle_webhook"}
        if not drafts:
            unhooked.add(Capability.DRAFT)
        if not reconciles:
            unhooked.add(Capability.RECONCILE_UNKNOWN_SEND)
        members = {"chat": self} | dict.fromkeys(map(str, unhooked))
        self._channel = type(channel.__name__, (channel,), members)

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for task in self._delayed:
                task.cancel()

    def account(self) -> dict[str, Any]:
        return {"plugin": self._channel, "token": _TOKEN}

    # What a test does and sees.

    def texts(self, conversation: str = conversation) -> list[str]:
        """The bot's visible messages, oldest first."""
        return self.chats.texts(conversation)

    def messages(self, conversation: str = conversation) -> list[ChatMessage]:
        """The same, with their files, buttons and all else."""
        return self.chats.from_bot(conversation)

    async def new_conversation(self) -> str:
        return f"room{next(self._ids)}"

    async def new_thread(self, conversation: str) -> str:
        return f"thread{next(self._ids)}"

    async def new_direct(self) -> str:
        return await self.new_conversation()

    async def new_group(self) -> str:
        self._groups.add(group := await self.new_conversation())
        return group

    async def say(
        self,
        conversation: str,
        text: str,
        *,
        thread: str | None = None,
        sender: str = "person",
        is_bot: bool = False,
        is_verified: bool = True,
        group: bool = False,
        addressed: bool = True,
        files: Mapping[str, bytes] | None = None,
        **event: Any,
    ) -> ChatMessage:
        """Have somebody write. It is delivered until the bot acknowledges it.

        `addressed` matters only in a `group`. `event` sets any other field of the `Event`,
        such as `album`, `reply_to`, `origin` or `is_own`.
        """
        message = ChatMessage(
            id=next(self._ids),
            conversation=conversation,
            sender=sender,
            sender_name=sender,
            from_bot=False,
            at=self.clock.now(),
            text=text,
            thread=thread,
            reply_to=event.get("reply_to"),
            quote=event.get("quoted"),
            files=list((files or {}).items()),
        )
        said = Event(
            id=message.id,
            conversation=conversation,
            sender=Sender(sender, sender, is_bot, is_verified),
            text=text,
            message_id=message.id,
            thread=thread,
            is_group=group or conversation in self._groups,
            media=tuple(self._upload(*file) for file in message.files),
            sent_at=message.at,
            raw={"addressed": addressed},
        )
        self._deliver(evolve(said, **event))
        return self.chats.add(message)

    async def say_album(
        self, conversation: str, files: Mapping[str, bytes], caption: str = "", **options: Any
    ) -> list[ChatMessage]:
        """Send each file as a message of one album. `options` are those of `say`."""
        options["album"] = f"album{next(self._ids)}"
        return [
            await self.say(conversation, "" if index else caption, files=dict([file]), **options)
            for index, file in enumerate(files.items())
        ]

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        return await self.say(
            group,
            text,
            sender=speaker.name.lower(),
            is_bot=speaker in (Speaker.BOT, Speaker.FAILING_BOT),
            is_verified=speaker is not Speaker.IMPOSTOR,
            group=True,
            addressed=addressed,
            origin=FAILURE_NOTICE if speaker is Speaker.FAILING_BOT else None,
        )

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        where, thread = message.conversation, message.thread
        return await self.say(where, text, thread=thread, reply_to=message.id, quoted=message.text)

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        if len(files) > 1:
            return await self.say_album(conversation, files, caption, album_size=len(files))
        return [await self.say(conversation, caption, files=files)]

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest | None:
        message.edit(text)
        return self._revise(message, kind=EventKind.EDIT, text=text)

    async def unsend(self, message: ChatMessage) -> WebhookRequest | None:
        message.deleted = True
        return self._revise(message, kind=EventKind.DELETED, text="", quoted="", media=())

    async def click(
        self, message: ChatMessage, label: str, *, sender: str = "person"
    ) -> WebhookRequest | None:
        values = {button.label: button.value for button in message.buttons}
        if label not in values:
            raise LookupError(f"There is no button {label!r}, only {list(values)}.")
        said = {"text": values[label], "is_private": bool(message.only_for)}
        return self._act(EventKind.CLICK, message.conversation, sender, message, **said)

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False, sender: str = "person"
    ) -> WebhookRequest | None:
        where = message.conversation
        return self._act(EventKind.REACTION, where, sender, message, text=emoji, is_removal=remove)

    async def change_membership(
        self, group: str, *, remove: bool = False, member: str | None = None, sender: str = "person"
    ) -> WebhookRequest | None:
        """Have `sender` add or remove `member`, or else the bot."""
        who = Sender(member, member) if member else None
        return self._act(EventKind.MEMBERSHIP, group, sender, member=who, is_removal=remove)

    async def do_something_else(
        self, conversation: str, *, sender: str = "person"
    ) -> WebhookRequest | None:
        return self._act(EventKind.OTHER, conversation, sender, text="wave")

    async def use_command(
        self,
        conversation: str,
        name: str,
        arguments: str = "",
        *,
        private: bool = False,
        sender: str = "person",
    ) -> WebhookRequest | None:
        text, kind = f"/{name} {arguments}".rstrip(), EventKind.MESSAGE
        return self._act(kind, conversation, sender, text=text, is_command=True, is_private=private)

    async def fail_late(
        self,
        host: Host,
        message: ChatMessage,
        detail: str = "it could not be delivered",
        *,
        kind: FailureKind | str = FailureKind.NOT_FOUND,
        account: str = ACCOUNT,
    ) -> None:
        """Take back a message of the bot's, and tell `host` so, as a status webhook would."""
        message.deleted = True
        nonce = self._nonce_of[message.id]
        self._nonces.pop(nonce, None)
        context = host._runtime.ownerships[account].hosted.context
        error = PlatformError(FailureKind(kind), detail)
        await context.report_failure(message.conversation, nonce, error, message_id=message.id)

    def draft_in(self, conversation: str = conversation, thread: str | None = None) -> str | None:
        draft, until = self._drafts.get((conversation, thread), (None, 0))
        return draft.body.strip() if draft and self.clock.monotonic() < until else None

    async def press_stop(
        self, conversation: str = conversation, thread: str | None = None, *, sender: str = "person"
    ) -> WebhookRequest | None:
        draft, _ = self._drafts.pop((conversation, thread), (None, 0))
        text = str(draft.id) if draft else ""
        return self._act(EventKind.STOP, conversation, sender, text=text, thread=thread)

    def redeliver(self, message: ChatMessage) -> None:
        self.acknowledged.discard(message.id)
        self._deliver(self.events[message.id])

    def hide_history(self, conversation: str) -> None:
        self.history_readable = False

    async def go_offline(self) -> None:
        self.online = False

    async def come_online(self) -> None:
        self.online = True

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        return self._webhook_for(message.id)

    async def idle(self, host: Host) -> None:
        """Wait until `host` has taken all that was said, and has nothing to do for now."""
        await wait_idle(host, self.clock, lambda: self._webhook or not self._undelivered)

    # What the channel calls.

    def require_online(self) -> None:
        if not self.online:
            raise PlatformError(FailureKind.TRANSIENT, "connection refused", posted=Posted.NO)

    async def perform(self, operation: Operation, conversation: str, act: Callable[[], T]) -> T:
        """Answer with `act()`, which changes the chat, unless a fault says otherwise."""
        await anyio.lowlevel.checkpoint()
        self.require_online()
        injection = self.faults.draw(operation, conversation)
        if injection is None:
            answer = act()
            await anyio.lowlevel.checkpoint()
            return answer
        fault = injection.fault
        if fault.is_refusal:
            wait = injection.seconds if fault is Fault.RATE_LIMIT else None
            raise PlatformError(FailureKind(fault), "refused", posted=Posted.NO, retry_after=wait)
        if fault.posts_first:
            act()
        if fault is Fault.LAND_LATE:
            self._after(injection.seconds, act)
        if fault.stalls:
            await self.clock.sleep(_CALL_TIMEOUT)
        raise PlatformError(FailureKind.UNKNOWN, "no usable answer")

    def post(self, call: Call, files: Sequence[tuple[str, bytes]]) -> list[str]:
        """Add the part to the chat, as one message for each file, and return the ids."""
        part, nonce, now = call.part, call.prepared.nonce or call.id, self.clock.now()
        if len(call.body) > (self.caption_limit if files else self.text_limit):
            raise PlatformError(FailureKind.INVALID_PAYLOAD, "too long", posted=Posted.NO)
        if nonce in self._nonces and now - self._nonces[nonce][0] < self.idempotent_for:
            return self._nonces[nonce][1]
        first = ChatMessage(
            id=next(self._ids),
            conversation=call.conversation,
            sender=self.bot_id,
            from_bot=True,
            at=now,
            text=call.body,
            thread=part.thread,
            reply_to=part.reply_to,
            quote=part.quote,
            silent=part.silent,
            pinged=bool(mentioned_by(call)),
            mentioned=mentioned_by(call),
            only_for=part.only_for,
            files=list(files[:1]),
            poll=part.poll,
            buttons=[button for row in part.buttons for button in row],
            origin=part.origin,
            wire={"spans": part.text.spans, "route": part.route, **part.native},
        )
        rest = [
            evolve(first, id=next(self._ids), text="", files=[file], buttons=[], reactions=[])
            for file in files[1:]
        ]
        self._drafts.pop((call.conversation, part.thread), None)
        ids = [self.chats.add(message).id for message in (first, *rest)]
        self._nonces[nonce], self.albums[ids[0]] = (now, ids), ids
        self._nonce_of.update(dict.fromkeys(ids, nonce))
        return ids

    def show_draft(self, draft: Draft) -> None:
        until = self.clock.monotonic() + _DRAFT_LASTS
        self._drafts[draft.conversation, draft.part.thread] = draft, until

    def target_of(self, call: Call) -> ChatMessage:
        message = self.chats.find(call.conversation, call.part.target or "")
        if message is None:
            raise PlatformError(FailureKind.NOT_FOUND, "no such message", posted=Posted.NO)
        return message

    def read_history(self, conversation: str, since: float) -> list[ChatMessage]:
        self.require_online()
        if not self.history_readable:
            raise PlatformError(FailureKind.TRANSIENT, "the history cannot be read")
        return [message for message in self.messages(conversation) if message.at >= since]

    async def deliveries(self) -> AsyncIterator[Event]:
        """One connection: all that is unacknowledged, and then whatever comes."""
        self._first_heard_at = min(self._first_heard_at, self.clock.monotonic())
        self._undelivered = {id: e for id, e in self.events.items() if id not in self.acknowledged}
        while True:
            self.require_online()
            if event := next(iter(self._undelivered.values()), None):
                yield event
                self._undelivered.pop(event.id, None)
            else:
                self._arrival = anyio.Event()
                await self._arrival.wait()

    def is_history(self, event: Event) -> bool:
        return self._delivered_at[event.id] < self._first_heard_at - _NEWS_FOR

    async def acknowledge(self, event: Event) -> None:
        self.acknowledged.add(event.id)

    async def refuse(self, event: Event, error: BaseException) -> None:
        self._after(_REDELIVERY_WAIT, lambda: self._deliver(event))

    def _act(
        self,
        kind: EventKind,
        conversation: str,
        sender: str,
        on: ChatMessage | None = None,
        **fields: Any,
    ) -> WebhookRequest | None:
        event = Event(
            id=next(self._ids),
            conversation=conversation,
            sender=Sender(sender, sender),
            kind=kind,
            message_id=on.id if on else None,
            thread=on.thread if on else None,
            is_group=conversation in self._groups,
            raw={"addressed": True},
        )
        self._deliver(evolve(event, **fields))
        return self._webhook_for(event.id)

    def _revise(self, message: ChatMessage, **changes: Any) -> WebhookRequest | None:
        event = evolve(self.events[message.id], id=next(self._ids), **changes)
        self._deliver(event)
        return self._webhook_for(event.id)

    def _deliver(self, event: Event) -> None:
        self.events[event.id] = self._undelivered[event.id] = event
        self._delivered_at[event.id] = self.clock.monotonic()
        if self._arrival:
            self._arrival.set()

    def _webhook_for(self, event_id: str) -> WebhookRequest | None:
        body = json.dumps({"event": event_id}).encode()
        return WebhookRequest(body, {"x-token": _TOKEN}) if self._webhook else None

    def _upload(self, name: str, content: bytes) -> Media:
        ref = next(self._ids)
        self.uploads[ref] = content
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
        kind = MediaKind.PHOTO if media_type.startswith("image/") else MediaKind.FILE
        return Media(ref, name, kind, media_type, len(content))

    def _after(self, seconds: float, act: Callable[[], object]) -> None:
        async def wait_and_act() -> None:
            await self.clock.sleep(seconds)
            with suppress(PlatformError):
                act()

        # Not in `self.tasks`, so that a fake chat works without `running()`.
        self._delayed.append(asyncio.create_task(wait_and_act()))
