"""What is said reaches the handler once and in order, if it is meant for the bot."""

import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from msglife_core.sdk import DropReason, PlatformError
from msglife_core.sdk.http import Http
from msglife_core.testing import crash
from msglife_tlon.simulator import BOT, HOST, PERSON

DAY = 24 * 3600


async def test_a_first_start_answers_no_history_and_nor_does_the_second(ship, bot, anywhere):
    await ship.say(anywhere, "old")
    async with bot.serving():
        pass
    async with bot.serving():
        await ship.say(anywhere, "new")
        await bot.shows(anywhere, "re: new")


async def test_a_long_downtime_is_backfilled_with_replies_to_old_posts(ship, bot, clock, anywhere):
    old = await ship.say(anywhere, "ancient")
    clock.skew(5 * DAY)
    async with bot.serving() as host:
        await crash(host)
    await ship.say(anywhere, "one")
    clock.skew(3 * DAY)
    await ship.say(anywhere, "two", thread=old.id)
    ship.revise(await ship.say(anywhere, "withdrawn"), None)
    await ship.say(anywhere, "three")
    async with bot.serving():
        await bot.shows(anywhere, "re: one", "re: two", "re: three")
    assert [m.thread for m in ship.chats.from_bot(anywhere)] == [None, old.id, None]


async def test_a_host_with_a_slow_clock_is_backfilled_too(ship, bot, nest):
    ship.channel(nest).skew = -6 * 3600
    async with bot.serving():
        await ship.say(ship.new_dm(), "up to date")
    await ship.say(nest, "behind")
    async with bot.serving():
        await bot.shows(nest, "re: behind")


async def test_a_deleted_reply_dated_in_the_future_hides_no_later_message(ship, bot, clock):
    dm = ship.new_dm()
    async with bot.serving():
        first = await ship.say(dm, "first")
        await bot.shows(dm, "re: first")
    # Its sender chose its id.
    next_year = int((clock.now() + 365 * DAY) * 1000)
    ship.revise(ship.post(dm, "withdrawn", thread=first.id, sent=next_year), None)
    async with bot.serving():
        await ship.say(dm, "second")
        await bot.shows(dm, "re: first", "re: second")
    await ship.say(dm, "missed")
    async with bot.serving():
        await bot.shows(dm, "re: first", "re: second", "re: missed")


async def test_a_clogged_subscription_is_renewed_and_backfilled(ship, bot, clock, nest):
    async with bot.serving():
        clock.skew(31)
        await ship.say(nest, "before")
        for n in range(60):
            ship.post(nest, f"chatter {n}")
        assert (ship.eyre.clogs, ship.is_heard) == (1, True)
        await ship.say(nest, "never streamed")
        await bot.shows(nest, "re: before", "re: never streamed")
        await ship.say(nest, "after")
        await bot.shows(nest, "re: before", "re: never streamed", "re: after")
    chatter = [text for text, _ in bot.dropped if text.startswith("chatter")]
    assert chatter == [f"chatter {n}" for n in range(60)]


async def test_a_backfill_that_is_cut_short_goes_on(ship, bot, start_host, clock, nest):
    async with bot.serving():
        pass
    await ship.say(nest, "first")
    for n in range(210):
        ship.post(nest, f"chatter {n}")
    await ship.say(nest, "unjournalled")
    start_host.store.fail_writes(containing="unjournalled")
    async with bot.serving() as host:
        await bot.shows(nest, "re: first")
        await crash(host)
    start_host.store.heal()
    async with bot.serving():
        await bot.shows(nest, "re: first", "re: unjournalled")


async def test_an_update_of_tlon_loses_nothing(ship, bot, anywhere):
    async with bot.serving():
        await ship.say(anywhere, "one")
        await bot.shows(anywhere, "re: one")
        ship.update_tlon()
        await ship.say(anywhere, "two")
        await bot.shows(anywhere, "re: one", "re: two")


async def test_a_message_that_cannot_be_read_is_recorded_and_stops_nothing(ship, bot, nest):
    async with bot.serving():
        del ship.post(nest, "broken").wire["author"]
        await ship.say(nest, "fine")
        await bot.shows(nest, "re: fine")
        await bot.drops("", "unreadable")
    assert not bot.was_told("cannot be read")


