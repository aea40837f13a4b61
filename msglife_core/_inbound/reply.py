"""Calling the handler, and storing its final reply in the commit that completes the turn."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from inspect import isasyncgen, isawaitable
from itertools import count
from typing import Never

import anyio
from attrs import evolve

from .._live.options import Policy
from .._live.sending import Rendered
from .._model.errors import EmptyMessage, InvalidMessage, StoreError
from .._model.log import log
from .._model.message import Content, Markdown
from .._model.options import AckPolicy, Durability
from .._model.part import FAILURE_NOTICE
from .._model.receipt import Result
from .._rules.backoff import backoff
from .._store import journal
from .._store.database import Transaction
from .._store.journal import EventState
from .isolation import run_in_context
from .run import Run
from .turn import Turn

NO_REPLY = Rendered((), ())
_LONGEST_WAIT_TO_ACK = 15 * 60


async def compose(run: Run) -> Rendered:
    """Run the handler to the end of its stream."""
    service, cleaning_up = run.station.service, anyio.CancelScope()

    def allow_for_clean_up() -> None:
        # anyio would cancel each `await` of a `finally` too, which asyncio code does not expect.
        if run.scope.cancel_called and not cleaning_up.shield:
            cleaning_up.shield = True
            cleaning_up.deadline = anyio.current_time() + service.grace

    try:
        with cleaning_up:
            # The task goes on to other people's turns, which must not see what this one sets.
            return await run_in_context(service.context.copy(), _compose(run), allow_for_clean_up)
    finally:
        run.is_over = True
    # Its clean-up has been cut short. This raises the cancellation that began it.
    await anyio.sleep_forever()
    raise AssertionError


async def _compose(run: Run) -> Rendered:
    outcome = run.station.service.handler(Turn(run))
    if isasyncgen(outcome):
        async with aclosing(outcome):
            return await _render(run, await _as_stream(outcome))
    if not isawaitable(outcome):
        raise TypeError("A handler must be an `async def` function.")
    return await _render(run, await outcome)


async def compose_failure_notice(run: Run) -> Rendered:
    envelope = evolve(run.envelope, origin=FAILURE_NOTICE, prefix="")
    try:
        sending = run.sending(_policy(run), envelope=envelope)
        return await sending.render(run.station.service.failure_notice)
    except EmptyMessage:
        return NO_REPLY
    except Exception:
        log.exception("A failure notice could not be sent.")
        return NO_REPLY


async def finish(run: Run, reply: Rendered, state: EventState, detail: str | None = None) -> None:
    """Complete the turn, however long the store is away, since a rerun would cost its answer."""
    station = run.station

    def complete(tx: Transaction) -> bool:
        if run.interrupted_by:
            journal.put_first(tx, run.interrupted_by.id)
        return journal.complete(tx, run.ids, state, station.clock.now(), detail)

    result = None
    for failures in count(1):
        try:
            if reply.parts:
                sending = run.sending(_policy(run), with_preview=True)
                result = await sending.submit(reply, alongside=complete)
            else:
                await station.store.write(complete)
                await run.preview.remove()
            break
        except StoreError as error:
            if failures == 1:
                log.error("%s A turn's reply waits for it.", error)
            await station.clock.sleep(backoff(failures, station.clock.jitter(), longest=5))

    is_manual = station.outlet.account.ack_policy is AckPolicy.MANUAL
    if station.acks.awaits(run.identities, AckPolicy.AFTER_DURABLE_SEND):
        station.dispatcher.owner.tasks.start_soon(_ack_once_settled, run, result)
    elif is_manual and state is EventState.DONE and not run.interrupted_by:
        station.acks.forget(run.identities)
    else:
        await station.acks.ack(run.identities)


def _policy(run: Run) -> Policy:
    return Policy(Durability.REQUIRED, run.station.outlet.account.on_unknown)


async def _render(run: Run, content: Content | Result | None) -> Rendered:
    # A result comes from `return await turn.send(...)`, which has said all there is.
    if content is None or isinstance(content, Result):
        return NO_REPLY
    try:
        return await run.sending(_policy(run), with_preview=True).render(content)
    except EmptyMessage:
        log.warning("The handler's reply in %s is empty, so none is sent.", run.address)
        return NO_REPLY


async def _as_stream(handler: AsyncGenerator[object, Never]) -> Content | None:
    """A generator's first delta with any text says whether its stream is Markdown."""
    async for first in handler:
        if _delta(first):
            break
    else:
        return None

    async def deltas() -> AsyncIterator[str | None]:
        yield _delta(first)
        async for item in handler:
            delta = _delta(item)
            if delta and isinstance(item, Markdown) != isinstance(first, Markdown):
                raise InvalidMessage("A handler must yield only str, or only Markdown.")
            yield delta

    return Markdown(deltas()) if isinstance(first, Markdown) else deltas()


def _delta(item: object) -> str | None:
    delta = item.source if isinstance(item, Markdown) else item
    if not isinstance(delta, str | None):
        raise InvalidMessage("A handler yields pieces of text; post a message with turn.send.")
    return delta


async def _ack_once_settled(run: Run, result: Result | None) -> None:
    if result and result.id:
        with suppress(StoreError):
            await run.station.outlet.result(result.id, _LONGEST_WAIT_TO_ACK)
    await run.station.acks.ack(run.identities)
