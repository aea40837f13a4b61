"""A channel and an inbox that pass everything on, and pick out what belongs to the check."""

import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from attrs import Factory, define, evolve

from .._inbound.answers import ANSWER_PREFIX
from .._plugins.channel import Channel
from ..sdk import (
    FAILURE_NOTICE,
    AckPolicy,
    Call,
    Context,
    Draft,
    Event,
    EventKind,
    Inbox,
    Json,
    Prepared,
    ReceiveContext,
    Sent,
    WebhookRequest,
    WebhookResponse,
)


@define
class Watch:
    """What one check looks for in its chat, and what it has seen."""

    conversation: str
    code: str = Factory(lambda: str(100_000 + secrets.randbelow(900_000)))
    """In each of its messages, and what the person is asked to reply."""
    calls: list[Call] = Factory(list)
    """Its calls that succeeded."""
    drafts: list[Draft] = Factory(list)
    answers: dict[EventKind, Event] = Factory(dict)
    others: set[str] = Factory(set)
    """The ids of the events that are the bot's business."""
    tags_origin: bool = False
    before_receipt: Callable[[Call, Sent], Awaitable[None]] | None = None

    @property
    def mark(self) -> str:
        return f"msglife check {self.code}:"

    @property
    def button_value(self) -> str:
        """Spelt as a question's, so that a bot drops a later click as a stale answer."""
        return f"{ANSWER_PREFIX}check:{self.code}"

    def has_shown(self, words: str) -> bool:
        parts = [call.part for call in self.calls] + [draft.part for draft in self.drafts]
        return any(words in part.text.text for part in parts)

    def is_ours(self, call: Call) -> bool:
        return self.mark in call.part.text.text

    def is_answer(self, event: Event) -> bool:
        if event.kind is EventKind.CLICK:
            return event.text == self.button_value
        is_here = event.conversation == self.conversation and not event.is_own
        return is_here and self.code in event.text and self.mark not in event.text


class WatchedChannel(Channel):
    """Other messages of the account go through it unchanged."""

    def __init__(self, channel: Channel, watch: Watch) -> None:
        super().__init__(channel.plugin, channel.guard)
        self._watch = watch

    def prepare_now(self, call: Call, context: Context) -> Prepared | Awaitable[Any] | None:
        return super().prepare_now(self._tagged(call), context)

    async def prepare(self, call: Call, context: Context) -> Prepared | None:
        return await super().prepare(self._tagged(call), context)

    async def perform(self, call: Call, context: Context) -> object:
        watch, answer = self._watch, await super().perform(self._tagged(call), context)
        if watch.is_ours(call):
            watch.calls.append(call)
            if watch.before_receipt and isinstance(answer, Sent):
                await watch.before_receipt(call, answer)
        return answer

    async def draft(self, draft: Draft, context: Context) -> bool:
        if is_shown := await super().draft(draft, context):
            self._watch.drafts.append(draft)
        return is_shown

    async def receive(self, inbox: Inbox, context: Context) -> None:
        await super().receive(_WatchedInbox(inbox, self._watch), context)

    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        return await super().handle_webhook(request, _WatchedInbox(inbox, self._watch), context)

    def _tagged(self, call: Call) -> Call:
        if self._watch.tags_origin and self._watch.is_ours(call):
            return evolve(call, part=evolve(call.part, origin=FAILURE_NOTICE))
        return call


@define
class _WatchedInbox:
    """Every event is journalled, and waits there for the bot's next start."""

    _inbox: Inbox
    _watch: Watch

    @property
    def ack_policy(self) -> AckPolicy:
        return self._inbox.ack_policy

    @property
    def requested_kinds(self) -> frozenset[EventKind]:
        return frozenset()

    @property
    def serving_since(self) -> float:
        return self._inbox.serving_since

    def alive(self) -> None:
        self._inbox.alive()

    async def accept(
        self,
        events: Sequence[Event],
        *,
        state: Mapping[str, Json] | None = None,
        on_ack: Callable[[], Awaitable[object]] | None = None,
        on_nack: Callable[[BaseException], Awaitable[object]] | None = None,
    ) -> ReceiveContext:
        watch = self._watch
        # An answer is stored as an echo, which the bot drops, however often it is delivered.
        stored = [evolve(e, is_own=True) if watch.is_answer(e) else e for e in events]
        received = await self._inbox.accept(stored, state=state, on_ack=on_ack, on_nack=on_nack)
        watch.answers.update((event.kind, event) for event in events if watch.is_answer(event))
        watch.others.update(event.id for event in stored if not event.is_own)
        # No turn runs during a check, so a later ack policy would stall the source.
        await received.ack()
        return received