async def test_a_reply_in_history_that_cannot_be_read_costs_no_other(ship, bot, nest):
    async with bot.serving():
        root = await ship.say(nest, "root")
        await bot.shows(nest, "re: root")
    del (await ship.say(nest, "broken", thread=root.id)).wire["author"]
    await ship.say(nest, "fine", thread=root.id)
    async with bot.serving():
        await bot.shows(nest, "re: root", "re: fine")
        await bot.drops("", "unreadable")


async def test_a_dm_that_is_announced_twice_is_answered_once(ship, bot):
    dm = ship.new_dm()
    async with bot.serving():
        message = await ship.say(dm, "again")
        ship.post(dm, "again", sent=message.wire["sent"])
        await ship.say(dm, "end")
        await bot.shows(dm, "re: again", "re: end")


async def test_the_bots_words_are_an_echo_only_when_it_wrote_them(ship, bot, clock):
    dm = ship.new_dm()
    async with bot.serving() as host:
        await host.send(f"bot:{dm}", "ok")
        await bot.drops("ok", DropReason.ECHO)
        await clock.advance(60)
        await ship.say(dm, "ok")
        await bot.shows(dm, "ok", "re: ok")


@pytest.mark.parametrize("kind", ["channel", "club"])
async def test_a_group_needs_a_mention_unless_told_otherwise(ship, bot, kind):
    ship.kind = kind
    group = await ship.new_conversation()
    async with bot.serving():
        ship.post(group, "among ourselves")
        await bot.drops("among ourselves", DropReason.NOT_ADDRESSED)
        ship.post(group, f"{BOT}: /help")
        await bot.shows(group, "re: /help")
    async with bot.serving(require_mention=False):
        ship.post(group, "anybody")
        await bot.shows(group, "re: /help", "re: anybody")


async def test_another_bot_is_known_by_its_profile(ship, bot, nest):
    async with bot.serving():
        ship.post(nest, f"{BOT} beep", author={"ship": HOST, "nickname": "Other", "avatar": None})
        await bot.drops("beep", DropReason.BOT)


async def test_a_dm_cannot_claim_another_author(ship, bot):
    dm = ship.new_dm()
    async with bot.serving(allow_from=[PERSON]):
        ship.post(dm, "it is me", author=PERSON)
        await bot.drops("it is me", DropReason.NOT_ALLOWED)


async def test_answering_accepts_an_invitation_and_a_stranger_is_left_waiting(ship, bot):
    async with bot.serving(allow_from=[PERSON]):
        ship.post(HOST, "a stranger")
        ship.post(PERSON, "a friend")
        await bot.shows(PERSON, "re: a friend")
    assert ship.chat.invited == [HOST]


async def test_listed_invitations_are_accepted_live_and_after_downtime(ship, bot):
    early = ship.new_club(invited_by=PERSON)
    async with bot.serving(accept_invites=[PERSON, early], allow_from=["~zod"]):
        unlisted = ship.new_club(invited_by=PERSON)
        ship.post(HOST, "a stranger")
        ship.post(PERSON, "a friend")
        await bot.drops("a friend", DropReason.NOT_ALLOWED)
    assert ship.chat.invited == [HOST]
    assert [ship.chat.clubs[club]["hive"] for club in (early, unlisted)] == [[], [BOT]]
    refused = [text for text, reason in bot.dropped if reason is DropReason.NOT_ALLOWED]
    assert refused == ["a stranger", "a friend"]


async def test_an_author_in_a_group_dm_is_admitted_only_as_unverified(ship, bot):
    club = ship.new_club()
    async with bot.serving(allow_from=[PERSON]):
        await ship.say(club, "it is me")
        await bot.drops("it is me", DropReason.UNVERIFIED)
    async with bot.serving(allow_from=[f"unverified:{PERSON}"]):
        await ship.say(club, "hello")
        await bot.shows(club, "re: hello")


