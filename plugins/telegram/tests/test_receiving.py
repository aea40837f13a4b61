"""What a handler is given for each thing that a person can do."""

from contextlib import asynccontextmanager

import pytest
from aiohttp import ClientSession, web

from msglife_core import Message
from msglife_core.sdk import PlatformError
from msglife_core.testing import crash, serving

OTHER_BOT = {"id": 42, "is_bot": True, "first_name": "Other"}


async def test_a_reply_finds_its_topic_and_its_question(telegram, start_host, echo, shows):
    group = await telegram.new_group()
    topic = await telegram.new_thread(group)

    async with start_host(telegram, handler=echo):
        question = await telegram.post(group, "/status@sim_bot now", thread=topic)
        await shows(group, "re: /status now")
        # Outside a topic, Telegram gives a chain of replies a thread id that is of no use.
        aside = await telegram.post(group, "just chatting")
        await telegram.post(group, "/why", reply_to=aside)
        await shows(group, "re: /status now", "re: /why")

    first, second = telegram.chats.from_bot(group)
    assert (first.thread, first.reply_to, second.thread) == (topic, question.id, None)
    assert (echo.turns[0].sender.id, echo.turns[0].sender.name) == ("1001", "Person 1001")
    assert echo.turns[0].raw["message"] == question.wire


@pytest.mark.parametrize("require_mention", [True, False])
async def test_in_a_group_the_bot_answers_what_is_meant_for_it(
    telegram, start_host, echo, witness, clock, require_mention
):
    group = await telegram.new_group()
    topic = await telegram.new_thread(group)
    chatter = ["lunch?", "@sim_bot_two hi", "see https://example.org/@sim_bot"]

    async with start_host(
        telegram, [witness], handler=echo, require_mention=require_mention
    ) as host:
        await host.send(f"bot:{group}", "ask me")
        await telegram.post(group, "a reply", reply_to=telegram.chats.from_bot(group)[0])
        for text in ["😀 @SIM_bot hi", "/help", *chatter, "/help@other_bot"]:
            await telegram.post(group, text, thread=topic)
        await clock.until(lambda: len(echo.turns) + len(witness.dropped) == 7)

    expected = ["a reply", "😀 @SIM_bot hi", "/help", *([] if require_mention else chatter)]
    assert sorted(turn.text for turn in echo.turns) == sorted(expected)
    assert {reason for _, reason in witness.dropped} == {"not_addressed"}


async def test_notices_bots_and_strangers_reach_no_handler(
    telegram, chat, start_host, echo, witness, shows
):
    stranger = await telegram.new_conversation()

    async with start_host(telegram, [witness], handler=echo, allow_from=[chat, "42"]):
        await telegram.post(chat, {"pinned_message": {}})
        await telegram.post(chat, "beep", sender=OTHER_BOT)
        await telegram.say(stranger, "let me in")
        await telegram.say(chat, "hello")
        await shows(chat, "re: hello")

    assert sorted(witness.dropped) == [
        ("beep", "bot"),
        ("let me in", "not_allowed"),
        ("pinned_message", "no_content"),
    ]


async def test_whoever_speaks_for_a_chat_counts_as_that_chat(telegram, start_host, echo, shows):
    group = await telegram.new_group()
    as_group = {"id": int(group), "type": "supergroup", "title": "Admins"}
    channel_post = {"message_id": 90, "date": 2**31, "chat": as_group, "text": "/post"}

    async with start_host(telegram, handler=echo, allow_from=[group]):
        await telegram.post(group, {"text": "/admin", "sender_chat": as_group}, sender=OTHER_BOT)
        telegram.updates.add("channel_post", channel_post, lane=group)
        await shows(group, "re: /admin", "re: /post")


@pytest.mark.parametrize(
    "flaw", [{"chat": None}, {"location": {"latitude": "north", "longitude": 0}}], ids=str
)
async def test_a_malformed_update_is_recorded_and_blocks_no_other(
    telegram, chat, start_host, echo, shows, witness, clock, flaw
):
    async with start_host(telegram, [witness], handler=echo):
        await telegram.post(chat, flaw)
        await telegram.say(chat, "hello")
        await shows(chat, "re: hello")
        await clock.until(lambda: not telegram.updates.pending, within=5)

    assert witness.dropped == [("", "unreadable")]


async def test_each_edit_is_a_turn(telegram, chat, start_host, echo, shows):
    async with start_host(telegram, handler=echo):
        message = await telegram.say(chat, "teh")
        await telegram.rewrite(message, "the")
        await telegram.rewrite(message, "then")
        await shows(chat, "re: teh", "re: the", "re: then")

    assert [turn.kind for turn in echo.turns] == ["message", "edit", "edit"]


