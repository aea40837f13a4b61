"""What a handler is given."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Unpack

import anyio
from attrs import evolve

from .._live.content import messages_in, stream_in, whole_message, with_text
from .._live.options import Policy, SendOptions, check_timeout, digest_of, policy_for
from .._model.errors import InvalidMessage, MsglifeError, StoreError
from .._model.event import Event
from .._model.jsontype import Json
from .._model.message import Button, Content, Markdown, Message
from .._model.options import Durability
from .._model.part import DUPLICATE_MARK
from .._model.profile import Capability
from .._model.receipt import Result, Status
from .._outbound.render import source_of
from .._store import journal
from .._store.database import Transaction
from .._store.journal import Entry, EventState
from .questions import buttons_for, choice_made
from .received_file import ReceivedFile
from .run import Run


class Turn:
    """One message to answer, or an album or a burst of them.

    Attributes:
        id: The same on every rerun, so fit to be the idempotency key of your own side effects.
        attempt: 1, and higher when the turn is rerun after an error or a crash.
        kind: A message, an edit of one, or a click, whose button's value is then `text`.
        address: Where the reply goes, as `Host.send` takes it.
        raw: The platform's own payload. `events` has every member's.
    """

    def __init__(self, run: Run) -> None:
        self.events: tuple[Event, ...] = tuple(entry.event for entry in run.members)
        first = self.events[0]
        self.account = run.first.account
        self.id = f"{self.account}:{first.id}"
        self.attempt = 1 + run.first.failures + run.first.crashes
        self.kind = first.kind
        self.text = "\n".join(event.text for event in self.events if event.text)
        self.sender = first.sender
        self.address = f"{self.account}:{first.conversation}"
        self.message_id = self.events[-1].message_id
        self.thread = first.thread
        self.raw: Json = first.raw
        self._run = run
        self._occurrences: Counter[str] = Counter()

    def __repr__(self) -> str:
        return f"<Turn {self.id} from {self.sender.id} in {self.address}>"

    @cached_property
    def attachments(self) -> tuple[ReceivedFile, ...]:
        outlet = self._run.station.outlet
        return tuple(ReceivedFile(media, outlet) for event in self.events for media in event.media)

    async def send(
        self, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Post a message on the way to the final reply.

        A rerun does not post it again: it is known by `key`, which need only be unique within
        the turn, or else by its content and how often the turn has said that.
        """
        run, policy, messages = self._run, self._policy(options), messages_in(content)
        streams = any(stream_in(message) for message in messages)
        sending = run.sending(
            evolve(policy, key=None),
            wait=check_timeout(timeout),
            with_preview=streams and policy.allows_preview and not run.is_over,
        )
        try:
            if policy.durability is Durability.DISABLED:
                return await sending.submit(messages)
            if policy.key or not streams:
                return await sending.submit(messages, key=self._key(policy.key, messages))
            rendered = await sending.render(messages)
            return await sending.submit(rendered, key=self._key(None, rendered.messages))
        except Exception as error:
            await sending.fail(error)
            raise

    async def status(self, text: str | Markdown) -> None:
        """Show one progress line. The next replaces it, and so does the reply."""
        message = whole_message(text, "A status")
        # After the reply, nothing would ever replace it.
        if not self._run.is_over:
            self._run.preview.update(lambda: message)

    async def ask(
        self,
        question: str | Markdown,
        choices: Sequence[str | Button],
        *,
        key: str | None = None,
        timeout: float = 600,
    ) -> str | None:
        """Put a question to the sender, and return the chosen value, or None after `timeout`.

        They click a button, or type its label or number. A rerun does not ask again; give a
        `key` if it might word the question differently.
        """
        run, store = self._run, self._run.station.store
        check_timeout(timeout)
        if run.is_over:
            raise MsglifeError("This turn is over, so it can ask nothing more.")
        whole_message(question, "A question")
        offered = [button for row in Message(buttons=choices).buttons for button in row]
        if not offered:
            raise InvalidMessage("A question needs a list of choices.")
        name = self._key(key and f"ask:{key}", [Message(question, buttons=offered)])
        buttons = buttons_for(name, offered)
        if name not in run.notes:
            run.notes[name] = {"asked_at": run.station.clock.now()}
            await store.insist(partial(journal.save_notes, id=run.first.id, notes=dict(run.notes)))
        if "answer" not in run.notes[name]:
            message = Message(question, buttons=buttons)
            sending = run.sending(self._policy({}), wait=min(timeout, 30))
            asked = await sending.submit(message, key=name)
            if asked.status is Status.FAILED:
                asked.raise_for_status()
            try:
                chosen = await self._wait_for_answer(name, buttons, offered, timeout)
            except anyio.get_cancelled_exc_class():
                # After a crash, a stop or a timeout, the rerun still wants the answer.
                if run.interrupted_by:
                    with anyio.CancelScope(shield=True), suppress(StoreError):
                        await self._close(asked, message, None)
                raise
            await self._close(asked, message, chosen)
        answer: str | None = run.notes[name]["answer"]
        return answer

    async def ack(self) -> None:
        """Tell the platform that this was received. Needed only under the `manual` ack policy."""
        await self._run.station.acks.ack(self._run.identities)

    async def nack(self, error: BaseException) -> None:
        """Refuse the delivery, unless it is acknowledged already. The turn itself goes on."""
        await self._run.station.acks.nack(self._run.identities, error)

    def _policy(self, options: SendOptions) -> Policy:
        policy = policy_for(self._run.station.outlet.account, options)
        if self._run.envelope.callback and policy.durability is Durability.REQUIRED:
            if options.get("durability"):
                raise InvalidMessage("This turn's route lives in memory, so cannot be `required`.")
            return evolve(policy, durability=Durability.BEST_EFFORT)
        return policy

    def _key(self, key: str | None, messages: Sequence[Message]) -> str:
        if key is None:
            digest = digest_of(messages)
            self._occurrences[digest] += 1
            key = f"{digest}#{self._occurrences[digest]}"
        return f"msglife-turn:{self._run.first.id}:{key}"

    async def _wait_for_answer(
        self, name: str, buttons: list[Button], offered: list[Button], timeout: float
    ) -> Button | None:
        run, station = self._run, self._run.station
        asked_at = run.notes[name]["asked_at"]

        def match(entry: Entry) -> tuple[Entry, int] | None:
            event = entry.event
            if entry.received_at < asked_at or event.sender.id != self.sender.id:
                return None
            index = choice_made(event, buttons)
            return None if index is None or station.admission.is_echo(event) else (entry, index)

        # No handler code runs meanwhile, so a crash now is not held against the turn.
        await station.store.insist(
            lambda tx: journal.release(tx, run.ids, run.first.failures, None)
        )
        while True:
            rings = run.lane.bell.rings
            found = await run.find_waiting(match)
            left = min(asked_at + timeout - station.clock.now(), timeout)
            if found or left <= 0:
                break
            async with run.waiting_for_a_person():
                await run.lane.bell.wait_at_most(station.clock, left, rings)

        chosen = offered[found[1]] if found else None
        run.notes[name] = {"asked_at": asked_at, "answer": chosen and chosen.value}
        notes, now = dict(run.notes), station.clock.now()

        def store_answer(tx: Transaction) -> None:
            journal.claim(tx, run.ids)
            journal.save_notes(tx, run.first.id, notes)
            if found:
                journal.complete(tx, [found[0].id], EventState.DONE, now, "answered a question")

        await station.store.insist(store_answer)
        if found:
            await station.acks.ack([found[0].event.id])
        return chosen

    async def _close(self, asked: Result, question: Message, chosen: Button | None) -> None:
        """Take the buttons away, and show what was chosen."""
        run = self._run
        capabilities = run.station.outlet.account.channel.capabilities_in(run.lane.conversation)
        if {Capability.EDIT, Capability.BUTTONS} <= capabilities and len(asked.receipt.parts) == 1:
            label = chosen.label if chosen else "no answer"
            if isinstance(question.text, Markdown):
                label = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", label)
            text = f"{source_of(question)}\n\n→ {label}"
            if asked.receipt.parts[0].marked:
                text += f"\n{DUPLICATE_MARK}"
            closed = with_text(Message(question.text), text)
            with suppress(InvalidMessage):
                await run.sending(self._policy({})).edit(asked.receipt.primary_id or "", closed)