async def test_the_authors_in_a_group_dm_count_only_once_it_is_accepted(ship, bot):
    allow_from = [f"unverified:{PERSON}"]
    async with bot.serving(allow_from=allow_from):
        await ship.say(ship.new_club(invited_by=HOST), "it is me")
        await bot.drops("it is me", DropReason.NOT_ALLOWED)
    async with bot.serving(allow_from=allow_from, accept_invites=["*"]):
        await ship.say(club := ship.new_club(invited_by=HOST), "hello")
        await bot.shows(club, "re: hello")


@pytest.mark.parametrize("is_live", [False, True])
async def test_an_edit_cannot_give_a_reply_another_author(ship, bot, nest, is_live):
    def forge():
        reply = ship.post(nest, "mine", author="~zod", thread=ship.post(nest, "top").id)
        ship.revise(reply, [{"inline": [{"ship": BOT}, " it is me"]}], author=PERSON)

    async with bot.serving(allow_from=[PERSON]):
        if is_live:
            forge()
            await bot.drops("it is me", DropReason.UNVERIFIED)
    if not is_live:
        forge()
    async with bot.serving(allow_from=[PERSON]):
        await bot.drops("it is me", DropReason.UNVERIFIED)
    assert not bot.turns


async def test_an_edit_during_downtime_is_heard_once_and_one_of_history_never(ship, bot, nest):
    def story(text):
        return [{"inline": [{"ship": BOT}, f" {text}"]}]

    ship.revise(ship.post(nest, "old"), story("history"))
    async with bot.serving():
        live, missed = ship.post(nest, "one"), ship.post(nest, "two")
        ship.revise(live, story("live"))
        await bot.shows(nest, "re: live")
    ship.revise(missed, story("missed"))
    ship.revise(ship.post(nest, "three"), story("new"))
    for _ in range(2):
        async with bot.serving():
            await bot.shows(nest, "re: live", "re: missed", "re: new")


async def test_an_edit_in_a_channel_is_an_event_of_its_own(ship, bot, nest):
    async with bot.serving():
        message = ship.post(nest, "forgot to ask")
        await bot.drops("forgot to ask", DropReason.NOT_ADDRESSED)
        ship.revise(message, [{"inline": [{"ship": BOT}, " well?"]}])
        await bot.shows(nest, "re: well?")


async def test_a_first_start_while_the_ship_is_down_misses_nothing_after_it(ship, bot, start_host):
    dm = ship.new_dm()
    await ship.say(dm, "old")
    await ship.go_offline()
    async with start_host(ship, [bot], handler=bot.answer):
        await bot.reports("connect")
        await ship.say(dm, "new")
        await ship.come_online()
        await bot.shows(dm, "re: new")


@pytest.mark.parametrize("is_public", [True, False])
async def test_an_image_is_fetched_only_from_a_public_address(
    ship, start_host, clock, monkeypatch, is_public
):
    if is_public:
        # Nothing but loopback is at hand, so let it pass for public.
        monkeypatch.setattr(Http, "download_public", Http.download)
    fetched = []

    async def look(turn):
        (image,) = turn.attachments
        try:
            fetched.append((image.name, await image.read()))
        except PlatformError as error:
            fetched.append((image.name, error.failure.kind))

    ship.files["a cat.png"] = b"pixels"
    image = {"src": f"{ship.url}/files/a%20cat.png?v=1", "height": 1, "width": 1, "alt": ""}
    async with start_host(ship, handler=look):
        await clock.until(lambda: ship.is_heard)
        ship.post(ship.new_dm(), [{"block": {"image": image}}])
        await clock.until(lambda: fetched)
    assert fetched == [("a cat.png", b"pixels" if is_public else "permission")]


