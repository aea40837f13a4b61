"""Slash commands, and what only their sender sees."""

import pytest

from msglife_core import Attachment, Message, Poll, Status
from msglife_core.testing import Fault, crash


@pytest.fixture
def person(simulator):
    return simulator.guild.person["id"]


@pytest.fixture
def seen(simulator):
    """Each of the bot's messages in a conversation, with the one person who sees it."""
    return lambda chat: [(m.text, m.only_for) for m in simulator.chats.from_bot(chat)]


def latest(simulator):
    return [*simulator.interactions.by_token.values()][-1]


async def test_a_slow_answer_takes_the_place_of_the_sign_of_loading(
    serve, simulator, channel, clock, shows, seen, person
):
    async def slow(turn):
        await clock.sleep(30)
        return [Message("one", attachments=Attachment(b"1", name="a.txt")), "two"]

    async with serve(slow):
        await simulator.use_command(channel, "order", "tea")
        await clock.until(lambda: latest(simulator).loading, within=0)
        await shows(channel, ["one", "two"])
        await clock.advance(120)
    assert seen(channel) == [("one", person), ("two", person)]
    assert latest(simulator).original.files == [("a.txt", b"1")]


@pytest.mark.parametrize("allowed", [["*"], ["1"]], ids=["no reply", "a stranger"])
async def test_an_unanswered_command_stops_loading(serve, simulator, channel, clock, allowed):
    async def silent(turn):
        return None

    async with serve(silent, allow_from=allowed):
        await simulator.use_command(channel, "stop")
        await clock.until(lambda: latest(simulator).loading, within=0)
        await clock.until(lambda: not latest(simulator).loading, within=61)
    assert not simulator.chats.history(channel)


@pytest.mark.parametrize(("seconds", "is_direct"), [(120, False), (900, True)])
async def test_a_late_answer_is_still_private(
    serve, simulator, channel, clock, shows, seen, person, seconds, is_direct
):
    async def late(turn):
        await clock.sleep(seconds)
        return "late"

    direct = simulator.direct_conversation
    async with serve(late, serve={"timeout": 3600}):
        await simulator.use_command(channel, "order")
        await clock.advance(seconds - 10)
        await shows(direct if is_direct else channel, ["late"])
    assert seen(channel) == ([] if is_direct else [("late", person)])


async def test_a_token_that_dies_early_does_not_pause_the_account(
    serve, simulator, channel, shows, seen, person
):
    async def twice(turn):
        await turn.send("one")
        latest(simulator).at -= 3600
        return "two"

    async with serve(twice):
        await simulator.use_command(channel, "order")
        await shows(simulator.direct_conversation, ["two"])
    assert seen(channel) == [("one", person)]


async def test_a_command_given_during_downtime_is_answered_directly(
    serve, simulator, channel, clock, shows
):
    async with serve() as host:
        await crash(host)
    await simulator.use_command(channel, "order", "tea")
    clock.jump(10)
    async with serve():
        await shows(simulator.direct_conversation, ["re: /order tea"])
    assert not simulator.chats.history(channel)


async def test_a_private_reply_that_cannot_be_delivered_fails(
    serve, simulator, channel, clock, person
):
    async def poll(turn):
        results.append(await turn.send(Message(poll=Poll("Tea?", ["yes", "no"]))))

    results = []
    simulator.guild.refusing_direct_messages.add(person)
    async with serve(poll):
        await simulator.use_command(channel, "order")
        await clock.until(lambda: results)
        await clock.until(lambda: not latest(simulator).loading, within=61)
    assert (results[0].status, results[0].failure.recipient_gone) == (Status.FAILED, False)
    assert "50007" in results[0].failure.detail
    assert not simulator.chats.history(channel)


@pytest.mark.parametrize("fault", [Fault.POST_THEN_STALL, Fault.STALL])
async def test_the_first_answer_shows_once_through_a_crash(
    serve, simulator, channel, clock, shows, seen, person, fault
):
    simulator.faults.inject(fault)
    async with serve() as host:
        await simulator.use_command(channel, "order")
        await clock.until(lambda: any(r.method == "PATCH" for r in simulator.requests), within=0)
        await crash(host)
    async with serve():
        await simulator.use_command(channel, "next")
        await shows(channel, ["re: /order", "re: /next"])
    assert seen(channel) == [("re: /order", person), ("re: /next", person)]


async def test_a_follow_up_in_doubt_is_held_and_not_repeated(
    serve, simulator, channel, clock, seen, person
):
    async def twice(turn):
        await turn.send("one")
        simulator.faults.inject(Fault.POST_THEN_HANG_UP)
        results.append(await turn.send("two", timeout=600))

    results = []
    async with serve(twice, lands_within=1, reconcile_for=1):
        await simulator.use_command(channel, "order")
        await clock.until(lambda: results)
    assert results[0].status is Status.UNKNOWN_AFTER_SEND
    assert seen(channel) == [("one", person), ("two", person)]


