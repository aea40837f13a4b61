"""The steps of a send, which `Host.send` and a turn's replies both take."""

from __future__ import annotations

import secrets
from functools import partial
from types import TracebackType
from typing import Self

import anyio
from attrs import evolve, field, frozen

from .._model.errors import InvalidMessage, MsglifeError, StoreError
from .._model.intent import Progress, State
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.options import OnUnknown
from .._model.part import File, Operation, Part
from .._model.profile import Capability
from .._model.receipt import Result, Status
from .._outbound import attachments
from .._outbound.new_intents import new_intent
from .._outbound.render import NO_ENVELOPE, Envelope, check_length, render, require, source_of
from .._outbound.submit import Alongside, Outlet
from .._plugins.hookspecs import Suppress
from .._rules.capabilities import needs
from .._store import intents
from .content import messages_in, read_stream, stream_in, whole_message
from .options import Policy, digest_of
from .preview import LivePreview, Phase

# Beyond this, parsing and splitting would hold up the event loop noticeably.
_CHARACTERS_RENDERED_INLINE = 20_000
_DUE_NOW = Progress()


@frozen
class Rendered:
    """Content that has passed the observers and is split into parts. None, if suppressed."""

    parts: tuple[Part, ...]
    messages: tuple[Message, ...] = field(repr=False)
    """As the caller wrote them, with streams read."""


