import pytest

from msglife_imessage.cursor import Cursor

DAY = 24 * 3600
FLAWS = [
    {"created_at": "lately"},
    {"text": 5},
    {"id": None},
    {"id": -1},
    {"guid": 5},
    {"guid": " "},
    {"chat_identifier": ""},
    {"attachments": ["photo"]},
    {"attachments": [{"total_bytes": "many"}]},
    {"poll": "created"},
    {"poll": {"kind": "created", "options": [5]}},
    {"thread_originator_guid": []},
]


@pytest.mark.parametrize("history", [0, 2500])
async def test_history_is_skipped_and_downtime_is_not(
    serve, stock_mac, chat, clock, hears, history
):
    for _ in range(history):
        await stock_mac.say(chat, "history", age=5)
    async with serve():
        pass
    await stock_mac.say(chat, "one")
    clock.jump(5 * DAY)
    await stock_mac.say(chat, "two")
    async with serve():
        await hears("one", "two")


async def test_an_overflow_loses_and_repeats_nothing(serve, stock_mac, chat, hears):
    stock_mac.quirks.watch_buffer = 4
    texts = [f"message {n}" for n in range(20)]
    async with serve():
        await stock_mac.say(chat, "first")
        await hears("first")
        for text in texts:
            await stock_mac.say(chat, text)
        await hears("first", *texts)
    assert sum(b"watch.subscribe" in line for line in stock_mac.lines) > 4


async def test_a_burst_that_outruns_the_journal_is_read_again(
    serve, stock_mac, chat, hears, monkeypatch
):
    monkeypatch.setattr("msglife_imessage.child._NOTICES_HELD", 3)
    texts = [f"message {n}" for n in range(30)]
    async with serve():
        for text in texts:
            await stock_mac.say(chat, text)
        await hears(*texts)
    assert sum(b"watch.subscribe" in line for line in stock_mac.lines) > 1


@pytest.mark.parametrize("trouble", ["exit", "watch error", "garbled line"])
async def test_receiving_resumes_after_trouble(serve, stock_mac, chat, hears, trouble):
    async with serve():
        await stock_mac.say(chat, "before")
        await hears("before")
        [session] = stock_mac.sessions
        if trouble == "exit":
            session.exit()
        elif trouble == "watch error":
            await session.fail_watches()
        else:
            await stock_mac.garble(b'{"jsonrpc":"2.0","method":"mess')
        await stock_mac.say(chat, "after")
        await hears("before", "after")


@pytest.mark.parametrize("flaw", FLAWS, ids=str)
async def test_a_garbled_row_is_recorded_and_blocks_nothing(
    serve, stock_mac, chat, hears, bot, clock, flaw
):
    async with serve() as host:
        stock_mac.messages.find((await stock_mac.say(chat, "garbled")).id).overrides = flaw
        await clock.until(lambda: bot.dropped, within=0)
        assert (await host.send(f"bot:{chat}", "sending works")).status == "sent"
    await stock_mac.say(chat, "after a restart")
    async with serve():
        await hears("after a restart")
    assert bot.dropped.count(("", "unreadable")) == 1


async def test_a_watch_that_goes_deaf_is_replaced(serve, stock_mac, chat, hears):
    async with serve(heartbeat=0.05):
        await stock_mac.sessions[0].fail_watches(silently=True)
        await stock_mac.say(chat, "anybody?")
        await hears("anybody?")


async def test_a_first_start_that_is_held_up_misses_nothing(
    start_host, stock_mac, chat, bot, clock, hears, monkeypatch
):
    monkeypatch.setattr("msglife_imessage.inbound._LOOK_BACK", 2)
    await stock_mac.say(chat, "history", age=60)
    stock_mac.quirks.full_disk_access = False
    texts = [f"message {n}" for n in range(7)]
    async with start_host(stock_mac, handler=bot.listen):
        await clock.advance(1)
        for text in texts:
            await stock_mac.say(chat, text)
        stock_mac.quirks.full_disk_access = True
        await hears(*texts)


async def test_old_messages_that_come_as_new_rows_are_skipped(serve, stock_mac, chat, clock, hears):
    await stock_mac.say(chat, "history", age=60)
    async with serve():
        await stock_mac.say(chat, "from before the first start", age=120)
        await stock_mac.say(chat, "new")
        await hears("new")
        clock.skew(20 * DAY)
        await stock_mac.say(chat, "newer")
        await stock_mac.say(chat, "from two weeks ago", age=14 * DAY)
        await stock_mac.say(chat, "held up for days", age=3 * DAY)
        await hears("new", "newer", "held up for days")


@pytest.mark.parametrize("synced_before", [0, 1])
async def test_history_that_syncs_after_the_first_start_is_skipped(
    serve, stock_mac, chat, hears, caplog, synced_before
):
    for _ in range(synced_before):
        await stock_mac.say(chat, "history", age=700 * DAY)
    async with serve():
        for age in (400 * DAY, 3 * DAY, 300):
            await stock_mac.say(chat, "history", age=age)
        await stock_mac.say(chat, "new")
        await hears("new")
    assert caplog.text.count("Skipping old messages") == 1


async def test_a_mac_whose_clock_is_a_little_behind_is_heard(serve, stock_mac, chat, hears):
    async with serve():
        await stock_mac.say(chat, "new", age=30)
        await hears("new")


