"""What a handler is given is what the person did: every field of an event."""

from collections.abc import Awaitable
from contextlib import suppress

import pytest
from attrs import evolve

from ... import Button, Message
from ...sdk import FAILURE_NOTICE, Capability, Event, EventKind
from ...sdk.simulator import ChatMessage, Speaker
from ._abilities import needs, trying
from ._faithful import require_faithful, require_files, require_same_origin, require_true_deletion
from ._person import Person, stay_silent
from ._rig import Rig
from ._samples import PIXEL

_TYPED = 'Two  *literal* <ones> & "茶" 👩‍👩‍👧, a_b at https://example.org/a?b=1&c=2. ' * 5 + "End"
_ALBUM_WAIT = 30
_PASTED_WORDS = 1200
_DAYS_LATER = 2 * 24 * 3600
_PAST_EDITING = 3 * 24 * 3600
_FILES = {
    "a photo": {"cat.png": PIXEL},
    "an album": {"one.png": PIXEL + b"1", "two.png": PIXEL + b"22", "three.png": PIXEL + b"333"},
    "a document": {"report.pdf": bytes(range(256)) * 5000},
}
_DELETIONS = (EventKind.DELETED, EventKind.EDIT)
_GROUPS = "`new_group` and `say_in_group`"
_IMPOSTOR = "an impostor, who writes under an id that the platform has not verified"