class Sending:
    """One outbound message, step by step. Leaving the context commits it, or fails it."""

    def __init__(
        self,
        outlet: Outlet,
        conversation: str,
        policy: Policy,
        *,
        wait: float | None,
        envelope: Envelope = NO_ENVELOPE,
        preview: LivePreview | None = None,
    ) -> None:
        self._outlet = outlet
        self._conversation = conversation
        self._to = f"{outlet.account.name}:{conversation}"
        self._policy = policy
        self._wait = wait
        self._demand = int(bool(wait) and not policy.dry_run)
        self._envelope = envelope
        self._preview = preview
        self._result: Result | None = None
        self._is_closed = False

    async def __aenter__(self) -> Self:
        if not self._policy.dry_run:
            await self._outlet.keeper.vet(will_wait=bool(self._wait))
        self._outlet.keeper.count_waiting_sends(self._demand)
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if not self._is_closed:
                await (self.fail(error) if error else self.commit())
        finally:
            self._outlet.keeper.count_waiting_sends(-self._demand)

    @property
    def phase(self) -> Phase:
        """Of the live preview."""
        return self._preview.phase if self._preview else Phase.IDLE

    @property
    def can_finalize_in_place(self) -> bool:
        """Whether `send` would now edit the preview, rather than replace it."""
        return bool(self._preview and self._preview.can_finalize_in_place)

    async def render(self, content: Content) -> Rendered:
        """Read streams, run `message_sending`, keep attachments and split. No intent is stored."""
        return await self._render(messages_in(content))

    async def preview_update(self, text: str | Markdown | Message) -> None:
        """Show this text, in place of the last, as soon as the platform allows."""
        self._check_open()
        message = whole_message(text, "A preview")
        self._live_preview().update(lambda: message)

    async def send(self, content: Content | Rendered) -> Result:
        """Store the message, as the final of the preview if there is one, and wait for it."""
        return await self.submit(content)

    async def edit(self, message_id: str | int, content: str | Markdown | Message) -> Result:
        """Replace a message's text and buttons. Text that does not fit follows as new messages."""
        require(self._outlet.account, self._conversation, {Capability.EDIT})
        message = whole_message(content, "An edit")
        if message.attachments or message.poll:
            raise InvalidMessage("An edit takes one whole text, and may have buttons.")
        return await self._submit(await self._render([message], editing=_message_id(message_id)))

    async def delete(self, message_id: str | int) -> Result:
        part = Part(operation=Operation.DELETE, target=_message_id(message_id))
        return await self._operate(Capability.DELETE, part)

    async def react(self, message_id: str | int, emoji: str) -> Result:
        if not (emoji and emoji.strip()):
            raise InvalidMessage("The reaction is empty.")
        part = Part(operation=Operation.REACT, target=_message_id(message_id), emoji=emoji)
        return await self._operate(Capability.REACT, part)

    async def commit(self) -> Result:
        """Finish: remove a preview that no `send` replaced, and return the last step's result."""
        self._is_closed = True
        if self._preview and self._preview.phase is not Phase.FINALIZED:
            await self._preview.remove()
        return self._result or Result(Status.SUPPRESSED, self._to)

    async def fail(self, error: BaseException) -> None:
        """Give up: remove the preview. What `send` has stored is still delivered."""
        self._is_closed = True
        if self._preview and self._preview.phase is not Phase.FINALIZED:
            log.debug("The preview in %s is removed after %s.", self._to, type(error).__name__)
            with anyio.CancelScope(shield=True):
                await self._preview.remove()

    async def submit(
        self,
        content: Content | Rendered,
        *,
        key: str | None = None,
        alongside: Alongside | None = None,
        connection: object = None,
    ) -> Result:
        """`send`, for core's own use. With `key`, the first content wins without a warning."""
        if not isinstance(content, Rendered):
            messages = messages_in(content)
            if repeat := await self._repeat_before_rendering(messages, key):
                self._result = repeat
                return repeat
            content = await self._render(messages)
        final_of = self._preview.hand_to_final() if self._preview and content.parts else None
        result = await self._submit(
            content, key=key, preview=final_of, alongside=alongside, connection=connection
        )
        if self._preview and result.duplicate:
            self._preview.stop(Phase.CANCELLED)
        return result

    def _check_open(self) -> None:
        if self._is_closed:
            raise MsglifeError("This sending context was already committed or failed.")

    def _live_preview(self) -> LivePreview:
        if self._preview is None:
            self._preview = LivePreview(
                self._outlet,
                self._conversation,
                secrets.token_hex(8),
                self._envelope,
                is_enabled=self._policy.allows_preview,
            )
        return self._preview

    async def _repeat_before_rendering(
        self, messages: list[Message], own_key: str | None
    ) -> Result | None:
        """Spare a repeated key what cannot be undone: previews, observers and copied files."""
        key, outlet = own_key or self._policy.key, self._outlet
        if not key:
            return None
        streams = any(stream_in(message) for message in messages)
        is_observed = "message_sending" in outlet.services.observers.hooks
        if not (streams or is_observed or any(message.attachments for message in messages)):
            return None
        earlier = await outlet.services.database.read(
            lambda tx: intents.by_key(tx, outlet.account.name, key)
        )
        if earlier is None:
            return None
        digest = None if streams or own_key else digest_of(messages)
        return await outlet.repeat_of(earlier, self._conversation, digest, self._wait)

    async def _render(self, given: list[Message], editing: str | None = None) -> Rendered:
        self._check_open()
        outlet, policy = self._outlet, self._policy
        written: list[Message] = []
        payloads = []
        characters = 0
        for message in given:
            if stream := stream_in(message):
                require(outlet.account, self._conversation, needs(message))
                # Only the first message can take the preview's place.
                on_growth = None if written else self._live_preview().update
                message = await read_stream(message, stream, on_growth)
            written.append(message)
            characters += len(source_of(message))
            check_length(characters)
            if "message_sending" in outlet.services.observers.hooks:
                try:
                    message = await outlet.services.observers.message_sending(
                        self._to, message, is_preview=False
                    )
                except Suppress:
                    continue
            payloads.append((message, await self._keep(message) if message.attachments else ()))

        room_for_mark = policy.on_unknown is OnUnknown.RESEND
        to_parts = partial(
            render,
            *(outlet.account, self._conversation, payloads, self._envelope),
            room_for_mark=room_for_mark,
            editing=editing,
        )
        is_short = characters <= _CHARACTERS_RENDERED_INLINE
        parts = to_parts() if is_short else await anyio.to_thread.run_sync(to_parts)
        return Rendered(parts, tuple(written))

    async def _keep(self, message: Message) -> tuple[File, ...]:
        outlet = self._outlet
        require(outlet.account, self._conversation, needs(message))
        keep = partial(attachments.keep, dry_run=self._policy.dry_run)
        return tuple(
            [
                await keep(attachment, outlet.account, outlet.context, outlet.services)
                for attachment in message.attachments
            ]
        )

    async def _operate(self, capability: Capability, part: Part) -> Result:
        require(self._outlet.account, self._conversation, {capability})
        self._outlet.account.channel.validate(part, self._conversation)
        return await self._submit(Rendered((evolve(part, thread=self._envelope.thread),), ()))

    async def _submit(
        self,
        rendered: Rendered,
        *,
        key: str | None = None,
        preview: str | None = None,
        alongside: Alongside | None = None,
        connection: object = None,
    ) -> Result:
        self._check_open()
        policy, now = self._policy, self._outlet.services.clock.now()
        if policy.dry_run or not rendered.parts:
            self._result = Result(Status.SUPPRESSED, self._to, key=policy.key)
            return self._result
        if policy.key and self._result:
            raise InvalidMessage("A key names one message, so its context can store only one.")
        due_at = max(policy.send_at or now, now)
        intent = new_intent(
            self._outlet.account.name,
            self._conversation,
            rendered.parts,
            now,
            expires_at=due_at + policy.ttl,
            on_unknown=policy.on_unknown,
            key=key or policy.key,
            digest=digest_of(rendered.messages) if policy.key else None,
            preview=preview,
            progress=Progress(State.SCHEDULED, due_at) if due_at > now else _DUE_NOW,
        )
        try:
            self._result = await self._outlet.submit(
                intent,
                policy.durability,
                wait=self._wait,
                alongside=alongside,
                connection=connection,
            )
        except StoreError:
            preview = None
            raise
        finally:
            # Also when only the waiting was cancelled, for the final is on its way.
            if preview and self._preview:
                self._preview.finalized()
        return self._result


def _message_id(given: str | int | None) -> str:
    if given is None or not str(given):
        raise InvalidMessage("The message id is empty.")
    return str(given)
