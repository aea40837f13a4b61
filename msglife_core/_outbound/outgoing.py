"""The steps of a send, which `Host.send`, `Host.sending` and a turn's replies all take."""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import anyio
from attrs import evolve

from .._model.errors import InvalidMessage
from .._model.intent import DUE_NOW, Intent, Progress, State
from .._model.message import Content, Markdown, Message
from .._model.options import Priority
from .._model.part import Operation, Part
from .._model.profile import Capability
from .._model.receipt import Result, Status
from .._previews.editing import EditingPreviewer
from .._previews.native import NativePreviewer
from .._previews.stream import Phase, Previewer, PreviewStream
from .._store.claims import Move
from .compose import Composer, Rendered
from .content import digest_of, messages_in, stream_in, whole_message
from .destination import Destination
from .fallbacks import render_fallbacks, with_fallback
from .new_intents import new_intent
from .options import Policy
from .render import NO_ENVELOPE, Envelope, require
from .submit import Submitter


def new_preview(
    submitter: Submitter,
    composer: Composer,
    conversation: str,
    key: str,
    envelope: Envelope,
    priority: Priority,
    *,
    is_enabled: bool = True,
    turn: int | None = None,
    is_rerun: bool = False,
) -> PreviewStream:
    clock, channel, outbox = submitter.clock, submitter.account.channel, submitter.previews
    interval = channel.profile.preview_interval
    is_enabled = is_enabled and not (envelope.callback or envelope.only_for)
    editing = EditingPreviewer(
        outbox, conversation, key, priority, clock, is_enabled=is_enabled, is_rerun=is_rerun
    )
    previewer: Previewer = editing
    if Capability.DRAFT in channel.capabilities:
        lasts = channel.profile.draft_lasts
        previewer = NativePreviewer(outbox, editing, conversation, turn, clock, lasts)
    return PreviewStream(
        previewer, partial(composer.draft, conversation, envelope), clock, interval
    )


