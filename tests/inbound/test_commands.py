"""Slash commands, replies that only one person sees, and toasts."""

import pytest

from msglife_core import Message, Suppress
from msglife_core.sdk import FailureKind, PlatformError, hookimpl
from msglife_core.sdk.simulator import Fault
from msglife_core.testing import FakeChannel, FakeChat, Witness, crash

MENU = {"stop": "Stop the answer"}


async def test_the_menu_is_registered_after_a_passing_failure(start_host, clock, echo):
    failures = [PlatformError(FailureKind.TRANSIENT, "busy")]

    class Flaky(FakeChannel):
        @hookimpl
        def register_commands(self, commands):
            if failures:
                raise failures.pop()
            super().register_commands(commands)

    chat = FakeChat(clock, channel=Flaky)
    async with start_host(chat, handler=echo, serve={"commands": {"/stop": MENU["stop"]}}):
        await clock.until(lambda: chat.menu == MENU, within=10)
    async with start_host(chat, handler=echo) as host:
        await chat.idle(host)
    assert chat.menu == MENU


async def test_a_refused_menu_is_reported_and_stops_nothing(start_host, clock, echo, caplog):
    class Refuses(FakeChannel):
        @hookimpl
        def register_commands(self):
            raise PlatformError(FailureKind.PERMISSION, "no such scope")

    chat = FakeChat(clock, channel=Refuses)
    async with start_host(chat, handler=echo, serve={"commands": MENU}) as host:
        await chat.use_command("room", "stop", "now")
        await chat.idle(host)
    assert chat.texts() == ["re: /stop now"]
    assert "cannot register its commands: no such scope" in caplog.text


@pytest.mark.parametrize(
    ("commands", "complaint"),
    [
        (["stop"], "a dict"),
        ({"Stop it": "Stop"}, "not 'Stop it'"),
        ({"stop": ""}, "Describe /stop"),
        ({"stop": "x" * 101}, "Describe /stop"),
    ],
)
async def test_a_bad_menu_is_refused_at_once(start_host, chat, echo, commands, complaint):
    async with start_host(chat) as host:
        with pytest.raises(ValueError, match=complaint):
            await host.serve(echo, commands=commands)


