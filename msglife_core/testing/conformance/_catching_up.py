"""Catching up after an outage, while people go on talking, and storing how far that has come."""

from contextlib import suppress

import anyio
import pytest
from attrs import evolve

from ... import Button, Message
from ...sdk import Capability, Event, EventKind
from ._abilities import needs
from ._continuity import A_WHILE
from ._faithful import require_faithful
from ._person import Person, stay_silent
from ._rig import Rig

_IN_TRANSIT = 0.1
# The journal knows a repeat for 30 days.
_UNTIL_THE_JOURNAL_FORGETS = 31 * 24 * 3600
_A_MOMENT = 10
_THROTTLED_FOR = 300


class CatchingUpChecks:
    """The checks of a backlog, and of the live events that overtake it."""

    @pytest.mark.parametrize("crashes", [False, True], ids=["to the end", "cut by a crash"])
    async def test_a_long_outage_loses_nothing(
        self, rig: Rig, person: Person, crashes: bool
    ) -> None:
        await person.meet(stay_silent)
        busy, question = rig.conversation, None
        draft, _ = await person.next_turn(person.say("a draft"), "A message")
        # A platform may deliver a click only once, so a crash could lose it.
        if rig.has(Capability.BUTTONS) and not crashes:
            (question,) = await rig.deliver(Message("Well?", buttons=[Button("Yes", "clicked")]))
        await rig.new_conversation()
        with suppress(NotImplementedError):
            rig.conversation = await rig.simulator.new_direct()
        await person.next_turn(person.say("before"), "A message")
        await rig.crash()

        await person.say("quietly")
        rig.conversation = busy
        backlog = [f"missed {number}" for number in range(rig.simulator.page_size + 5)]
        said = [await person.say(text) for text in backlog]
        with suppress(NotImplementedError):
            person.post("unreadable", await rig.simulator.send_unreadable(busy))
        await _stay_down(rig, A_WHILE)

        async def speak_while_it_catches_up(events: list[Event]) -> None:
            if any(event.text in backlog for event in events):
                rig.spy.before_accept = None
                with suppress(NotImplementedError):
                    person.post("the edit", await rig.simulator.correct(draft, "corrected"))
                    others.append("corrected")
                if question:
                    await person.click(question, "Yes")
                    others.append("clicked")
                said.extend([await person.say(text) for text in live])
                # Real time, for a socket to bring them while the backlog is still unfinished.
                with rig.clock.activity.working():
                    await anyio.sleep(_IN_TRANSIT)
                with suppress(NotImplementedError):  # So that the rest of the backlog comes later.
                    rig.simulator.throttle_reads(_A_MOMENT)
                # Only now, since the crash would also cut the person short.
                rig.spy.before_accept = cut_after_the_next if crashes else None

        async def cut_after_the_next(_: object) -> None:
            rig.spy.before_accept, rig.spy.after_accept = None, hang

        async def hang() -> None:
            is_cut.set()
            await rig.hang_until_the_crash()

        others, live = ["a draft", "before", "quietly"], ["meanwhile", "and another thing"]
        is_cut = anyio.Event()
        backlog += live
        rig.spy.before_accept = speak_while_it_catches_up
        await person.restart_bot()
        if crashes:
            await rig.expect(is_cut.is_set, "It made up only a part.", within=60)
            rig.spy.after_accept = None
            await rig.crash()
            await person.restart_bot()
        await rig.expect(lambda: person.turns[2:], "It made nothing up.", within=60)
        await rig.expect(
            lambda: len(person.turns) >= len(backlog + others), "It made up only a part.", within=60
        )
        heard = await person.heard()
        assert sorted(text for text in heard if text not in backlog) == sorted(others)
        assert [text for text in heard if text in backlog] == backlog, "The order has changed."
        turns = {turn.text: turn for turn in person.turns}
        for text, message in zip(backlog, said, strict=True):
            # A real server's clock has not jumped with ours, so the times cannot be compared.
            at = turns[text].events[0].sent_at or message.at
            require_faithful(rig, turns[text], evolve(message, at=at), text)
        if edit := turns.get("corrected"):
            assert (edit.events[0].kind, edit.message_id) == (EventKind.EDIT, draft.id), (
                "An edit that came while it caught up is no longer an edit of its message."
            )
        await _require_stored_progress(rig, person)

    @needs("throttled reads", "throttle_reads")
    async def test_a_history_that_is_slow_to_read_loses_nothing(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet(stay_silent)
        await person.next_turn(person.say("before"), "A message")
        await rig.crash()
        await person.say("missed")
        await _stay_down(rig, A_WHILE)
        rig.simulator.throttle_reads(_THROTTLED_FOR)
        await person.restart_bot()
        await rig.clock.advance(_THROTTLED_FOR / 10)
        await person.say("meanwhile")
        await rig.expect(lambda: person.turns[2:], "It made up only a part.", within=A_WHILE)
        assert sorted(await person.heard()) == ["before", "meanwhile", "missed"]
        await _require_stored_progress(rig, person)


async def _stay_down(rig: Rig, seconds: float) -> None:
    """The platform must see the connection end before the time passes, or its session lives on."""
    await rig.clock.settle()
    rig.clock.jump(seconds)


async def _require_stored_progress(rig: Rig, person: Person) -> None:
    """The journal hides what a channel reads twice, but only for as long as it remembers."""
    # A cursor that is a time cannot tell the last message from those of the same second.
    rig.clock.jump(_A_MOMENT)
    await person.heard()
    await rig.crash()
    answered = {event.id for turn in person.turns for event in turn.events}
    rig.spy.offered.clear()
    await _stay_down(rig, _UNTIL_THE_JOURNAL_FORGETS)
    await person.restart_bot()
    await person.heard()
    again = [
        event.text for event in rig.spy.offered if event.id in answered and not event.unreadable
    ]
    assert not again, (
        f"After a month it offered {again!r:.200} again, which the journal forgets by then. "
        "Store how far it has read with the events, in `accept(state=...)`."
    )