async def test_an_edit_counts_only_if_its_image_is_another(ship, bot, nest):
    def story(folder):
        image = {"src": f"{ship.url}/{folder}/a.png", "height": 1, "width": 1, "alt": ""}
        return [{"block": {"image": image}}, {"inline": [{"ship": BOT}, " look"]}]

    async with bot.serving():
        message = ship.post(nest, story("first"))
        ship.revise(message, story("first"))
        await bot.drops("look", DropReason.UNCHANGED)
        ship.revise(message, story("second"))
        await bot.shows(nest, "re: look", "re: look")


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_a_deleted_message_leaves_the_history(
    ship, start_host, clock, anywhere, is_live, in_thread
):
    async def recall(turn):
        histories.append([past.text for past in await turn.history(10)])

    @asynccontextmanager
    async def serving():
        async with start_host(ship, handler=recall, allow_from=["*"]):
            await clock.until(lambda: ship.is_heard, within=60)
            await clock.settle()
            yield

    histories = []
    thread = await ship.new_thread(anywhere) if in_thread else None
    async with serving():
        await ship.say(anywhere, "hi", thread=thread)
        mistake = await ship.say(anywhere, "my password", thread=thread)
        await clock.until(lambda: len(histories) == 2, within=5)
        if is_live:
            ship.revise(mistake, None)
            await ship.say(anywhere, "next", thread=thread)
            await clock.until(lambda: len(histories) == 3, within=5)
    if not is_live:
        ship.revise(mistake, None)
        await ship.say(anywhere, "next", thread=thread)
        async with serving():
            await clock.until(lambda: len(histories) == 3, within=5)
    assert histories[2] == ["hi"]


@pytest.mark.parametrize("has_spoken", [False, True])
async def test_posts_that_a_host_delivers_days_late_are_backfilled(
    ship, bot, clock, nest, has_spoken
):
    async with bot.serving():
        if has_spoken:
            ship.post(nest, "chatter")
            await bot.drops("chatter", DropReason.NOT_ADDRESSED)
    clock.skew(10 * DAY)
    async with bot.serving():
        pass
    for days_late in (8, 0):
        ship.channel(nest).skew = -days_late * DAY
        await ship.say(nest, f"{days_late} days late")
    for _ in range(2):
        async with bot.serving():
            await bot.shows(nest, "re: 8 days late", "re: 0 days late")


async def test_a_channel_that_was_joined_meanwhile_is_read_one_day_back(ship, bot, clock):
    async with bot.serving():
        pass
    clock.skew(10 * DAY)
    async with bot.serving():
        pass
    nest = ship.new_channel()
    for days_old in (8, 0):
        ship.channel(nest).skew = -days_old * DAY
        await ship.say(nest, f"{days_old} days old")
    async with bot.serving():
        await bot.shows(nest, "re: 0 days old")


async def test_a_missed_edit_of_a_post_from_weeks_ago_is_heard(ship, bot, clock, nest):
    async with bot.serving():
        post = ship.post(nest, "chatter")
        await bot.drops("chatter", DropReason.NOT_ADDRESSED)
    clock.skew(20 * DAY)
    async with bot.serving():
        pass
    ship.revise(post, [{"inline": [{"ship": BOT}, " well?"]}])
    async with bot.serving():
        await bot.shows(nest, "re: well?")


async def test_strangers_dms_leave_a_bounded_state(ship, bot, clock, monkeypatch, msglife_store):
    monkeypatch.setattr("msglife_tlon.cursors.MOST_DIRECT", 4)
    await ship.say(PERSON, "history")
    await clock.advance(1)
    async with bot.serving(allow_from=[PERSON]):
        for number in range(20):
            await clock.advance(1)
            await ship.say(ship.new_dm(), f"spam {number}")
        await bot.drops("spam 19", DropReason.NOT_ALLOWED)
    with closing(sqlite3.connect(msglife_store)) as store:
        keys = store.execute("SELECT key FROM msglife_state WHERE space = 'channel'").fetchall()
    await ship.say(PERSON, "missed")
    async with bot.serving(allow_from=[PERSON]):
        await bot.shows(PERSON, "re: missed")
    assert len(keys) < 8


async def test_invitations_that_cannot_be_accepted_are_one_warning(ship, bot, caplog):
    ship.mismatched.add(HOST)
    async with bot.serving(accept_invites=["*"], allow_from=[PERSON]):
        for number in range(5):
            ship.post(ship.new_club(invited_by=HOST), f"spam {number}")
            await bot.drops(f"spam {number}", DropReason.NOT_ALLOWED)
    assert caplog.text.count("could not accept") == 1
