"""Acknowledging a turn's events, whose batches wait in the memory of the account's owner."""

from contextlib import suppress

from .._model.errors import StoreError
from .._model.options import AckPolicy
from .._model.receipt import Result
from .._model.requests import Ack, LeaveAck, Nack
from .._outbound.relay import Relay
from .._outbound.submit import Submitter
from .._runtime.tasks import Tasks
from .acks import AckBook
from .run import Run

_LONGEST_WAIT_FOR_THE_OWNER = 30
_LONGEST_WAIT_FOR_A_REPLY = 15 * 60


class TurnAcks:
    """Acknowledges by the account's policy. Under `after_receive_record` it does nothing."""

    def __init__(self, book: AckBook, relay: Relay, submitter: Submitter, tasks: Tasks) -> None:
        self._book = book
        self._policy = book.policy
        self._relay = relay
        self._submitter = submitter
        self._tasks = tasks

    async def ack(self, run: Run) -> None:
        run.is_acked = True
        if self._may_be_awaited(run):
            await self._relay.ask(Ack(tuple(run.identities)), _LONGEST_WAIT_FOR_THE_OWNER)

    async def nack(self, run: Run, error: BaseException) -> bool:
        """Return whether any of the run's events was still to be acknowledged."""
        if self._book.awaits(run.identities):
            return await self._book.nack(run.identities, error)
        nack = Nack(tuple(run.identities), self._submitter.account.channel.guard.tidy(error))
        return self._may_be_awaited(run) and bool(
            await self._relay.ask(nack, _LONGEST_WAIT_FOR_THE_OWNER)
        )

    async def note_dispatch(self, run: Run) -> None:
        if self._policy is AckPolicy.AFTER_AGENT_DISPATCH:
            await self.ack(run)

    async def note_end(self, run: Run, reply: Result | None, *, has_returned: bool) -> None:
        if not self._may_be_awaited(run):
            return
        if self._policy is AckPolicy.AFTER_DURABLE_SEND:
            self._tasks.start(self._ack_once_settled(run, reply))
        elif self._policy is AckPolicy.MANUAL and has_returned and not run.is_acked:
            await self._relay.tell(LeaveAck(tuple(run.identities)))
        else:
            # Also after an earlier ack, since the platform may have repeated an event since then.
            await self.ack(run)

    def _may_be_awaited(self, run: Run) -> bool:
        if self._policy is AckPolicy.AFTER_RECEIVE_RECORD:
            return False
        return self._relay.perform.value is None or self._book.awaits(run.identities)

    async def _ack_once_settled(self, run: Run, reply: Result | None) -> None:
        if reply and reply.id:
            with suppress(StoreError):
                await self._submitter.result(reply.id, _LONGEST_WAIT_FOR_A_REPLY)
        await self.ack(run)
