"""A platform's own drafts, its stop button, and an agent's status."""

import pytest

from msglife_core.sdk import EventKind, Operation, hookimpl
from msglife_core.sdk.simulator import Fault
from msglife_core.testing import FakeChannel, FakeChat, crash


@pytest.fixture
def chat(clock):
    return FakeChat(clock, drafts=True)


@pytest.fixture
def essay(clock):
    async def essay(turn):
        for delta in (turn.text, " two", " three"):
            yield delta
            await clock.sleep(10)

    return essay


async def test_a_passing_failure_is_waited_out_without_a_message(start_host, chat, clock, essay):
    chat.faults.inject(Fault.HANG_UP, operation=Operation.DRAFT)
    chat.faults.inject(Fault.RATE_LIMIT, operation=Operation.DRAFT, seconds=5)
    async with start_host(chat, handler=essay):
        await chat.say("room", "one")
        await clock.advance(4)
        assert chat.draft_in() is None
        await clock.until(lambda: chat.draft_in() == "one", within=4)
        await clock.until(chat.texts, within=60)
    assert [(m.text, m.earlier_texts) for m in chat.messages()] == [("one two three", [])]


async def test_a_rerun_takes_over_the_message_that_replaced_a_draft(start_host, chat, clock, essay):
    chat.faults.inject(Fault.PERMISSION, operation=Operation.DRAFT, skip=1)
    async with start_host(chat, handler=essay) as host:
        await chat.say("room", "one")
        await clock.until(lambda: chat.texts() == ["one two"], within=15)
        await clock.settle()
        await crash(host)
    async with start_host(chat, handler=essay):
        await clock.advance(60)
    assert chat.texts() == ["one two three"]


async def test_a_slow_draft_does_not_land_under_its_final(start_host, clock):
    class Slow(FakeChannel):
        @hookimpl
        async def draft(self, draft):
            chat._after(1, lambda: chat.show_draft(draft))
            await clock.sleep(1.1)
            return True

    async def handler(turn):
        yield "one"
        await clock.sleep(0.5)

    chat = FakeChat(clock, drafts=True, channel=Slow)
    async with start_host(chat, handler=handler):
        await chat.say("room", "go")
        await clock.advance(5)
    assert (chat.texts(), chat.draft_in()) == (["one"], None)


async def test_nothing_shows_work_while_a_question_waits(start_host, chat, clock):
    async def handler(turn):
        await turn.status("Looking")
        await clock.sleep(1)
        await turn.ask("Sure?", ["Yes"])
        await clock.sleep(5)
        return "Done"

    async with start_host(chat, handler=handler):
        await chat.say("room", "go")
        await clock.until(lambda: chat.draft_in() and chat.working_in, within=0.9)
        await clock.advance(45)
        assert not (chat.draft_in())
        assert not (chat.working_in)
        await chat.say("room", "Yes")
        await clock.until(lambda: chat.working_in, within=2)
        await clock.until(lambda: "Done" in chat.texts() and not chat.working_in, within=10)


@pytest.mark.parametrize("press", ["in time", "by a stranger", "late"])
async def test_a_stop_button_stops_only_its_own_turn(start_host, chat, clock, essay, press):
    async with start_host(chat, handler=essay, allow_from=["person"]):
        await chat.say("room", "first")
        await chat.say("room", "second")
        await clock.advance(35 if press == "late" else 5)
        sender = "stranger" if press == "by a stranger" else "person"
        await chat.say("room", "1", kind=EventKind.STOP, sender=sender)
        await clock.advance(90)
    assert chat.texts() == ["first two three"] * (press != "in time") + ["second two three"]


async def test_a_status_is_removed_after_an_outage(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(1)
        await chat.go_offline()

    async with start_host(chat, handler=handler):
        await chat.say("room", "go")
        await clock.advance(1.5)
        assert chat.working_in
        await chat.come_online()
        await clock.until(lambda: not chat.working_in, within=30)