async def test_a_private_question_stays_private(serve, simulator, channel, shows, seen, person):
    async def ask(turn):
        if turn.kind == "click":
            return f"clicked {turn.text}"
        return Message(f"chose {await turn.ask('Which?', ['Left', 'Right'])}", buttons=["Undo"])

    async with serve(ask):
        await simulator.use_command(channel, "order")
        await shows(channel, ["Which?"])
        await simulator.click(simulator.chats.from_bot(channel)[-1], "Left")
        await shows(channel, ["Which?", "chose Left"])
        await simulator.click(simulator.chats.from_bot(channel)[-1], "Undo")
        await shows(channel, ["Which?", "chose Left", "clicked Undo"])
    assert {only_for for _, only_for in seen(channel)} == {person}


@pytest.mark.parametrize("is_direct", [False, True], ids=["public", "direct"])
async def test_other_commands_get_ordinary_messages_and_store_no_token(
    serve, simulator, channel, clock, shows, seen, stored, is_direct
):
    chat = simulator.direct_conversation if is_direct else channel
    async with serve(public_commands=[] if is_direct else ["ask"]):
        await simulator.use_command(chat, "ask", "why?")
        await shows(chat, ["re: /ask why?"])
        await clock.until(lambda: not latest(simulator).loading, within=0)
    assert (seen(chat), latest(simulator).acknowledged) == ([("re: /ask why?", None)], True)
    assert not any(token.encode() in stored() for token in simulator.interaction_tokens())


async def test_a_private_commands_token_is_not_stored_in_the_clear(
    serve, simulator, channel, shows, stored
):
    async with serve():
        await simulator.use_command(channel, "order")
        await shows(channel, ["re: /order"])
    assert b"re: /order" in stored()
    assert not any(token.encode() in stored() for token in simulator.interaction_tokens())


async def test_after_the_bots_token_is_reset_the_answer_is_direct(
    serve, simulator, channel, clock, shows
):
    async def stuck(turn):
        await clock.sleep(3600)

    async with serve(stuck) as host:
        await simulator.use_command(channel, "order")
        await clock.until(lambda: latest(simulator).loading, within=0)
        await crash(host)
    simulator.gateway.token += "2"
    async with serve():
        await shows(simulator.direct_conversation, ["re: /order"])
    assert not simulator.chats.history(channel)


async def test_a_command_in_a_chat_of_other_people_is_answered_there_privately(
    serve, simulator, shows, seen, person
):
    chat = simulator.direct_conversation
    async with serve():
        command = {"id": "1", "type": 1, "name": "order"}
        simulator.interactions.begin(simulator.channel(chat), command, context=2)
        await shows(chat, ["re: /order"])
    assert seen(chat) == [("re: /order", person)]


async def test_an_interaction_without_a_token_holds_up_nothing(
    serve, simulator, channel, shows, witness
):
    async with serve(public_commands=["order"]):
        command = {"id": "1", "type": 1, "name": "order"}
        simulator.interactions.begin(simulator.channel(channel), command, token=None)
        await simulator.say(channel, "hello")
        await shows(channel, ["re: hello"])
    assert "unreadable" in [reason for _, reason in witness.dropped]


async def test_a_command_interrupts(serve, simulator, channel, clock, shows):
    async def slow(turn):
        if turn.text != "/stop":
            began.append(turn)
            await clock.sleep(3600)
        return "Stopped."

    began = []
    async with serve(slow, serve={"interrupt": "/stop", "timeout": 7200}):
        await simulator.say(channel, "Write an essay")
        await clock.until(lambda: began, within=5)
        await simulator.use_command(channel, "stop")
        await shows(channel, ["Stopped."])


async def test_commands_that_were_registered_elsewhere_are_read(heard, simulator, channel, person):
    said = await simulator.say(channel, "Guten Tag", mention=False, files=[("a.txt", b"1")])
    message = simulator.messages.describe(said)
    (file,) = message["attachments"]
    values = [(6, person), (4, 7), (5, True), (3, "{spam}"), (11, file["id"])]
    options = [{"type": kind, "name": "o", "value": value} for kind, value in values]
    uses = [
        {
            "name": "mod",
            "options": [{"type": 1, "name": "ban", "options": options}],
            "resolved": {"attachments": {file["id"]: file}},
        },
        {"name": "Greet", "type": 2, "target_id": person},
        {
            "name": "Translate",
            "type": 3,
            "target_id": said.id,
            "resolved": {"messages": {said.id: message}},
        },
    ]
    async with heard(3) as turns:
        for use in uses:
            simulator.interactions.begin(simulator.channel(channel), use)
    assert [(turn.text, turn.quoted, len(turn.attachments)) for turn in turns] == [
        (f"/mod ban <@{person}> 7 true {{spam}}", "", 1),
        (f"/Greet <@{person}>", "", 0),
        ("/Translate", "Guten Tag", 1),
    ]


async def test_a_long_toast_fits_and_pings_nobody(serve, simulator, channel, to, clock):
    async def cheer(turn):
        await turn.toast("@everyone " + "*" * 3000)

    async with serve(cheer) as host:
        await host.send(to, Message("Which?", buttons=["Left"]))
        await simulator.click(simulator.chats.from_bot(channel)[0], "Left")
        await clock.until(lambda: simulator.toasts)
    toast = simulator.chats.from_bot(channel)[-1]
    assert (toast.text, toast.pinged) == ("@everyone " + "*" * 489 + "…", False)
