"""Sends in doubt of every kind of content, in threads, as replies, and in busy chats."""

from __future__ import annotations

from collections.abc import AsyncIterator, Collection, Sequence

import pytest
from attrs import Factory, evolve, frozen

from ... import Message, Poll, Status
from ...sdk import DUPLICATE_MARK, Capability, Sent
from ...sdk.simulator import ChatMessage, Fault
from ._guarantee import Guarantee, Ledger
from ._rig import Rig, as_read
from ._samples import Kind, growing, placed, sample
from ._trouble import lose_answer, require_no_retry, striking

_OUTAGE = 600
_FAULTS_AFTER_POSTING = (Fault.POST_THEN_ERROR, Fault.POST_THEN_HANG_UP)
_FAULTS_AT_THE_TOP = (Fault.POST_THEN_HANG_UP, Fault.ERROR)
_FAULTS_IN_A_THREAD = (Fault.RATE_LIMIT, Fault.POST_THEN_ERROR, Fault.HANG_UP)


@frozen
class _Look:
    """What a reader sees of one send, however it is split, apart from the duplicate mark."""

    words: list[str]
    files: list[str | bytes]
    polls: list[Poll]
    buttons: list[str]
    native: list[object]
    threads: set[str | None]
    replies_to: set[str]
    quotes: set[str]
    silent: set[bool]

    @classmethod
    def of(cls, shown: Sequence[ChatMessage], native: Collection[str]) -> _Look:
        wires = [message.wire for message in shown if isinstance(message.wire, dict)]
        return cls(
            words=[word for message in shown for word in _unmarked(message.text).split()],
            files=[content or name for message in shown for name, content in message.files],
            polls=[evolve(m.poll, question=_unmarked(m.poll.question)) for m in shown if m.poll],
            buttons=[button.label for message in shown for button in message.buttons],
            native=[wire[name] for wire in wires for name in native if wire.get(name)],
            threads={message.thread for message in shown},
            replies_to={message.reply_to for message in shown if message.reply_to},
            quotes={message.quote for message in shown if message.quote},
            silent={message.silent for message in shown},
        )


@frozen
class _Trial:
    """A message that has been sent once without trouble, in a conversation of its own."""

    kind: Kind
    is_placed: bool
    conversation: str
    message: Message
    twin: list[ChatMessage]
    requests: list[int]
    """How many each of its calls made."""

    def __str__(self) -> str:
        return f"The {self.kind}{', placed as a reply or in a thread,' if self.is_placed else ''}"


@frozen
class _Doubt:
    """A trial's second send, which began at the position `since`."""

    trial: _Trial
    id: int
    since: int
    others: list[str] = Factory(list)
    """The ids of what the same bot has posted after it, from another store."""


class VariedDoubtChecks:
    """A send in doubt must end up looking like the twin that went before it."""

    @pytest.mark.parametrize("kind", Kind)
    async def test_no_kind_of_content_is_lost_repeated_or_changed(
        self, rig: Rig, ledger: Ledger, kind: Kind
    ) -> None:
        if sample(rig, kind) is None:
            pytest.skip(f"The channel sends no {kind}.")
        async for trial in _trials(rig, [kind]):
            faults = _FAULTS_IN_A_THREAD if trial.is_placed else _FAULTS_AT_THE_TOP
            for fault in filter(rig.supports, faults):
                since, usual = rig.position(), max(trial.requests)
                with striking(rig, fault, times=usual) as requests:
                    await rig.outcome(id := await rig.enqueue(trial.message))
                require_no_retry(max(requests), usual)
                ledger.record(await _judge(rig, trial, id, since))

    async def test_a_preview_in_doubt_is_not_retried(self, rig: Rig) -> None:
        faults = [fault for fault in _FAULTS_AFTER_POSTING if rig.supports(fault)]
        if not (faults and rig.has(Capability.PREVIEW)):
            pytest.skip("The channel has no previews to lose the answer to.")
        with striking(rig) as usual:
            await rig.flush()
        for fault in faults:
            with striking(rig, fault, times=usual[0]) as requests:
                stream = growing(rig, "The beginning", " and the end")
                sending = rig.host.send(rig.to, stream, timeout=rig.forever)
                await rig.clock.run(sending, within=rig.forever)
            require_no_retry(max(requests), usual[0])

    async def test_reconciling_finds_each_kind_in_a_busy_chat(
        self, rig: Rig, ledger: Ledger
    ) -> None:
        for doubt in await _leave_in_doubt(rig, posted=True):
            rig.conversation = doubt.trial.conversation
            ledger.record(await _judge(rig, doubt.trial, doubt.id, doubt.since, doubt.others))

    async def test_reconciling_takes_no_other_message_for_the_send(self, rig: Rig) -> None:
        doubts = await _leave_in_doubt(rig, posted=False)

        def verdicts() -> list[object]:
            return [ending.answer for ending in rig.spy.ended(Capability.RECONCILE_UNKNOWN_SEND)]

        await rig.clock.until(lambda: len(verdicts()) >= len(doubts), within=rig.forever)
        found = {id for verdict in verdicts() if isinstance(verdict, Sent) for id in verdict.ids}
        for doubt in doubts:
            wrong = found & {*doubt.others, *(message.id for message in doubt.trial.twin)}
            assert not wrong, f"{doubt.trial} was never posted, and another was taken for it."


