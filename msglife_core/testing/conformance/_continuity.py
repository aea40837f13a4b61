"""Each message is heard once: not before a first start, and through redelivery and downtime."""

from contextlib import suppress

import pytest
from attrs import evolve

from ... import Message
from ...sdk import Capability, Event, EventKind
from ._abilities import needs, trying
from ._person import Person, stay_silent
from ._rig import Rig

A_WHILE = 900
"""Longer than an allowance for clock error, and than a platform keeps a session for."""


class ContinuityChecks:
    """The checks of event ids and cursors."""

    async def test_equal_texts_are_different_messages(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        for _ in range(2):
            await person.say("yes")
        assert await person.heard() == ["yes"] * 2, "`Event.id` must be unique to the message."
        await rig.new_conversation()
        await person.next_turn(person.say("yes"), "The same text in another conversation")

    async def test_a_redelivery_starts_no_turn(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        said, _ = await person.next_turn(person.say("once"), "A message")
        for _ in range(2):
            with suppress(NotImplementedError):
                rig.simulator.redeliver(said)
            person.tell(said)
            assert await person.heard() == ["once"], "`Event.id` must be the same every time."
            await person.restart_bot()

    async def test_an_event_is_the_same_when_it_comes_again(self, rig: Rig, person: Person) -> None:
        if rig.profile.is_local:
            pytest.skip("Local input comes only once.")
        await person.meet(stay_silent)
        rig.store.fail_writes(containing="unjournalled")
        thread = await rig.new_thread_if_able()
        await person.say("unjournalled", thread=thread)
        await person.expect(lambda: rig.store.failed_writes, "The event never reached the journal.")
        await rig.crash()
        rig.clock.jump(A_WHILE)
        await person.restart_bot()
        await rig.expect(lambda: person.turns, "What the journal refused was lost.", within=60)
        first, *later = (_essence(e) for e in rig.spy.offered if "unjournalled" in e.text)
        assert later[-1] == first, "A redelivery differs from the first delivery."

    @pytest.mark.parametrize("action", ["edit", "click", "deletion"])
    async def test_an_action_has_the_same_id_when_it_comes_again(
        self, rig: Rig, person: Person, action: str
    ) -> None:
        if action == "click" and not rig.has(Capability.BUTTONS):
            pytest.skip("The channel has no buttons.")
        await person.meet(stay_silent)
        said, _ = await person.next_turn(person.say("a draft"), "A message")
        if action == "click":
            (question,) = await rig.deliver(Message("Well?", buttons=["Yes"]))
            acting, ability = rig.simulator.click(question, "Yes"), ("clicks", "`click`")
        elif action == "edit":
            acting, ability = rig.simulator.correct(said, "corrected"), ("edits", "`correct`")
        else:
            acting, ability = rig.simulator.unsend(said), ("unsending", "`unsend`")
        with trying(*ability):
            await person.twice(acting, lambda e: e.kind is not EventKind.MESSAGE, f"The {action}")

    @needs("an unreadable payload", "send_unreadable")
    async def test_an_unreadable_payload_holds_nothing_up(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        await person.say("before")
        person.post("unreadable", await rig.simulator.send_unreadable(rig.conversation))
        await person.say("after")
        assert await person.heard() == ["before", "after"], "Read payloads with `read_events`."

    async def test_a_first_start_skips_history(self, rig: Rig, person: Person) -> None:
        if "receive" not in rig.account.channel.hooks or rig.profile.is_local:
            pytest.skip("The channel has no history.")
        try:  # It has no date to judge by.
            await rig.simulator.send_unreadable(rig.conversation)
        except NotImplementedError:
            await rig.simulator.say(rig.conversation, "long ago")
        for number in range(rig.simulator.page_size):
            await rig.simulator.say(rig.conversation, f"long ago {number}")
        rig.clock.jump(A_WHILE)
        await person.meet(stay_silent)
        await person.restart_bot()
        assert await person.heard() == [], "It must skip what is older than `inbox.serving_since`."

    async def test_what_is_said_during_downtime_is_answered_in_order(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet()
        await rig.crash()
        for text in ("one", "two", "three"):
            await person.say(text)
        await person.restart_bot()
        await person.expect_answers(["one", "two", "three"])

    @needs("a lost connection", "go_offline", "come_online")
    async def test_a_lost_connection_loses_nothing(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        await person.next_turn(person.say("before"), "A message")
        await rig.simulator.go_offline()
        await person.say("during")
        await rig.clock.settle()
        await rig.simulator.come_online()
        await rig.expect(lambda: person.turns[1:], "It made nothing up.", within=A_WHILE)
        assert await person.heard() == ["before", "during"]

    @needs("a connection that the platform ends", "interruptions")
    async def test_no_interruption_loses_or_repeats_anything(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet(stay_silent)
        places = {rig.conversation}
        said: list[str] = []
        with suppress(NotImplementedError):
            places.add(await rig.simulator.new_direct())

        async def speak(when: str) -> None:
            for rig.conversation in sorted(places):
                said.append(f"{when} {len(said)}")
                await person.say(said[-1])
            await rig.expect(
                lambda: len(person.turns) >= len(said), f"It went deaf {when}.", within=A_WHILE
            )

        await speak("at first")
        for way in rig.simulator.interruptions():
            await speak(f"after {way}")
        await person.restart_bot()
        await speak("after a restart")
        assert sorted(await person.heard()) == sorted(said)


def _essence(event: Event) -> Event:
    """Without what a platform may give otherwise in history, or for each delivery."""
    sender = evolve(event.sender, name="")
    return evolve(event, sender=sender, quoted="", sent_at=None, route=None, raw=None)
