"""Calling the handler for a claimed turn, and storing how that run ended."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from attrs import define

from .._model.errors import RetryLater
from .._model.event import DropReason, EventKind, Media
from .._model.log import log
from .._model.profile import Capability
from .._model.requests import ShowToast
from .._outbound.compose import Composer, Rendered
from .._outbound.relay import Relay
from .._outbound.submit import Submitter
from .._plugins.announcer import Announcer
from .._plugins.guard import original_error
from .._rules.backoff import wait_after_failed_run
from .._runtime.clock import Clock
from .._runtime.tasks import Tasks, failure_of
from .._store import claims, turns
from .._store.claims import Move
from .._store.holding import HolderStore
from .._store.threads import ThreadChange
from .._store.turns import TurnState
from . import history
from .arrivals import followable_thread
from .ask import Asker
from .options import ServeOptions
from .questions import QuestionBoard
from .received_file import ReceivedFile
from .reply import NO_REPLY, Replies
from .run import Ending, Run
from .steps import Steps
from .thread_state import ThreadState
from .turn import Turn
from .turn_acks import TurnAcks

T = TypeVar("T")

LONGEST_RETRY_LATER = 24 * 60 * 60


@define
class Outcome:
    """What a handler that returned has left to be stored."""

    reply: Rendered = NO_REPLY
    thread_state: str | None = None


class TurnRunner:
    """The two halves of a run, each a task: the handler's, and one that records its end."""

    def __init__(
        self,
        options: ServeOptions,
        clock: Clock,
        store: HolderStore,
        submitter: Submitter,
        composer: Composer,
        board: QuestionBoard,
        relay: Relay,
        acks: TurnAcks,
        open_file: Callable[[str, Media], ReceivedFile],
        announcer: Announcer,
        tasks: Tasks,
    ) -> None:
        self._options = options
        self._account = submitter.account
        self._clock = clock
        self._store = store
        self._submitter = submitter
        self._composer = composer
        self._board = board
        self._relay = relay
        self._acks = acks
        self._open_file = open_file
        self._announcer = announcer
        self._tasks = tasks

    def replies_for(self, run: Run) -> Replies:
        return Replies(
            run, self._submitter, self._composer, self._board.route, self._options.prefix
        )

    def needs_handler(self, run: Run) -> bool:
        return not (run.claim.refusal or run.ending or self._has_no_attempt_left(run, 0))

    async def call_handler(self, run: Run, replies: Replies) -> Outcome:
        await self._acks.note_dispatch(run)
        if run.events[0].kind is EventKind.CLICK:
            run.on_over.append(partial(self._answer_click, run))
        steps, state = Steps(run, self._store, self._clock), ThreadState(run.claim.thread_state)
        turn = Turn(
            run,
            replies,
            steps,
            Asker(run, replies, steps, self._board, self._store, self._clock, self._open_file),
            state,
            self._acks,
            self._store,
            self._clock,
            self._open_file,
            self._relay,
            is_whole_chat=self._options.scope == "conversation",
        )

        async def answer() -> Outcome:
            if turn.reply_to and not turn.quoted:
                look_up = partial(history.words_of, run.claim.thread, turn.reply_to)
                turn.quoted = await self._store.write_until_committed(look_up)
            try:
                reply = await replies.render_outcome(self._options.handler(turn))
            except Exception:
                await steps.let_finish()
                raise
            # Stop the preview here, or a draft of the whole reply could start before the executor
            # sees that this task is done.
            replies.stop_preview()
            if run.nack_error and not reply.parts:
                raise run.nack_error
            return Outcome(reply, state.change())

        outcome: Outcome = await self._account.channel.guard.run(self._clock, math.inf, answer)
        return outcome

    async def record_end(
        self, run: Run, replies: Replies, handler: asyncio.Task[Outcome] | None
    ) -> float | None:
        """Return when the turn is due again, if it is."""
        claim, now = run.claim, self._clock.now()
        failure = failure_of(handler) if handler else None
        cause = original_error(failure) if failure else None
        if handler and not failure:
            try:
                await self._finish(run, replies, handler.result(), TurnState.DONE)
            except Exception as unstorable:
                cause = unstorable
            else:
                return None
        if claim.refusal:
            await self._drop(run)
        elif run.ending is Ending.INTERRUPTED:
            await self._finish(run, replies, Outcome(), TurnState.DONE)
        elif run.ending is Ending.SUSPENDED:
            wait = Move(claim, TurnState.SUSPENDED, now, run.wakes_at, awaits=run.awaits)
            return await self._put_off(run, replies, wait)
        elif (
            isinstance(cause, RetryLater)
            and now + cause.seconds - claim.opened_at < LONGEST_RETRY_LATER
        ):
            wait = Move(claim, TurnState.WAITING, now, now + cause.seconds, str(cause))
            return await self._put_off(run, replies, wait)
        else:
            why = self._report_failure(run, cause) if cause else claim.detail
            if not self._has_no_attempt_left(run, 1):
                due_at = now + wait_after_failed_run(claim.failures + 1, self._clock.jitter())
                wait = Move(claim, TurnState.WAITING, now, due_at, why, is_failure=True)
                return await self._put_off(run, replies, wait)
            notice = Outcome(await replies.render_notice(self._options.failure_notice))
            await self._finish(run, replies, notice, TurnState.DEAD, why)
            log.warning(
                "Event %s in %s is a dead letter: %s.",
                claim.id,
                run.address,
                (why or "").rstrip("."),
            )
        return None

    def _answer_click(self, run: Run) -> None:
        if Capability.TOAST in self._account.channel.capabilities:
            self._tasks.start(self._relay.tell(ShowToast(run.events[0])))

    def _has_no_attempt_left(self, run: Run, more_failures: int) -> bool:
        return run.claim.failures + run.claim.strikes + more_failures >= self._options.attempts

    def _report_failure(self, run: Run, cause: BaseException) -> str:
        if run.ending is Ending.TIMED_OUT:
            log.error("The handler timed out on event %s in %s.", run.claim.id, run.address)
            return f"the handler took more than {run.timeout:g} seconds"
        log.error(
            "The handler failed on event %s in %s.", run.claim.id, run.address, exc_info=cause
        )
        return self._account.channel.guard.explain(cause).detail

    async def _put_off(self, run: Run, replies: Replies, wait: Move) -> float:
        wait.thread_changes = self._thread_changes(run, None, has_spoken=replies.has_spoken)
        await self._store_end(run, wait, self._store.move)
        return wait.due_at

    async def _finish(
        self,
        run: Run,
        replies: Replies,
        outcome: Outcome,
        state: TurnState,
        detail: str | None = None,
    ) -> None:
        """Store the reply in the commit that ends the turn, however long the store is away."""
        if run.has_asked or run.claim.run > 1:
            await self._board.close_all_of(run.claim.id)
        is_interrupted, reply = run.ending is Ending.INTERRUPTED, outcome.reply
        has_spoken = replies.has_spoken or bool(reply.parts)
        if is_interrupted:
            detail = turns.INTERRUPTED
        elif not (has_spoken or detail):
            detail = turns.SILENT
        end = Move(
            run.claim,
            state,
            self._clock.now(),
            detail=detail,
            is_failure=state is TurnState.DEAD,
            thread_changes=self._thread_changes(run, outcome.thread_state, has_spoken=has_spoken),
        )
        result = None
        if reply.parts:
            if replies.preview_if_made:
                await replies.preview_if_made.finish()
            await self._submitter.let_calls_finish(run.claim.thread.conversation)
            result = await self._store_end(run, end, partial(replies.submit_final, reply))
        else:
            # In this order, since a turn that has ended has no rerun to remove its preview.
            if replies.preview_if_made:
                await replies.preview_if_made.abort()
            await self._store_end(run, end, self._store.move)

        has_returned = state is TurnState.DONE and not is_interrupted
        await self._acks.note_end(run, result, has_returned=has_returned)

    def _store_end(
        self, run: Run, move: Move, write: Callable[[Move], Awaitable[T]]
    ) -> Awaitable[T]:
        """Retry `write` until it is stored."""
        return self._store.until_committed(self._try_to_store, run, move, write)

    def _try_to_store(self, run: Run, move: Move, write: Callable[[Move], T]) -> T:
        run.pass_slot_on()
        # The present time tells whether the thread's next turn is due.
        move.now = self._clock.now()
        return write(move)

    def _thread_changes(
        self, run: Run, state: str | None, *, has_spoken: bool
    ) -> list[ThreadChange]:
        # Even a turn that leaves the state unchanged renews it, so that retention spares it.
        changes = [ThreadChange(run.claim.thread, state)] if state or run.claim.thread_state else []
        if has_spoken and (followed := followable_thread(self._account, run.events[-1])):
            changes.append(ThreadChange(followed, answered_at=self._clock.now()))
        return changes

    async def _drop(self, run: Run) -> None:
        def drop() -> Awaitable[None]:
            run.pass_slot_on()
            work = partial(claims.drop, claim=run.claim, now=self._clock.now())
            return self._store.change_turn(work, run.claim.thread)

        await self._store.until_committed(drop)
        await self._acks.ack(run)
        name, reason = self._account.name, DropReason(run.claim.refusal or "")
        for event in run.events:
            self._announcer.announce("inbound_dropped", account=name, event=event, reason=reason)
