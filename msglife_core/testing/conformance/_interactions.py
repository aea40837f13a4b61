"""What people do besides writing, and what the bot does for one of them alone."""

from collections.abc import Awaitable, Callable
from typing import Any

import pytest

from ... import Button, Message, Turn
from ...sdk import Capability, EventKind, Sender, WebhookRequest
from ...sdk.simulator import ChatMessage, Fault, Speaker
from ._abilities import trying
from ._person import Person, stay_silent
from ._rig import Rig, as_read
from ._samples import picture

KINDS = ["reaction", "deleted", "membership", "other"]
_MENU = {"order": "Order <a> meal & more", "stop": "Stop the answer"}
_ARGUMENTS = 'two  *teas* <b> & "茶"'
_A_FEW_MINUTES = 300
_SECRET = "for your eyes only"


class InteractionChecks:
    """Each is skipped unless the channel declares its capability."""

    async def test_reactions_and_deletions_name_their_message(
        self, rig: Rig, person: Person
    ) -> None:
        rig.require_any(Capability.REACTION_EVENTS, Capability.DELETED_EVENTS)
        await person.meet(stay_silent, serve={"events": KINDS})
        said, _ = await person.next_turn(person.say("hello"), "A message")
        if rig.has(Capability.REACTION_EVENTS):
            _, shown, _ = await rig.deliver(["before", "react to this", "after"])
            # The same again, which an id made of the person, the message and the emoji would hide.
            steps = [("👍", False), ("👍", True), ("👍", False), ("🔥", False)]
            if "several_reactions" in rig.simulator.lacks:
                steps.insert(-1, ("👍", True))
            for emoji, remove in steps:
                turn = await turn_of(person, "leave_reaction", shown, emoji, remove=remove)
                _require_act(turn, EventKind.REACTION, said, shown.conversation)
                assert (turn.text, turn.message_id) == (emoji, shown.id), "The reaction is wrong."
                assert turn.is_removal == remove, f"`is_removal` is {turn.is_removal}."
        if rig.has(Capability.DELETED_EVENTS):
            turn = await turn_of(person, "unsend", said)
            _require_act(turn, EventKind.DELETED, said, said.conversation)
            assert turn.message_id == said.id, "A deletion must name its message."
            assert "hello" not in repr(turn.events), "A deletion must not repeat the words."

    async def test_the_bots_own_acts_start_no_turn(self, rig: Rig, person: Person) -> None:
        rig.require_any(Capability.REACTION_EVENTS, Capability.DELETED_EVENTS)
        # Or its own acts would be dropped as a bot's.
        await person.meet(stay_silent, serve={"events": ["reaction", "deleted"]}, allow_bots=True)
        (shown,) = await rig.deliver("mine")
        if rig.has(Capability.REACT):
            await rig.finish(rig.host.react(rig.to, shown.id, "👍"))
        if rig.has(Capability.DELETE):
            await rig.finish(rig.host.delete(rig.to, shown.id))
        await person.heard()
        await person.linger()
        kinds = [str(turn.kind) for turn in person.turns]
        assert not kinds, f"The bot's own act started a turn: {kinds}. Set `is_own`."

    async def test_membership_and_other_updates(
        self, rig: Rig, person: Person, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level("DEBUG", "msglife")
        rig.require_any(Capability.MEMBERSHIP_EVENTS, Capability.OTHER_EVENTS)
        # Before the bot listens, since a new group may be an update itself.
        has_members = rig.has(Capability.MEMBERSHIP_EVENTS) and person.is_heard
        group = await rig.simulator.new_group() if has_members else ""
        await person.meet(stay_silent, serve={"events": KINDS})
        said, _ = await person.next_turn(person.say("hello"), "A message")
        if rig.has(Capability.OTHER_EVENTS):
            for _ in range(2):
                turn = await turn_of(person, "do_something_else", rig.conversation)
                _require_act(turn, EventKind.OTHER, said, rig.conversation)
                assert turn.text, "`text` must be the platform's name for the update."
                assert turn.raw, "`raw` is all that a handler has of such an update."
        if has_members:
            by = None if "inviters" in rig.simulator.lacks else said
            for remove in (False, True, False):
                turn = await turn_of(person, "change_membership", group, remove=remove)
                _require_act(turn, EventKind.MEMBERSHIP, by, group)
                assert turn.member is None, "`member` must be None for the bot itself."
                assert not turn.text, "A change of members has no `text`."
                assert turn.is_removal == remove, f"`is_removal` is {turn.is_removal}."
        await _require_no_token(rig, person, caplog)

    async def test_a_slash_command_is_a_message(
        self, rig: Rig, person: Person, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level("DEBUG", "msglife")
        rig.require_any(Capability.SLASH_COMMANDS, Capability.REGISTER_COMMANDS)

        async def obey(turn: Turn) -> str | None:
            return "ordered" if turn.text == "/order" else None

        await person.meet(obey, serve={"commands": _MENU})
        if rig.has(Capability.REGISTER_COMMANDS):
            await rig.expect(lambda: rig.simulator.menu == _MENU, "The menu is wrong.")
        if rig.has(Capability.SLASH_COMMANDS):
            said, _ = await person.next_turn(person.say("hello"), "A message")
            for arguments in (_ARGUMENTS, _ARGUMENTS, ""):
                turn = await turn_of(person, "use_command", rig.conversation, "order", arguments)
                _require_act(turn, EventKind.MESSAGE, said, rig.conversation)
                assert turn.text == f"/order {arguments}".strip(), f"It came as {turn.text!r}."
            await rig.expect_texts(["ordered"])
            await rig.expect(
                lambda: not rig.simulator.working_in,
                "A command that got no answer still shows as at work.",
                within=_A_FEW_MINUTES,
            )
            await _require_no_token(rig, person, caplog)

    async def test_a_private_reply_is_never_public(
        self, rig: Rig, person: Person, caplog: pytest.LogCaptureFixture
    ) -> None:
        rig.require_any(Capability.PRIVATE_REPLY)
        caplog.set_level("DEBUG", "msglife")
        ended = []

        async def confide(turn: Turn) -> None:
            files = [picture(rig, 0)] if "file" in turn.text else []
            # By then any token that the command came with has run out.
            rig.clock.skew(3600 if "late" in turn.text else 0)
            try:
                await turn.send(Message(_SECRET, attachments=files), timeout=rig.forever)
            finally:
                ended.append(turn.text)

        await rig.serve_links()
        await person.meet(confide, serve={"attempts": 1, "timeout": rig.forever})
        rig.conversation = await rig.simulator.new_group()
        trials = ["plainly", *(["file"] if rig.has(Capability.MEDIA) else []), "refused", "late"]
        for trial in trials:
            if trial == "refused" and rig.supports(Fault.NOT_FOUND):
                rig.inject(Fault.NOT_FOUND)
            turn = await turn_of(
                person, "use_command", rig.conversation, "order", trial, private=True
            )
            assert turn.is_private, "What only its sender saw must have `is_private`."
            await rig.expect(lambda: ended, "The private reply never settled.", within=rig.forever)
            ended.clear()
            await rig.expect(rig.shown, "The private reply never showed.")
            seen_by = {message.only_for for message in rig.shown()}
            assert seen_by == {turn.sender.id}, f"Others can see a private reply ({trial})."
        await _require_no_token(rig, person, caplog)

    async def test_a_toast_is_for_the_one_who_clicked(
        self, rig: Rig, person: Person, caplog: pytest.LogCaptureFixture
    ) -> None:
        caplog.set_level("DEBUG", "msglife")
        rig.require_any(Capability.TOAST)
        rig.require_any(Capability.BUTTONS)
        words, answers = "Saved *1* <b> & 2", []

        async def cheer(turn: Turn) -> None:
            if turn.text == "loud":
                answers.append(await turn.toast(words))

        await person.meet(cheer)
        buttons = [Button("Quiet", "quiet"), Button("Loud", "loud")]
        (shown,) = await rig.deliver(Message("Which?", buttons=buttons))
        await person.next_turn(person.click(shown, "Quiet"), "A click")
        _, turn = await person.next_turn(person.click(shown, "Loud"), "A click")
        await person.expect(lambda: answers, "`toast` never returned.")
        await person.heard()
        assert answers == [True], "The platform refused the toast."
        toasts = [(id, as_read(text)) for id, text in rig.simulator.toasts]
        assert toasts == [(turn.sender.id, words)], f"The toasts that showed are {toasts}."
        assert [m for m in rig.shown() if not m.only_for] == [shown], "Others can see the toast."
        await _require_no_token(rig, person, caplog)

    async def test_a_mention_notifies_its_person_and_nobody_else(self, rig: Rig) -> None:
        rig.require_any(Capability.MENTION)
        simulator, spell = rig.simulator, rig.account.channel.mention
        with trying("mentions of named people", "`new_group` and `say_in_group`"):
            group = rig.conversation = await simulator.new_group()
            meant, other = [
                Sender((await simulator.say_in_group(group, "hi", speaker=speaker)).sender)
                for speaker in (Speaker.PERSON, Speaker.SOMEBODY_ELSE)
            ]
        bystanders = f"not {spell(other)} or {simulator.mention_example}".strip()
        for text in (bystanders, f"For {spell(meant)} and {bystanders}"):
            (shown,) = await rig.deliver(Message(text, mentions=[meant]))
            assert shown.mentioned == {meant.id}, f"It notified {shown.mentioned or 'nobody'}."


async def turn_of(person: Person, method: str, *arguments: object, **named: Any) -> Turn:
    """Have the simulator do something that must start a turn."""
    act: Callable[..., Awaitable[WebhookRequest | None]] = getattr(person.rig.simulator, method)

    async def do() -> None:
        try:
            person.post(method, await act(*arguments, **named))
        except NotImplementedError:
            raise AssertionError(f"It is declared, but the simulator has no `{method}`.") from None

    return (await person.next_turn(do(), f"The simulator's `{method}`"))[1]


def _require_act(turn: Turn, kind: EventKind, by: ChatMessage | None, conversation: str) -> None:
    (event,) = turn.events
    assert event.kind is kind, f"A {kind} came as a {event.kind}."
    if by:
        assert event.sender.id == by.sender, f"{by.sender!r} did it, not {event.sender.id!r}."
    else:
        assert not event.sender.is_verified, "A sender that nobody named must not be verified."
    assert event.conversation == conversation, "The conversation is wrong."


async def _require_no_token(rig: Rig, person: Person, caplog: pytest.LogCaptureFixture) -> None:
    await person.linger()
    results = [await rig.host.result(id) for id in rig.undelivered if id]
    await rig.crash()
    rig.require_no_leak(log=caplog.text, event=repr(rig.spy.offered), failure=repr(results))