@pytest.mark.parametrize(
    ("is_group", "content", "days", "is_turn"),
    [
        (False, {}, 1.9, True),
        (False, {}, 2.1, False),
        (False, {"checklist": {"title": "Shop", "tasks": []}}, 29, True),
        (False, {"location": {"latitude": 1, "longitude": 2, "live_period": 60}}, 0, False),
        (True, {}, 29, True),
        (True, {}, 31, False),
    ],
)
async def test_an_edit_that_nobody_can_have_made_is_dropped(
    telegram, chat, start_host, echo, witness, clock, is_group, content, days, is_turn
):
    where = await telegram.new_group() if is_group else chat
    async with start_host(telegram, handler=echo):
        message = await telegram.post(where, content or "/book")
        await clock.until(lambda: telegram.chats.texts(where), within=5)
    clock.jump(days * 24 * 3600)

    async with start_host(telegram, [witness], handler=echo):
        await telegram.rewrite(message, "/book now")
        await clock.until(lambda: witness.dropped or len(echo.turns) == 2, within=5)

    assert witness.dropped == ([] if is_turn else [("", "no_content")])


async def test_a_reaction_to_history_is_not_answered(
    telegram, chat, start_host, echo, witness, clock, shows
):
    old = await telegram.say(chat, "book the room")
    clock.jump(3600)

    async with start_host(telegram, [witness], handler=echo):
        await telegram.touch(old)
        await telegram.say(chat, "hello")
        await shows(chat, "re: hello")

    assert witness.dropped == [("", "no_content")]


async def test_a_reaction_to_an_old_message_leaves_it_in_history(telegram, start_host, clock):
    async def handler(turn):
        seen.append([past.text for past in await turn.history()])

    seen, chat = [], await telegram.new_conversation()
    async with start_host(telegram, handler=handler):
        await clock.advance(1)
        old = await telegram.say(chat, "remember this")
        await clock.until(lambda: seen, within=5)
    await clock.advance(3 * 24 * 3600)
    async with start_host(telegram, handler=handler):
        await telegram.touch(old)
        await telegram.say(chat, "well?")
        await clock.until(lambda: len(seen) == 2, within=5)

    assert seen[1] == ["remember this"]


@pytest.mark.parametrize(
    "paste",
    [
        "\n\n".join(f"Part {n}. " + "The river rose. " * 95 + "End." for n in range(7)),
        "\n".join(f"line {n}: ok" for n in range(900)),
        " ".join(f"😀{n}" for n in range(2000)),
        "河" * 9000,
    ],
    ids=["paragraphs", "lines", "words", "unbroken"],
)
async def test_a_paste_that_the_app_cut_is_one_turn(telegram, start_host, echo, clock, paste):
    group = await telegram.new_group()

    async with start_host(telegram, handler=echo):
        await telegram.paste(group, f"@sim_bot {paste}")
        await clock.until(lambda: not telegram.updates.pending, within=0)
        await clock.advance(5)

    assert len(telegram.chats.history(group)) > 2
    assert [turn.text.rstrip() for turn in echo.turns] == [paste]


async def test_long_forwards_and_short_messages_stay_apart(telegram, chat, start_host, echo, clock):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Bo"}

    async with start_host(telegram, handler=echo):
        await telegram.post(chat, {"text": "a" * 4096, "forward_origin": origin})
        for text in ("b" * 1999, "c"):
            await telegram.post(chat, text)
        await clock.until(lambda: len(echo.turns) == 3, within=0)

    assert [turn.text[-1] for turn in echo.turns] == ["a", "b", "c"]


async def test_a_click_is_a_turn_and_stops_the_spinner(
    telegram, chat, to, start_host, echo, clock, shows
):
    async with start_host(telegram, handler=echo) as host:
        await host.send(to, Message("Go on?", buttons=["Yes", "No"]))
        await telegram.click(telegram.chats.from_bot(chat)[0], "No")
        await shows(chat, "Go on?", "re: No")
        await clock.until(lambda: telegram.answered_clicks)


async def test_a_click_counts_even_when_it_is_too_old_to_answer(
    telegram, chat, to, start_host, echo, shows
):
    telegram.refuse_next("answerCallbackQuery", 400, "Bad Request: query is too old")

    async with start_host(telegram, handler=echo) as host:
        await host.send(to, Message("Go on?", buttons=["Yes"]))
        await telegram.click(telegram.chats.from_bot(chat)[0], "Yes")
        await shows(chat, "Go on?", "re: Yes")