async def test_a_command_stops_its_senders_turns_in_threads(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(60 * (turn.text != "/stop"))
        return f"{turn.sender.id}: {turn.text}"

    async with start_host(chat, handler=handler, serve={"interrupt": "/stop"}):
        await chat.say("room", "essay", thread="one")
        await chat.say("room", "essay", thread="two", sender="bo")
        await clock.advance(1)
        await chat.use_command("room", "stop")
        await clock.advance(120)
    assert chat.texts() == ["person: /stop", "bo: essay"]


async def test_a_command_answers_no_question_and_joins_no_burst(start_host, chat, clock):
    async def handler(turn):
        return await turn.ask("Name?", free_text=True) if turn.text == "ask" else turn.text

    async with start_host(chat, handler=handler, serve={"debounce": 1}):
        await chat.say("room", "ask")
        await chat.use_command("room", "first", private=True)
        await clock.until(chat.texts, within=5)
        await chat.use_command("room", "second", private=True)
        await chat.say("room", "Ada")
        await clock.until(lambda: len(chat.texts()) == 4, within=5)
    assert chat.texts()[1:] == ["Ada", "/first", "/second"]


async def test_all_that_a_private_turn_says_is_private(start_host, clock):
    async def handler(turn):
        await turn.status("Looking")
        await clock.sleep(5)
        await turn.send(Message("word " * 30, attachments=[b"file"]))
        await turn.send(await turn.ask("Sure?", ["Yes"]))
        raise RuntimeError("a bug")

    chat = FakeChat(clock, text_limit=100)
    async with start_host(chat, handler=handler, serve={"attempts": 1}) as host:
        await chat.use_command("room", "salary", private=True)
        await clock.until(lambda: "Sure?" in chat.texts(), within=10)
        await chat.click(chat.messages()[-1], "Yes")
        await chat.idle(host)
    assert [text[:5] for text in chat.texts()] == ["word ", "word ", "", "Sure?", "Yes", "Sorry"]
    assert {message.only_for for message in chat.chats.history("room")} == {"person"}
    assert not chat.typed_in


async def test_a_private_reply_stays_private_through_a_crash_and_a_copy(start_host, clock, echo):
    chat = FakeChat(clock, on_unknown="resend")
    chat.faults.inject(Fault.POST_THEN_STALL)
    async with start_host(chat, handler=echo) as host:
        await chat.use_command("room", "salary", private=True)
        await clock.until(chat.texts, within=1)
        await crash(host)
    async with start_host(chat, handler=echo):
        await clock.until(lambda: len(chat.texts()) == 2, within=600)
    assert [message.only_for for message in chat.messages()] == ["person"] * 2


async def test_a_private_reply_takes_no_fallback(start_host, clock):
    async def confide(turn):
        chat.faults.inject(Fault.NOT_FOUND)
        await turn.send("secret", fallback=f"{turn.account}:lobby")

    chat = FakeChat(clock)
    async with start_host(chat, handler=confide, serve={"attempts": 1}) as host:
        await chat.use_command("room", "salary", private=True)
        await chat.idle(host)
        [dead] = [event async for event in host.operator.inbox.list(status="dead")]
    assert not chat.texts("lobby")
    assert "takes no `fallback`" in dead.reason


@pytest.mark.parametrize("fallbacks", [(), ["private_reply"]])
async def test_a_channel_that_cannot_reply_privately_says_nothing(
    start_host, clock, echo, fallbacks
):
    chat = FakeChat(clock, without=["private_reply"], fallbacks=fallbacks)
    async with start_host(chat, handler=echo, serve={"attempts": 1}) as host:
        await chat.use_command("room", "salary", private=True)
        await chat.idle(host)
        [dead] = [event async for event in host.operator.inbox.list(status="dead")]
    assert not chat.texts()
    assert "one person" in dead.reason


async def test_a_private_exchange_stays_out_of_history(start_host, chat):
    async def handler(turn):
        return "secret" if turn.is_private else str([turn.quoted, *await turn.history()])

    async with start_host(chat, handler=handler) as host:
        await chat.say("room", "my password", is_private=True)
        await chat.idle(host)
        await chat.say("room", "what was said?", sender="bo", reply_to=chat.messages()[0].id)
        await chat.idle(host)
    assert chat.texts() == ["secret", "['']"]


async def test_a_token_in_a_route_is_never_shown(start_host, clock, echo, caplog):
    class Tells(FakeChannel):
        @hookimpl
        def send(self, call, context):
            context.conceal(call.part.route, is_brief=True)
            raise RuntimeError(f"POST /{call.part.route} failed for {call}")

    caplog.set_level("DEBUG", "msglife")
    chat, witness = FakeChat(clock, channel=Tells), Witness()
    async with start_host(chat, [witness], handler=echo):
        await chat.say("room", "/go", route="interaction-token")
        await clock.until(lambda: witness.undelivered, within=600)
    assert "POST /*** failed" in repr(witness.undelivered)
    shown = caplog.text + repr(witness.undelivered) + repr(echo.turns[0].events)
    assert "interaction-token" not in shown


@pytest.fixture
def spinner(clock):
    """A chat that notes each answer to a click, and how long it took."""

    class Spinner(FakeChannel):
        @hookimpl
        def toast(self, event, text):
            self.chat.answers.append((text, round(clock.monotonic() - self.chat.clicked_at)))

    chat = FakeChat(clock, channel=Spinner)
    chat.answers = []
    return chat


@pytest.mark.parametrize(
    ("label", "sender", "answers"),
    [
        ("toast", "person", [("Saved", 1)]),
        ("quick", "person", [("", 1)]),
        ("slow", "person", [("", 3)]),
        ("toast", "stranger", [("", 0)]),
    ],
)
async def test_each_click_is_answered_once(start_host, spinner, clock, label, sender, answers):
    async def handler(turn):
        await clock.sleep(30 if turn.text == "slow" else 1)
        if turn.text == "toast":
            assert await turn.toast("Saved")

    async with start_host(spinner, handler=handler, allow_from=["person"]) as host:
        await host.send("bot:room", Message("Which?", buttons=[label]))
        spinner.clicked_at = clock.monotonic()
        await spinner.click(spinner.messages()[0], label, sender=sender)
        await clock.advance(60)
    assert spinner.answers == answers


@pytest.mark.parametrize("why", ["no toasts", "no click", "suppressed", "offline"])
async def test_a_toast_that_cannot_be_shown_is_not_posted(start_host, clock, why):
    class Censor:
        @hookimpl
        def message_sending(self, message):
            if message.text == "suppressed":
                raise Suppress

    async def handler(turn):
        chat.online = why != "offline"
        shown = await turn.toast(why)
        chat.online = True
        return str(shown)

    chat = FakeChat(clock, without=["toast"] * (why == "no toasts"))
    async with start_host(chat, [Censor()], handler=handler) as host:
        await host.send("bot:room", Message("Which?", buttons=["A"]))
        await (chat.say("room", "A") if why == "no click" else chat.click(chat.messages()[0], "A"))
        await chat.idle(host)
    assert (chat.texts(), chat.toasts) == (["Which?", "False"], [])