async def send_later(mac, chat, days):
    message = await mac.say(chat, "Happy birthday!", age=-days * DAY)
    mac.messages.find(message.id).is_from_me = True
    return message


async def test_a_send_later_does_not_make_news_of_history(serve, stock_mac, chat, hears):
    await send_later(stock_mac, chat, days=7)
    for age in (4 * DAY, 5):
        await stock_mac.say(chat, "history", age=age)
    async with serve():
        await stock_mac.say(chat, "new")
        await hears("new")


async def test_a_send_later_that_is_cancelled_hides_nothing(
    serve, stock_mac, chat, bot, clock, hears
):
    async with serve():
        scheduled = await send_later(stock_mac, chat, days=7)
        await clock.until(lambda: bot.dropped, within=0)
    stock_mac.messages.remove(scheduled.id)
    await stock_mac.say(chat, "new")
    async with serve():
        await hears("new")


async def test_a_send_later_hides_nothing_of_a_long_downtime(serve, stock_mac, chat, clock, hears):
    async with serve():
        pass
    await send_later(stock_mac, chat, days=9)
    await stock_mac.say(chat, "ten days ago")
    clock.jump(10 * DAY)
    async with serve():
        await hears("ten days ago")


async def test_a_send_later_to_oneself_is_not_heard_early(serve, stock_mac, hears):
    myself = await stock_mac.self_chat()
    stock_mac.quirks.writes_twins = False
    async with serve():
        await send_later(stock_mac, myself, days=1)
        await stock_mac.say(myself, "now")
        await hears("now")


def test_a_cursor_that_version_0_1_stored_is_read():
    stored = {"mark": {"rowid": 7, "guid": "G", "at": 9.5}, "floor": 2.5, "unpaired": []}
    assert Cursor.load(stored).dump() == stored | {"read_until": 0}


@pytest.mark.parametrize("change", ["replaced", "emptied", "last message deleted"])
async def test_a_changed_database_is_noticed_while_watching(serve, stock_mac, chat, hears, change):
    for _ in range(10):
        await stock_mac.say(chat, "history", age=60)
    messages = stock_mac.messages
    async with serve(heartbeat=0.05):
        before = await stock_mac.say(chat, "before")
        await hears("before")
        if change == "last message deleted":
            messages.remove(before.id)
        else:
            messages.replace_database(keep=messages.rows[5:] if change == "replaced" else ())
        await stock_mac.say(chat, "after")
        await hears("before", "after")


@pytest.mark.parametrize(
    ("chat_service", "service"),
    [("SMS", "SMS"), ("RCS", "RCS"), ("any", "SMS"), ("iMessage", "SMS"), ("any", "Future")],
)
@pytest.mark.parametrize("entry", ["{}", "unverified:{}", "*"])
async def test_a_sender_who_could_be_forged_needs_an_entry_that_says_so(
    serve, stock_mac, bot, clock, chat_service, service, entry
):
    person = "+14155550123"
    stock_mac.messages.add_chat(person, is_group=False, service=chat_service)
    async with serve(allow_from=[entry.format(person)]):
        await stock_mac.say(person, "It's me", service=service)
        await clock.until(lambda: bot.dropped or bot.turns, within=0)
    if entry == "{}":
        assert (bot.heard, bot.dropped) == ([], [("It's me", "unverified")])
    else:
        assert not bot.turns[0].sender.is_verified


async def test_each_message_of_a_mixed_chat_is_judged_by_its_own_service(serve, stock_mac, hears):
    person = "+14155550123"
    stock_mac.messages.add_chat(person, is_group=False, service="any")
    async with serve(allow_from=[person]):
        for service in ("iMessage", "SMS", "iMessageLite"):
            await stock_mac.say(person, service, service=service)
        await hears("iMessage", "iMessageLite")


async def test_an_sms_cannot_pass_for_the_owner_in_the_self_chat(serve, stock_mac, bot, hears):
    myself = await stock_mac.self_chat()
    messages = stock_mac.messages
    async with serve(allow_from=[myself]):
        chat = messages.chat_of(myself)
        forged = messages.compose(chat, "forged", sender=myself, from_bot=False)
        messages.write(chat, forged, is_from_me=False).service = "SMS"
        await stock_mac.say(myself, "real")
        await hears("real")
    assert ("forged", "unverified") in bot.dropped


async def test_a_reply_goes_to_the_chat_that_was_written_in(serve, mac, chat, bot, clock):
    sms = mac.messages.add_chat(chat, is_group=False, service="SMS")
    async with serve(bot.answer):
        await mac.say(chat, "by SMS")
        await clock.until(lambda: mac.chats.texts(chat))
    assert mac.messages.rows[-1].chat is sms


async def test_a_listed_bot_stops_at_the_loop_budget(serve, mac, chat, bot, clock):
    options = {"bots": [chat], "allow_bots": True, "loop_budget": 2}
    async with serve(**options):
        for text in ("one", "two", "three"):
            await mac.say(chat, text)
        await clock.until(lambda: len(bot.turns + bot.dropped) == 3)
    assert (bot.heard, bot.dropped) == (["one", "two"], [("three", "loop_budget")])


async def test_senders_are_matched_in_their_normal_form(serve, mac, bot, hears):
    mac.messages.add_chat("Person@Example.org", is_group=False)
    async with serve(allow_from=["person@example.org"]):
        await mac.say("Person@Example.org", "hello")
        await hears("hello")
    assert bot.turns[0].address == "bot:person@example.org"