async def test_a_question_takes_its_click_after_a_crash(telegram, chat, start_host, clock):
    async def ask(turn):
        return f"chose {await turn.ask('Deploy?', ['Approve', 'Deny'])}"

    async with start_host(telegram, handler=ask) as host:
        await telegram.say(chat, "go")
        await clock.until(lambda: telegram.chats.texts(chat), within=0)
        await clock.settle()
        await crash(host)
    await telegram.click(telegram.chats.from_bot(chat)[0], "Deny")

    async with start_host(telegram, handler=ask):
        await clock.until(lambda: "chose Deny" in telegram.chats.texts(chat), within=0)

    assert len(telegram.chats.texts(chat)) == 2


async def describe_files(turn):
    files = [f"{a.name} {a.kind} {(await a.read()).decode()}" for a in turn.attachments]
    return f"{turn.text}: {', '.join(files)}"


@pytest.mark.parametrize(
    ("type", "described"),
    [("photo", "photo.jpg photo"), ("voice", "voice.ogg voice"), ("document", "a.pdf file")],
)
async def test_an_attachment_can_be_read(telegram, chat, start_host, shows, type, described):
    async with start_host(telegram, handler=describe_files):
        await telegram.upload(chat, type, b"content", name="a.pdf", caption="look")
        await shows(chat, f"look: {described} content")


async def test_a_file_that_bots_cannot_download_says_so(telegram, chat, start_host, shows):
    async def answer(turn):
        try:
            await turn.attachments[0].read()
        except PlatformError as error:
            return str(error)

    async with start_host(telegram, handler=answer):
        await telegram.upload(chat, "document", bytes(20_000_001))
        await shows(chat, "Telegram answered 400: Bad Request: file is too big")


async def test_an_album_is_one_turn_across_a_crash(telegram, start_host, clock, shows):
    group = await telegram.new_group()
    async with start_host(telegram, handler=describe_files) as host:
        await telegram.upload(group, "photo", b"1", album="a", caption="@sim_bot see")
        second = await telegram.upload(group, "photo", b"2", album="a")
        await clock.until(lambda: second.id in telegram.acknowledged, within=0)
        await crash(host)
    await telegram.upload(group, "photo", b"3", album="a")

    async with start_host(telegram, handler=describe_files):
        await clock.until(lambda: not telegram.updates.pending, within=0)
        await shows(group, "see: " + ", ".join(f"photo.jpg photo {n}" for n in "123"))


async def test_a_command_from_the_group_menu_interrupts(telegram, start_host, clock, shows):
    group = await telegram.new_group()

    async def answer(turn):
        if turn.text == "/stop":
            return "stopped"
        await clock.sleep(3600)
        return "finished"

    async with start_host(telegram) as host, serving(host, answer, interrupt="/stop"):
        await telegram.post(group, "/work")
        await clock.until(lambda: telegram.called("sendChatAction"))
        await telegram.post(group, "/stop@sim_bot")
        await shows(group, "stopped")


@asynccontextmanager
async def forward_proxy(to):
    """An HTTP proxy that passes everything to `to`, and counts it."""
    passed = []

    async def forward(request):
        passed.append(request.path)
        async with session.request(
            request.method, to + request.path, data=await request.read(), headers=request.headers
        ) as response:
            return web.Response(status=response.status, body=await response.read())

    runner = web.ServerRunner(
        web.Server(forward, handler_cancellation=True, access_log=None), shutdown_timeout=0.01
    )
    async with ClientSession() as session:
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}", passed
        finally:
            await runner.cleanup()


async def test_one_proxy_covers_polls_downloads_and_sends(telegram, chat, start_host, shows):
    async with (
        forward_proxy(telegram.url) as (proxy, passed),
        start_host(telegram, handler=describe_files, proxy=proxy),
    ):
        await telegram.upload(chat, "photo", b"pixels", caption="look")
        await shows(chat, "look: photo.jpg photo pixels")

    methods = [path.rpartition("/")[2] for path in passed if not path.startswith("/file/")]
    assert sorted(methods) == sorted(method for method, _ in telegram.calls)
    assert len(passed) == len(methods) + 1


async def test_an_edit_counts_if_it_swaps_the_file_and_not_if_it_renumbers_it(
    telegram, chat, start_host, echo, witness, clock
):
    async with start_host(telegram, [witness], handler=echo):
        message = await telegram.upload(chat, "document", b"amount=100", name="order.txt")
        for change in ({"file_id": "renumbered"}, {"file_id": "b", "file_unique_id": "b"}):
            message.wire = message.wire | {"document": message.wire["document"] | change}
            await telegram.touch(message)
        await clock.until(lambda: len(echo.turns + witness.dropped) == 3, within=5)

    assert [turn.events[0].media[0].ref for turn in echo.turns] == ["file-0", "b"]
    assert witness.dropped == [("", "unchanged")]