class Outgoing:
    """One message on its way into the store: rendered, made an intent, and submitted."""

    def __init__(
        self,
        submitter: Submitter,
        composer: Composer,
        conversation: str,
        policy: Policy,
        *,
        wait: float | None,
        envelope: Envelope = NO_ENVELOPE,
        preview: PreviewStream | None = None,
        turn: int | None = None,
        fallbacks: Sequence[Destination] = (),
    ) -> None:
        self._fallbacks = fallbacks
        self.policy = policy
        self.preview = preview
        self._submitter = submitter
        self._composer = composer
        self._conversation = conversation
        self._wait = wait
        self._envelope = envelope
        self._turn = turn

    @property
    def to(self) -> str:
        return f"{self._submitter.account.name}:{self._conversation}"

    def live_preview(self) -> PreviewStream:
        if self.preview is None:
            self.preview = new_preview(
                self._submitter,
                self._composer,
                self._conversation,
                secrets.token_hex(8),
                self._envelope,
                self.policy.priority,
                is_enabled=self.policy.allows_preview,
            )
        return self.preview

    def render(self, messages: list[Message], editing: str | None = None) -> Awaitable[Rendered]:
        return self._composer.compose(
            self._conversation,
            messages,
            self.policy,
            self._envelope,
            on_growth=self._on_growth,
            editing=editing,
        )

    async def send(self, content: Content, *, connection: object = None) -> Result:
        messages = messages_in(content)
        if self.policy.key and (repeat := await self._repeat_before_rendering(messages)):
            return repeat
        rendered = await self.render(messages)
        if self.preview:
            return await self.submit(rendered, connection=connection)
        return await self._store(rendered, connection=connection)

    async def submit(
        self, rendered: Rendered, *, ends_turn: Move | None = None, connection: object = None
    ) -> Result:
        """Store it, as the final of the preview if there is one."""
        preview = self.preview if rendered.parts else None
        if preview is None:
            return await self._store(rendered, None, ends_turn, connection)
        key = await preview.finish()
        # Also if only the waiting is cancelled, for the final is then on its way.
        preview.phase = Phase.FINALIZED
        try:
            result = await self._store(rendered, key, ends_turn, connection)
        except Exception:
            preview.phase = Phase.FINALIZING
            raise
        if result.duplicate:
            preview.phase = Phase.CANCELLED
        return result

    async def edit(self, message_id: str | int, content: str | Markdown | Message) -> Result:
        require(self._submitter.account, self._conversation, {Capability.EDIT})
        message = whole_message(content, "An edit")
        if message.attachments or message.poll:
            raise InvalidMessage("An edit takes one whole text, and may have buttons.")
        return await self._store(await self.render([message], editing=_message_id(message_id)))

    async def upsert(self, content: str | Markdown | Message, connection: object) -> Result:
        require(self._submitter.account, self._conversation, {Capability.EDIT})
        message = whole_message(content, "An upsert")
        if message.attachments or message.poll:
            raise InvalidMessage("An upsert takes one whole text, and may have buttons.")
        self.policy = policy = evolve(self.policy, may_be_marked=True)
        rendered = await self.render([message])
        if len(rendered.parts) > 1:
            raise InvalidMessage(
                f"An upsert is one message, and this text is too long for {self.to}."
            )
        if policy.dry_run or not rendered.parts:
            return Result(Status.SUPPRESSED, self.to, key=policy.key)
        intent = evolve(self._intent(rendered, None), key=None, upsert_key=policy.key)
        return await self._submitter.submit(intent, wait=self._wait, connection=connection)

    async def delete(self, message_id: str | int, thread: str | None) -> Result:
        part = Part(operation=Operation.DELETE, target=_message_id(message_id))
        return await self._operate(Capability.DELETE, part, thread)

    async def react(self, message_id: str | int, emoji: str, thread: str | None) -> Result:
        if not (emoji and emoji.strip()):
            raise InvalidMessage("The reaction is empty.")
        part = Part(operation=Operation.REACT, target=_message_id(message_id), emoji=emoji)
        return await self._operate(Capability.REACT, part, thread)

    async def remove_unfinished_preview(self) -> None:
        if self.preview and self.preview.phase is not Phase.FINALIZED:
            with anyio.CancelScope(shield=True):
                await self.preview.abort()

    def _on_growth(self, newest: Callable[[], Message]) -> None:
        self.live_preview().update(newest)

    async def _repeat_before_rendering(self, messages: list[Message]) -> Result | None:
        """Spare a repeated key what cannot be undone: previews, observers and copied files."""
        streams = any(stream_in(message) for message in messages)
        has_files = any(message.attachments for message in messages)
        is_costly = streams or has_files or self._composer.is_observed
        earlier = None
        if is_costly and self.policy.key:
            with self.policy.tolerating_store_errors():
                earlier = await self._submitter.find(self.policy.key)
        if earlier is None:
            return None
        repeat = self._intent(Rendered((), () if streams else tuple(messages)), None)
        return await self._submitter.repeat_of(earlier, repeat, self._wait)

    async def _operate(self, capability: Capability, part: Part, thread: str | None) -> Result:
        account = self._submitter.account
        require(account, self._conversation, {capability})
        part = evolve(part, thread=str(thread) if thread else self._envelope.thread)
        account.channel.validate(part, self._conversation)
        return await self._store(Rendered((part,), ()))

    async def _store(
        self,
        rendered: Rendered,
        preview: str | None = None,
        ends_turn: Move | None = None,
        connection: object = None,
    ) -> Result:
        policy = self.policy
        intent, submitter = self._intent(rendered, preview), self._submitter
        if self._fallbacks and rendered.parts:
            if rendered.parts[0].operation is not Operation.SEND:
                raise InvalidMessage("Only a new message can have a fallback.")
            intent.fallbacks = await render_fallbacks(
                intent.account, rendered.messages, policy, self._fallbacks
            )
        if policy.dry_run or not rendered.parts:
            return Result(Status.SUPPRESSED, self.to, key=policy.key)
        if ends_turn:
            ends_turn.reply = intent.token
        until = (
            submitter.clock.monotonic() + self._wait if intent.fallbacks and self._wait else None
        )
        result = await submitter.submit(
            intent, policy.durability, wait=self._wait, ends_turn=ends_turn, connection=connection
        )
        return (
            result
            if until is None
            else await with_fallback(result, submitter, self._fallbacks, until)
        )

    def _intent(self, rendered: Rendered, preview: str | None) -> Intent:
        policy, now = self.policy, self._submitter.clock.now()
        due_at = max(policy.send_at or now, now)
        return new_intent(
            self._submitter.account.name,
            self._conversation,
            rendered.parts,
            now,
            expires_at=due_at + policy.ttl,
            on_unknown=policy.on_unknown,
            priority=policy.priority,
            send_at=policy.send_at,
            turn=self._turn,
            key=policy.key,
            digest=digest_of(rendered.messages) if policy.key and rendered.messages else None,
            preview=preview,
            progress=Progress(State.SCHEDULED, due_at) if due_at > now else DUE_NOW,
        )


def _message_id(given: str | int | None) -> str:
    if given is None or not str(given):
        raise InvalidMessage("The message id is empty.")
    return str(given)