async def _leave_in_doubt(rig: Rig, *, posted: bool) -> list[_Doubt]:
    """Restart after an outage, with one send of each trial to reconcile."""
    rig.require_any(Capability.RECONCILE_UNKNOWN_SEND)
    spy, doubts = rig.spy, []
    spy.distrusts_repeats = spy.defers_reconciling = True
    spy.reconciles_longer_by = 2 * _OUTAGE
    await rig.restart()
    async for trial in _trials(rig, list(Kind)):
        since, earlier_calls = rig.position(), len(trial.requests) - 1
        id = await lose_answer(rig, trial.message, posted=posted, skip=earlier_calls)
        doubts.append(_Doubt(trial, id, since))
    await rig.crash()
    await _post_from_elsewhere(rig, doubts, posted=posted)
    rig.clock.jump(_OUTAGE)
    spy.defers_reconciling = False
    await rig.restart()
    return doubts


async def _trials(rig: Rig, kinds: Sequence[Kind]) -> AsyncIterator[_Trial]:
    """Each becomes the rig's conversation in turn."""
    await rig.serve_links()
    for kind in kinds:
        if plain := sample(rig, kind):
            for is_placed in (False, True):
                await rig.new_conversation()
                message = await placed(rig, plain) if is_placed else plain
                with striking(rig) as requests:
                    twin = await rig.deliver(message)
                yield _Trial(kind, is_placed, rig.conversation, message, twin, requests)


async def _post_from_elsewhere(rig: Rig, doubts: Sequence[_Doubt], *, posted: bool) -> None:
    """Follow each send with messages that resemble it, and one with two pages of others too."""
    async with rig.host_elsewhere() as host:
        for doubt in doubts:
            rig.conversation, message = doubt.trial.conversation, doubt.trial.message
            alike = sample(rig, doubt.trial.kind, variant=1)
            assert alike
            posts = [evolve(alike, thread=message.thread, reply_to=message.reply_to)]
            # Of a send in several calls only the last is in doubt, and these may repeat it exactly.
            if not posted and len(doubt.trial.requests) == 1:
                posts += _nearly(message)
            if message.thread and not posted:
                posts.append(evolve(message, thread=None, reply_to=None, quote=None))
            if posted and doubt is doubts[0]:
                posts += [Message(f"crowd {n}") for n in range(rig.simulator.page_size)]
            # One at a time, since a real server may take longer for a page than one wait allows.
            for post in posts:
                result = await rig.finish(host.send(rig.to, post, timeout=rig.forever))
                doubt.others.extend(result.receipt.platform_message_ids)
    if posted and rig.account.channel.receives:
        for number in range(rig.simulator.page_size):
            await rig.simulator.say(doubts[0].trial.conversation, f"crowd {number}")


def _nearly(message: Message) -> list[Message]:
    """The same words, with fewer of the files or with other options."""
    files, poll = message.attachments, message.poll
    if len(files) > 1:
        return [evolve(message, attachments=fewer) for fewer in (files[:1], files[1:], ())]
    return [evolve(message, poll=evolve(poll, options=("Yes", "No")))] if poll else []


async def _judge(
    rig: Rig, trial: _Trial, id: int, since: int, others: Collection[str] = ()
) -> Guarantee:
    """Compare what the chat has gained `since` with the twin, and with the store's account."""
    result = await rig.outcome(id)
    await rig.flush()
    shown = [message for message in rig.shown(since) if message.id not in others]
    is_held = result.status is Status.UNKNOWN_AFTER_SEND
    assert is_held or result.status is Status.SENT, f"{trial} must arrive or be held. {result}"
    named = result.receipt.platform_message_ids
    assert set(named) <= {message.id for message in shown}, (
        f"{trial} counts as sent, but its receipt names {named}, which is not it."
    )

    copies = [part.platform_message_ids for part in result.receipt.parts if part.marked]
    for ids in copies:
        assert any(_is_marked(m) for m in shown if m.id in ids), f"{trial} lost its duplicate mark."
    unmarked = len(shown) - sum(map(len, copies))
    assert unmarked <= len(trial.twin), f"{trial} shows more than once, with no mark."
    if is_held:
        await rig.expect(lambda: id in rig.undelivered, "A held send was never reported.")
        return Guarantee.HELD
    if copies:
        shown = list({message.id: message for message in shown if message.id in named}.values())
    native = trial.message.native
    assert _Look.of(shown, native) == _Look.of(trial.twin, native), (
        f"{trial} arrived changed after being in doubt."
    )
    return Guarantee.MARKED if copies else Guarantee.EXACTLY_ONCE


def _is_marked(message: ChatMessage) -> bool:
    return DUPLICATE_MARK in as_read(message.poll.question if message.poll else message.text)


def _unmarked(text: str) -> str:
    return as_read(text).replace(DUPLICATE_MARK, "").strip()
