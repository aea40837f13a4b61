"""A platform waits only a moment for a slash command to be acknowledged."""

import anyio

from ... import Turn
from ...sdk import Capability
from ._abilities import not_tried
from ._person import Person
from ._rig import Rig


class CommandTimingChecks:
    """Skipped unless the channel declares `slash_commands`."""

    async def test_a_command_is_acknowledged_while_its_handler_runs(
        self, rig: Rig, person: Person
    ) -> None:
        rig.require_any(Capability.SLASH_COMMANDS)
        simulator, may_end = rig.simulator, anyio.Event()

        async def ponder(turn: Turn) -> None:
            with rig.clock.activity.waiting():
                await may_end.wait()

        await person.meet(ponder)
        try:
            request = await simulator.use_command(rig.conversation, "order")
            if not (request or simulator.unanswered_commands):
                not_tried("acknowledging commands", "If they need it, count `unanswered_commands`.")
            person.post("command", request)
            await person.expect(lambda: person.turns, "The command started no turn.")
            await person.expect(
                lambda: not (simulator.unanswered_commands or person.awaits_a_response),
                "The command is journalled, and not acknowledged.",
            )
        finally:
            may_end.set()