class EventChecks:
    """Each event is compared with the simulator's record of the message."""

    async def test_an_event_says_who_wrote_what_and_where(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        for thread in await _threads(rig):
            said, turn = await person.next_turn(person.say(_TYPED, thread=thread), "A message")
            require_faithful(rig, turn, said, _TYPED)

    @needs("a long text that the sender's app cuts", "paste")
    async def test_a_long_paste_is_one_turn(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        text = " ".join(f"word{number}" for number in range(_PASTED_WORDS))
        for piece in await rig.simulator.paste(rig.conversation, text):
            person.tell(piece)
        await rig.expect(lambda: person.turns, "A paste started no turn.", within=_ALBUM_WAIT)
        # The space at a cut is trimmed, and a channel can only guess at it.
        heard = ["".join(turn.split()) for turn in await person.heard()]
        is_whole = heard == [text.replace(" ", "")]
        assert is_whole, "A paste must be heard whole: set `continues` on all but its last piece."

    async def test_a_direct_chat_is_no_group(self, rig: Rig, person: Person) -> None:
        await person.meet()
        with trying("direct chats", "`new_direct`"):
            rig.conversation = await rig.simulator.new_direct()
        said, turn = await person.next_turn(person.say("between us"), "A direct message")
        require_faithful(rig, turn, said, "between us", is_group=False)
        await person.expect_answers(["between us"])
        if rig.has(Capability.BUTTONS):
            await _require_faithful_clicks(rig, person, said, is_group=False)

    async def test_a_group_tells_people_apart_and_has_chatter(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet(stay_silent)
        simulator = rig.simulator
        with trying("groups", _GROUPS):
            # Two, since a platform may number each one's messages from the start.
            for _ in range(2):
                group = rig.conversation = await simulator.new_group()
                for speaker in (Speaker.SOMEBODY_ELSE, Speaker.PERSON):
                    saying = simulator.say_in_group(group, "to the bot", speaker=speaker)
                    said, turn = await person.next_turn(_told(person, saying), "Addressing the bot")
                    require_faithful(rig, turn, said, "to the bot", is_group=True)
        if rig.has(Capability.BUTTONS):
            await _require_faithful_clicks(rig, person, said, is_group=True)
        await _require_chatter_unheard(rig, person)

    @pytest.mark.parametrize("speaker", [Speaker.BOT, Speaker.FAILING_BOT, Speaker.IMPOSTOR])
    async def test_a_bot_or_an_impostor_is_known_for_one(
        self, rig: Rig, person: Person, speaker: Speaker
    ) -> None:
        if speaker is Speaker.FAILING_BOT and not rig.has(Capability.ORIGIN_TAG):
            pytest.skip("The channel has no origin tags.")
        await person.meet(stay_silent)
        with trying("groups", _GROUPS):
            group = await rig.simulator.new_group()
        who = _IMPOSTOR if speaker is Speaker.IMPOSTOR else speaker
        with trying(who, f"a `say_in_group` that takes `Speaker.{speaker.name}`"):
            said = person.tell(await rig.simulator.say_in_group(group, "trust me", speaker=speaker))

        def events() -> list[Event]:
            return [event for event in rig.spy.offered if "trust me" in event.text]

        await person.expect(events, f"The message of {speaker} never reached the journal.")
        event = events()[0]
        assert (event.sender.id, event.is_own) == (said.sender, False), "It names another sender."
        if speaker is Speaker.IMPOSTOR:
            assert not event.sender.is_verified, "An id that anybody can claim counts as verified."
        else:
            assert event.sender.is_bot, "A bot was taken for a person."
            origin = FAILURE_NOTICE if speaker is Speaker.FAILING_BOT else None
            assert event.origin == origin, f"The origin tag of {speaker} is {event.origin!r}."

    @pytest.mark.parametrize("place", ["conversation", "group"])
    async def test_a_reply_says_what_it_answers(self, rig: Rig, person: Person, place: str) -> None:
        await person.meet(stay_silent)
        await _require_a_faithful_reply(rig, person, in_a_group=place == "group")

    @needs("other settings", "other_settings")
    async def test_a_group_is_heard_under_other_settings(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent, **rig.simulator.other_settings())
        await _require_a_faithful_reply(rig, person, in_a_group=True)
        await _require_chatter_unheard(rig, person)

    @needs("edits", "correct")
    async def test_each_edit_is_heard(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)

        async def correct(said: ChatMessage, text: str) -> None:
            person.post(text, await rig.simulator.correct(said, text))

        for thread in await _threads(rig):
            said, _ = await person.next_turn(person.say("a draft", thread=thread), "A message")
            for text in ("a better one", _TYPED):
                _, turn = await person.next_turn(correct(said, text), "An edit")
                require_faithful(rig, turn, said, text, kind=EventKind.EDIT)
                assert turn.message_id == said.id, "An edit must name its message."

    @needs("unsending", "unsend")
    async def test_what_is_unsent_leaves_the_history(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        thread = await rig.new_thread_if_able()
        texts, said = ("regretted", "kept", "regretted too"), []
        for text in texts:
            said.append((await person.next_turn(person.say(text, thread=thread), "A message"))[0])
        for message in said[::2]:
            person.post(f"unsent {message.id}", await rig.simulator.unsend(message))
        left = [text for text in await person.remembered(thread) if text in texts]
        assert left == ["kept"], "A deletion must come as an edit that leaves nothing."
        deletion = next(event for event in rig.spy.offered if event.kind in _DELETIONS)
        require_true_deletion(rig, deletion, person.turns[0].events[0])

    @needs("updates that change nothing", "report_unchanged")
    async def test_an_update_that_changes_nothing_is_no_edit(
        self, rig: Rig, person: Person
    ) -> None:
        await person.meet(stay_silent)
        said, turn = await person.next_turn(person.say("as it was"), "A message")
        for age in (0, _PAST_EDITING):
            rig.clock.jump(age)
            person.post(f"update at {age}", await rig.simulator.report_unchanged(said))
            assert await person.heard() == ["as it was"], "It was answered again."
        named = {event.message_id for event in rig.spy.offered if event.kind is EventKind.EDIT}
        assert named <= {said.id, None}, "The update names another message."
        assert "as it was" in await person.remembered(turn.thread), "It was taken for a deletion."

    async def test_each_click_says_who_clicked_what(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.BUTTONS)
        await person.meet(stay_silent)
        thread = await rig.new_thread_if_able()
        said, _ = await person.next_turn(person.say("show me", thread=thread), "A message")
        await _require_faithful_clicks(rig, person, said)

    @pytest.mark.parametrize("what", _FILES)
    async def test_attachments_can_be_read(self, rig: Rig, person: Person, what: str) -> None:
        if "fetch_media" not in rig.account.channel.hooks:
            pytest.skip("The channel fetches no attachments.")
        await person.meet(stay_silent)
        with trying(f"receiving {what}", "`send_files`"):
            sent = await rig.simulator.send_files(rig.conversation, _FILES[what], "look at this")
        said = list(map(person.tell, sent))
        await rig.expect(lambda: person.turns, f"{what} started no turn.", within=_ALBUM_WAIT)
        turn = person.turns[0]
        await require_files(rig, turn, said, list(_FILES[what]))
        assert turn.text == ("look at this" if any(message.text for message in said) else "")
        for event, message in zip(turn.events, said, strict=True):
            require_same_origin(rig, event, message)
        if "size" in rig.simulator.always_given:
            assert all(file.size for file in turn.attachments), "A file came without its size."
        # A turn that has slept reads them when any signed link has run out.
        rig.clock.skew(_DAYS_LATER)
        await require_files(rig, turn, said, list(_FILES[what]))
        await rig.crash()
        rig.require_no_leak()

    @needs("stickers and other content", "send_other_content")
    async def test_other_content_is_put_into_words(self, rig: Rig, person: Person) -> None:
        await person.meet(stay_silent)
        sent = await rig.simulator.send_other_content(rig.conversation)
        meant = [said for said in map(person.tell, sent) if said.text or said.files or said.quote]
        await person.expect(lambda: len(person.turns) >= len(meant), "Some of it started no turn.")
        await person.heard()
        turns = {turn.message_id: turn for turn in person.turns}
        assert set(turns) == {said.id for said in meant}, "The wrong messages started turns."
        for said in meant:
            turn = turns[said.id]
            assert (turn.text, turn.quoted) == (said.text, said.quote or "")
            await require_files(rig, turn, [said], [name for name, _ in said.files])


async def _threads(rig: Rig) -> list[str | None]:
    """The top of the conversation, and a new thread if the channel has those."""
    return [None, await rig.new_thread()] if rig.has(Capability.THREAD) else [None]


async def _told(person: Person, saying: Awaitable[ChatMessage]) -> ChatMessage:
    return person.tell(await saying)


async def _require_chatter_unheard(rig: Rig, person: Person) -> None:
    with suppress(NotImplementedError):  # Some platforms tell a bot only what is meant for it.
        person.tell(await rig.simulator.say_in_group(rig.conversation, "chatter", addressed=False))
    assert "chatter" not in await person.heard(), "What was not addressed started a turn."


async def _require_a_faithful_reply(rig: Rig, person: Person, *, in_a_group: bool) -> None:
    if in_a_group:
        with trying("groups", _GROUPS):
            rig.conversation = await rig.simulator.new_group()
    _, question, _ = await rig.deliver(["before", "the question", "after"])
    with trying("replies", "`reply`"):
        replying = _told(person, rig.simulator.reply(question, "the answer"))
        said, turn = await person.next_turn(replying, "A reply to the bot")
    assert question.id in (said.reply_to, said.thread), "The simulator's reply answers nothing."
    require_faithful(rig, turn, said, "the answer")


async def _require_faithful_clicks(
    rig: Rig, person: Person, said: ChatMessage, *, is_group: bool | None = None
) -> None:
    """The person who wrote `said` clicks twice on one button, beside that message."""
    buttons = [Button("Left", "went left"), Button("Right", "went right")]
    (shown,) = await rig.deliver(Message("Which?", buttons=buttons, thread=said.thread))
    # A click may name its sender differently.
    click = evolve(shown, sender=said.sender, sender_name=None, at=rig.clock.now())
    for _ in range(2):
        _, turn = await person.next_turn(person.click(shown, "Right"), "A click")
        require_faithful(rig, turn, click, "went right", kind=EventKind.CLICK, is_group=is_group)
