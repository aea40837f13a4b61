"""Finding out what became of a send whose answer was lost."""

from attrs import evolve, frozen

from msglife_core.sdk import (
    Call,
    Context,
    NotSent,
    OwnMessage,
    Sent,
    Unresolved,
    Verdict,
    match_history,
)

from .client import Imsg
from .database import Database
from .plan import Plan, fingerprint_of
from .settings import Settings

_EXITS_REMEMBERED = 32


@frozen
class Reconciler:
    """Looks for a send by its GUID, or else by its content."""

    _imsg: Imsg
    _database: Database
    _settings: Settings
    _context: Context

    async def reconcile(self, call: Call) -> Verdict:
        plan = Plan.of(call)
        # Asked first: absence proves nothing if the child was still there when it was seen.
        doubt = await self._why_it_may_still_land(call, plan)
        is_same_database = await self._database.holds(plan.after)
        if plan.attempt_id:
            verdict = await self._by_guid(plan.attempt_id) or NotSent("no message has its GUID")
        else:
            verdict = await self._by_content(call, plan)
        if not is_same_database:
            doubt = "the Messages database has been replaced, or messages were deleted from it"
        return Unresolved(doubt) if doubt and isinstance(verdict, NotSent) else verdict

    async def _by_guid(self, guid: str) -> Verdict | None:
        status = await self._database.status(guid)
        if status is None:
            return None
        if status.state == "pending":
            return Unresolved("Messages has it, and has not sent it yet")
        if status.state == "failed":
            return NotSent(f"Messages marked it as not delivered (error {status.error})")
        return Sent(status.guid)

    async def _by_content(self, call: Call, plan: Plan) -> Verdict:
        fingerprint = fingerprint_of(call)
        rows = await self._database.own_rows(call.conversation, plan.after)
        found = [OwnMessage(row.guid, row.fingerprint == fingerprint) for row in rows]
        verdict = await match_history(call, self._context, found)
        if not isinstance(verdict, Sent):
            return verdict
        checked = await self._by_guid(verdict.ids[0]) or Unresolved("its row has just gone")
        return evolve(checked, by_content=True) if isinstance(checked, Sent) else checked

    async def _why_it_may_still_land(self, call: Call, plan: Plan) -> str | None:
        if call.last_failure and not call.last_failure.may_resend:
            return f"imsg's answer leaves it open: {call.last_failure.detail}"
        if call.part.is_copy:
            return "it was sent more than once, and only the first imsg process is known"
        current = self._imsg.current
        if current and current.name == plan.child:
            # It answered, or it would have been retired. Core waits out `lands_within`.
            return None
        if plan.pid is None:
            return "nothing shows whether the imsg process that had it has exited"
        if await self._imsg.mac.is_running(plan.pid):
            return f"the imsg process that had it, pid {plan.pid}, is still running"
        if self._context.clock.now() < self._exit_noticed(plan.child) + self._settings.lands_within:
            return "imsg has exited, and Messages may still act on its request"
        return None

    def _exit_noticed(self, child: str) -> float:
        """Stored, so that a bot that keeps restarting does not start the wait afresh."""
        exits: dict[str, float] = dict(self._context.state.get("exits", ()))
        if child not in exits:
            exits[child] = self._context.clock.now()
            self._context.state["exits"] = list(exits.items())[-_EXITS_REMEMBERED:]
        return exits[child]
