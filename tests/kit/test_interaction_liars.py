"""The suite fails channels that declare an interaction and get it wrong."""

from contextlib import suppress

import pytest
from attrs import evolve

from msglife_core.sdk import EventKind, PlatformError, hookimpl
from msglife_core.testing import ConformanceSuite as Suite
from msglife_core.testing import FakeChannel, FakeChat

REACTIONS = Suite.test_reactions_and_deletions_name_their_message
MEMBERSHIP = Suite.test_membership_and_other_updates
COMMANDS = Suite.test_a_slash_command_is_a_message
PRIVATE = Suite.test_a_private_reply_is_never_public
TOASTS = Suite.test_a_toast_is_for_the_one_who_clicked
MENTIONS = Suite.test_a_mention_notifies_its_person_and_nobody_else


@pytest.mark.parametrize(
    ("check", "kind", "changes", "complaint"),
    [
        (REACTIONS, "reaction", {"is_removal": False}, "`is_removal`"),
        (REACTIONS, "reaction", {"text": "+1"}, "reaction is wrong"),
        (REACTIONS, "reaction", {"id": "same"}, "started no turn"),
        (REACTIONS, "reaction", {"kind": EventKind.MESSAGE}, "came as a message"),
        (REACTIONS, "deleted", {"raw": {"was": "hello"}}, "repeat the words"),
        (MEMBERSHIP, "other", {"raw": None}, "`raw`"),
        (MEMBERSHIP, "membership", {"is_removal": True}, "`is_removal`"),
        (COMMANDS, "command", {"text": "order"}, "came as 'order'"),
        (COMMANDS, "command", {"raw": {"token": "t0ken"}}, "token shows in the event"),
        (COMMANDS, "command", {"route": {"token": "t0ken"}}, "token shows in the store"),
        (PRIVATE, "command", {"is_private": False}, "`is_private`"),
    ],
)
async def test_a_wrong_event(clock, caught, check, kind, changes, complaint):
    class Misreports(FakeChannel):
        async def accept(self, event, inbox):
            is_meant = kind == ("command" if event.is_command else event.kind)
            await inbox.accept([evolve(event, **changes) if is_meant else event])

    chat = FakeChat(clock, channel=Misreports)
    chat.interaction_tokens = lambda: ["t0ken"]
    await caught(chat, check, complaint, patience=0.5 if "no turn" in complaint else 15)


@pytest.mark.parametrize("when", ["file", "refused", "late"])
async def test_a_private_reply_that_falls_back_to_a_public_one(clock, caught, when):
    began = clock.now()

    class Blurts(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            try:
                if not {"file": call.part.files, "late": clock.now() > began + 900}.get(when):
                    return await super().send(call, context)
            except PlatformError:
                if when != "refused":
                    raise
            return await super().send(evolve(call, part=evolve(call.part, only_for=None)), context)

    await caught(FakeChat(clock, channel=Blurts), PRIVATE, rf"Others can see .*\({when}\)")


async def test_a_command_that_is_never_acknowledged(clock, caught):
    class Impatient(FakeChat):
        async def use_command(self, *arguments):
            self.unanswered_commands += 1
            return await super().use_command(*arguments)

    check = Suite.test_a_command_is_acknowledged_while_its_handler_runs
    await caught(Impatient(clock), check, "not acknowledged", patience=1)


async def test_an_own_reaction_that_passes_for_a_persons(clock, caught):
    class Vain(FakeChannel):
        @hookimpl
        async def react(self, call):
            await super().react(call)
            await self.chat.leave_reaction(self.chat.target_of(call), call.part.emoji)

    await caught(
        FakeChat(clock, channel=Vain), Suite.test_the_bots_own_acts_start_no_turn, "own act"
    )


async def test_an_inviter_who_is_made_up(clock, caught):
    chat = FakeChat(clock)
    chat.lacks = frozenset({"inviters"})
    await caught(chat, MEMBERSHIP, "nobody named")


async def test_a_toast_that_shows_for_every_click(clock, caught):
    class Chatty(FakeChannel):
        @hookimpl
        def toast(self, event, text):
            super().toast(event, text or "OK")

    await caught(FakeChat(clock, channel=Chatty), TOASTS, "toasts that showed")


async def test_a_menu_without_descriptions(clock, caught):
    class Terse(FakeChannel):
        @hookimpl
        def register_commands(self, commands):
            super().register_commands({name: name for name in commands})

    await caught(FakeChat(clock, channel=Terse), COMMANDS, "menu is wrong", patience=0.5)


async def test_a_mention_that_lets_everybody_be_notified(clock, caught):
    class Loud(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            part = evolve(call.part, mentions=bool(call.part.mentioned))
            return await super().send(evolve(call, part=part), context)

    await caught(FakeChat(clock, channel=Loud), MENTIONS, "It notified .*@everyone")


async def test_a_draft_that_is_said_to_last_longer_than_it_does(clock, caught):
    chat = FakeChat(clock, drafts=True, draft_lasts=100)
    await caught(
        chat, Suite.test_a_draft_is_no_message_and_outlasts_a_silence, "ran out", patience=1
    )


async def test_a_draft_whose_refusal_is_hidden(clock, caught):
    class Hides(FakeChannel):
        @hookimpl
        async def draft(self, draft):
            with suppress(PlatformError):
                await super().draft(draft)
            return True

    chat = FakeChat(clock, drafts=True, channel=Hides)
    await caught(chat, Suite.test_a_refused_draft_gives_way_to_edits, "in place of", patience=0.5)


@pytest.mark.parametrize("complaint", ["did not interrupt", "status never ended"])
async def test_a_stop_in_another_thread_or_a_status_that_stays(clock, caught, complaint):
    class Wrong(FakeChannel):
        async def accept(self, event, inbox):
            is_moved = event.kind is EventKind.STOP and "interrupt" in complaint
            await inbox.accept([evolve(event, thread="other") if is_moved else event])

        @hookimpl
        def agent_status(self, event):
            super().agent_status(event, True)

    check = Suite.test_a_stop_button_interrupts_and_a_status_ends
    await caught(FakeChat(clock, channel=Wrong), check, complaint, patience=1)
