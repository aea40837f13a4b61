"""The details of reactions, membership, commands and other updates, and their redelivery."""

import pytest
from attrs import evolve

from ...sdk import Capability, Event, EventKind, Media, Sender
from ...sdk.simulator import Speaker
from ._abilities import needs, trying
from ._faithful import CLOCK_ERROR
from ._interactions import KINDS, turn_of
from ._person import Person, stay_silent
from ._rig import Rig

_ACTIONS = {
    "reaction": (Capability.REACTION_EVENTS, EventKind.REACTION),
    "membership": (Capability.MEMBERSHIP_EVENTS, EventKind.MEMBERSHIP),
    "other": (Capability.OTHER_EVENTS, EventKind.OTHER),
    "command": (Capability.SLASH_COMMANDS, EventKind.MESSAGE),
}


class HappeningChecks:
    """Each is skipped unless the channel declares its capability."""

    @pytest.mark.parametrize("action", _ACTIONS)
    async def test_an_action_in_a_group_is_true_and_keeps_its_id(
        self, rig: Rig, person: Person, action: str
    ) -> None:
        capability, kind = _ACTIONS[action]
        rig.require_any(capability)
        simulator, group = rig.simulator, await _meet_beside_a_group(rig, person)
        (shown,) = await rig.deliver("react to this")
        await person.heard()
        match action:
            case "reaction":
                acting = simulator.leave_reaction(shown, "👍")
            case "membership":
                acting = simulator.change_membership(group)
            case "other":
                acting = simulator.do_something_else(group)
            case _:
                acting = simulator.use_command(group, "order", "tea")

        def is_it(event: Event) -> bool:
            return event.kind is kind and (action != "command" or event.text == "/order tea")

        event = await person.twice(acting, is_it, f"The {action}", journalled=True)
        _require_in_a_group(rig, event)

    @needs("other people joining and leaving", "change_other_member")
    async def test_a_change_of_members_names_the_member(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.MEMBERSHIP_EVENTS)
        simulator, group = rig.simulator, await _meet_beside_a_group(rig, person)
        by, member = [
            person.tell(await simulator.say_in_group(group, "hi", speaker=speaker)).sender
            for speaker in (Speaker.PERSON, Speaker.SOMEBODY_ELSE)
        ]
        await person.heard()
        joining = simulator.change_other_member(group)
        joined = await person.twice(
            joining, lambda e: e.kind is EventKind.MEMBERSHIP, "A member", journalled=True
        )
        (left,) = (await turn_of(person, "change_other_member", group, remove=True)).events
        for event in (joined, left):
            assert (event.kind, event.conversation) == (EventKind.MEMBERSHIP, group)
            assert (event.sender.id, event.member and event.member.id) == (by, member), (
                "`sender` must be who made the change, and `member` who joined or left."
            )
            assert event.is_removal == (event is left), f"`is_removal` is {event.is_removal}."
            _require_in_a_group(rig, event)

    @needs("an update that names nobody", "report_anonymously")
    async def test_an_anonymous_update_has_no_verified_sender(
        self, rig: Rig, person: Person
    ) -> None:
        rig.require_any(Capability.OTHER_EVENTS)
        group = await _meet_beside_a_group(rig, person)
        reporting = rig.simulator.report_anonymously(group)
        event = await person.twice(
            reporting, lambda e: e.kind is EventKind.OTHER, "The update", journalled=True
        )
        assert not event.sender.is_verified, "A sender that nobody named must not be verified."
        assert event.text, "`text` must be the platform's name for the update."
        _require_in_a_group(rig, event)

    @needs("rarer updates", "cause_rare_events")
    async def test_each_rare_event_is_true(self, rig: Rig, person: Person) -> None:
        group = await _meet_beside_a_group(rig, person)
        await person.heard()
        person.turns.clear()
        meant: list[Event] = []
        for event, request in await rig.simulator.cause_rare_events(group):
            person.post(f"rare event {len(meant)}", request)
            meant.append(_essence(event))
        await person.heard()
        events = [event for turn in person.turns for event in turn.events]
        heard = list(map(_essence, events))
        wrong = [event for event in meant + heard if meant.count(event) != heard.count(event)]
        assert not wrong, f"These are among only the meant, or only the heard: {wrong}"
        for event in events:
            _require_raw_and_time(rig, event)


def _essence(event: Event) -> Event:
    """What the simulator's account of an event is compared in."""

    def who(person: Sender) -> Sender:
        return Sender(person.id, is_verified=person.is_verified)

    return evolve(
        event,
        id="",
        sender=who(event.sender),
        member=event.member and who(event.member),
        media=tuple(Media(None, media.name) for media in event.media),
        sent_at=None,
        route=None,
        raw=None,
    )


async def _meet_beside_a_group(rig: Rig, person: Person) -> str:
    """The group comes first, since a new one may be an update itself."""
    with trying("groups", "`new_group`"):
        group = await rig.simulator.new_group()
    await person.meet(stay_silent, serve={"events": KINDS, "commands": {"order": "Order"}})
    rig.conversation = group
    return group


def _require_in_a_group(rig: Rig, event: Event) -> None:
    assert event.conversation == rig.conversation, "The conversation is wrong."
    assert event.is_group, f"A {event.kind} in a group came without `is_group`."
    assert event.sent_at or "action_time" not in rig.simulator.always_given, "It has no `sent_at`."
    _require_raw_and_time(rig, event)


def _require_raw_and_time(rig: Rig, event: Event) -> None:
    # A deletion's payload may repeat the words, so a channel is free to leave it out.
    needs_raw = "raw" in rig.simulator.always_given and event.kind is not EventKind.DELETED
    assert event.raw or not needs_raw, f"The `raw` of a {event.kind} is empty."
    if event.sent_at is not None:
        now = pytest.approx(rig.clock.now(), abs=CLOCK_ERROR, rel=0)
        assert event.sent_at == now, "`sent_at` is wrong."
