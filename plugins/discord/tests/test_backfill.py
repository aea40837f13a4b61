"""Catching up on what no session delivered."""

import sqlite3
from contextlib import closing

import anyio
import pytest

from msglife_core.sdk import DropReason
from msglife_core.testing import crash
from msglife_discord.client import Client
from msglife_discord.directory import MOST_UNANSWERED
from msglife_discord.gaps import Gaps

HOUR, DAY = 3600, 86_400


@pytest.fixture
def reads(simulator):
    """The channel of each request for a page of missed messages so far."""
    return lambda: [r.path["channel_id"] for r in simulator.requests if "after" in r.query]


@pytest.fixture
def meet(simulator, shows):
    """Has this many new people write to the bot, and gives their addresses."""

    async def meet(count):
        people = [f"@{simulator.guild.new_user('someone')['id']}" for _ in range(count)]
        for person in people:
            await simulator.say(person, "hi")
        for person in people:
            await shows(person, ["re: hi"])
        return people

    return meet


async def test_a_first_start_answers_no_old_history_then_or_later(serve, simulator, channel, shows):
    await simulator.say(channel, "old")
    async with serve():
        await simulator.say(channel, "new")
        await shows(channel, ["re: new"])
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "newer")
        await shows(channel, ["re: new", "re: newer"])


async def test_taking_over_from_another_program_answers_nothing_again(
    serve, simulator, channel, clock, shows
):
    async with serve(connects=False, gateway=False) as host:
        await host.send(f"bot:{channel}", "hello")
        await clock.advance(60)
        await simulator.say(channel, "answered elsewhere")
        await clock.advance(60)
    async with serve():
        await simulator.say(channel, "new")
        await shows(channel, ["hello", "re: new"])


@pytest.mark.parametrize(
    ("downtime", "identifies"), [(10, 1), (HOUR, 2), (40 * DAY, 2)], ids=["resumed", "lost", "long"]
)
async def test_what_was_said_during_downtime_is_answered_in_order(
    serve, simulator, channel, clock, shows, downtime, identifies
):
    direct = simulator.direct_conversation
    async with serve() as host:
        for conversation in (channel, direct):
            await simulator.say(conversation, "before")
            await shows(conversation, ["re: before"])
        await crash(host)
    await clock.until(lambda: not simulator.gateway.connected, within=0)
    new_channel = await simulator.new_conversation()
    thread = await simulator.new_thread(new_channel)
    for text in ("one", "two"):
        await simulator.say(channel, text)
        await simulator.say(direct, text)
        await simulator.say(new_channel, text, thread=thread)
    clock.jump(downtime)

    async with serve():
        await simulator.say(channel, "after")
        await shows(channel, ["re: before", "re: one", "re: two", "re: after"])
        await shows(direct, ["re: before", "re: one", "re: two"])
        await shows(new_channel, ["re: one", "re: two"])
    assert simulator.gateway.identifies == identifies


async def test_a_backfill_reads_every_page_and_only_the_channels_that_changed(
    serve, simulator, channel, shows
):
    await simulator.new_conversation()
    async with serve():
        simulator.gateway.lose_sessions()
        for number in range(205):
            await simulator.say(channel, str(number), mention=number % 100 == 1)
        await shows(channel, ["re: 1", "re: 101", "re: 201"])
    pages = [request for request in simulator.requests if "after" in request.query]
    assert [page.path["channel_id"] for page in pages] == [channel] * 3


async def test_a_thread_that_was_archived_meanwhile_is_backfilled(serve, simulator, channel, shows):
    thread = await simulator.new_thread(channel)
    async with serve():
        await simulator.say(channel, "before", thread=thread)
        await shows(channel, ["re: before"])
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed", thread=thread)
        simulator.channel(thread).archived = True
        await shows(channel, ["re: before", "re: missed"])


@pytest.mark.parametrize("downtime", [0, HOUR], ids=["resumed", "lost again"])
@pytest.mark.parametrize("is_direct", [False, True], ids=["server", "direct"])
async def test_a_gap_survives_a_crash_in_its_backfill(
    serve, simulator, channel, clock, shows, reads, is_direct, downtime
):
    conversation = simulator.direct_conversation if is_direct else channel
    async with serve() as host:
        await simulator.say(conversation, "before")
        await shows(conversation, ["re: before"])
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(conversation, "missed")
        clock.jump(HOUR)
        await clock.until(reads, within=60)
        await simulator.say(conversation, "live")
        await clock.settle()
        await crash(host)
    await clock.until(lambda: not simulator.gateway.connected, within=0)
    simulator.history_is_down = False
    clock.jump(downtime)
    async with serve():
        await shows(conversation, ["re: before", "re: missed", "re: live"])


async def test_a_gap_that_history_hides_is_reported(serve, simulator, channel, clock, caplog):
    simulator.channel(channel).history_readable = False
    async with serve():
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed")
        await clock.until(lambda: "lacks Read Message History" in caplog.text, within=60)


async def test_a_servers_outage_is_backfilled(serve, simulator, channel, clock, shows):
    gateway = simulator.gateway
    async with serve():
        gateway.publish("GUILD_DELETE", {"id": simulator.guild.id, "unavailable": True})
        sessions, gateway.sessions = gateway.sessions, {}
        await simulator.say(channel, "missed")
        gateway.sessions = sessions
        gateway.publish("GUILD_CREATE", simulator.guild.describe())
        await shows(channel, ["re: missed"])


async def test_a_slow_backfill_delays_no_click(
    serve, simulator, channel, clock, shows, monkeypatch
):
    async def ask(turn):
        await turn.ask("Which?", ["Left"])

    async def never(*args, **kwargs):
        stalled.set()
        await anyio.sleep_forever()

    stalled = anyio.Event()
    async with serve(ask):
        await simulator.say(channel, "ask me")
        await shows(channel, ["Which?"])
        monkeypatch.setattr(Client, "messages", never)
        simulator.gateway.lose_sessions()
        await clock.until(stalled.is_set, within=60)
        await simulator.click(simulator.chats.from_bot(channel)[0], "Left")
        await clock.until(lambda: any("callback" in r.route for r in simulator.requests), within=0)


async def test_a_live_message_waits_for_its_own_gap_and_no_other(
    serve, simulator, clock, shows, meet, reads
):
    async with serve():
        oldest, *_ = await meet(60)
        simulator.gateway.lose_sessions()
        await simulator.say(oldest, "missed")
        await clock.until(reads, within=60)
        await simulator.say(oldest, "live")
        await shows(oldest, ["re: hi", "re: missed", "re: live"])
        assert len(reads()) < 20
        await clock.until(lambda: len(reads()) == 60, within=60)


async def test_recent_conversations_are_read_first_and_each_once_across_a_crash(
    serve, simulator, clock, shows, meet, reads, monkeypatch
):
    # The crash must fall between two reads, since one that it cuts is made again.
    monkeypatch.setattr("msglife_discord.backfill._BETWEEN_READS", 5)
    async with serve() as host:
        people = await meet(40)
        await clock.advance(10)
        await simulator.say(people[20], "again")
        await shows(people[20], ["re: hi", "re: again"])
        simulator.gateway.lose_sessions()
        await clock.until(lambda: len(reads()) >= 5, within=60)
        await clock.settle()
        await crash(host)
    assert reads()[0] == simulator.channel(people[20]).id
    assert len(reads()) < 40
    async with serve():
        await clock.advance(300)
    assert sorted(reads()) == sorted(simulator.channel(person).id for person in people)


async def test_a_channel_whose_history_fails_is_retried_on_its_own(
    serve, simulator, clock, shows, meet, reads
):
    async with serve():
        healthy, broken = await meet(2)
        simulator.channel(broken).history_is_down = True
        simulator.gateway.lose_sessions()
        for person in (healthy, broken):
            await simulator.say(person, "missed")
        await clock.until(reads, within=60)
        await simulator.say(healthy, "live")
        typo = await simulator.say(broken, "lvie")
        await shows(healthy, ["re: hi", "re: missed", "re: live"])
        author = typo.wire["author"]
        simulator.messages.edit(simulator.channel(broken), typo.id, author, {"content": "live"})
        await clock.advance(10)
        simulator.channel(broken).history_is_down = False
        await shows(broken, ["re: hi", "re: missed", "re: lvie", "re: live"])
    assert simulator.gateway.connections == 2
    assert reads().count(simulator.channel(healthy).id) == 1


async def test_a_live_message_waits_a_minute_at_most(
    serve, simulator, channel, clock, shows, reads, caplog
):
    async with serve():
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed")
        await clock.until(reads, within=60)
        await simulator.say(channel, "live")
        await clock.until(lambda: simulator.chats.texts(channel), within=61)
        await simulator.say(channel, "next")
        await clock.until(lambda: len(simulator.chats.texts(channel)) == 2, within=1)
        simulator.history_is_down = False
        await shows(channel, ["re: live", "re: next", "re: missed"])
    assert caplog.text.count("keeps trying: HTTP 500") == 1


async def test_a_gap_is_given_up_after_a_day(serve, simulator, channel, clock, reads, caplog):
    async with serve():
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed")
        await clock.until(reads, within=60)
        clock.jump(DAY)
        await clock.until(lambda: f"{channel}, and has given up" in caplog.text, within=60)
        tries = len(reads())
        await clock.advance(HOUR)
    assert len(reads()) == tries


async def test_a_waiting_message_outlives_a_crash_though_history_hides_it(
    serve, simulator, channel, clock, shows, reads
):
    simulator.channel(channel).history_readable = False
    async with serve(link_replies=False) as host:
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed")
        await clock.until(reads, within=60)
        await simulator.say(channel, "live")
        await clock.advance(1)
        await crash(host)
    simulator.history_is_down = False
    simulator.gateway.lose_sessions()
    assert simulator.chats.texts(channel) == []
    async with serve(link_replies=False):
        await shows(channel, ["re: live"])


async def test_a_waiting_message_keeps_what_history_omits(
    serve, simulator, channel, clock, shows, reads, witness
):
    other = simulator.guild.new_user("other", bot=True)
    async with serve(allow_bots=True):
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "missed")
        await clock.until(reads, within=60)
        await simulator.say(channel, "it broke", author=other, nonce="mlfail.0123")
        await clock.advance(1)
        simulator.history_is_down = False
        await shows(channel, ["re: missed"])
    assert ("it broke", DropReason.FAILURE_NOTICE) in witness.dropped


async def test_a_page_read_before_a_second_loss_does_not_close_the_gap(
    serve, simulator, channel, clock, shows, monkeypatch
):
    async def slow_once(*arguments, **anchor):
        monkeypatch.setattr(Client, "messages", read)
        page = await read(*arguments, **anchor)
        has_read.set()
        await may_go_on.wait()
        return page

    read, has_read, may_go_on = Client.messages, anyio.Event(), anyio.Event()
    async with serve():
        monkeypatch.setattr(Client, "messages", slow_once)
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "one")
        await clock.until(has_read.is_set, within=60)
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await simulator.say(channel, "two")
        await clock.advance(10)
        may_go_on.set()
        await clock.settle()
        simulator.history_is_down = False
        await shows(channel, ["re: one", "re: two"])


async def test_refused_reads_stay_under_half_of_a_ban(serve, simulator, clock, meet, reads):
    async with serve():
        await meet(100)
        simulator.history_is_down = True
        simulator.gateway.lose_sessions()
        await clock.until(reads, within=60)
        await clock.advance(6)
    assert len(reads()) <= 5000 / 600 * 7


async def test_a_gap_that_the_last_release_stored_is_read(
    serve, simulator, clock, shows, meet, monkeypatch
):
    def one_gap_for_all(self, channels, start, now):
        return {"gap:direct": start}

    async with serve() as host:
        (person,) = await meet(1)
        with monkeypatch.context() as patch:
            patch.setattr(Gaps, "_direct", one_gap_for_all)
            simulator.gateway.lose_sessions()
            await simulator.say(person, "missed")
            await clock.advance(30)
            await crash(host)
    assert simulator.chats.texts(person) == ["re: hi"]
    async with serve():
        await shows(person, ["re: hi", "re: missed"])
    assert simulator.gateway.resumes == 1


async def test_strangers_leave_a_bounded_state_and_push_out_nobody_who_was_answered(
    serve, simulator, clock, shows, reads, witness, msglife_store
):
    friend, allowed = simulator.direct_conversation, [simulator.guild.person["id"]]
    async with serve(allow_from=allowed):
        await simulator.say(friend, "before")
        await shows(friend, ["re: before"])
        for number in range(3 * MOST_UNANSWERED):
            await simulator.say(f"@{simulator.guild.new_user('stranger')['id']}", str(number))
        await clock.until(lambda: (str(number), "not_allowed") in witness.dropped, within=0)
    with closing(sqlite3.connect(msglife_store)) as store:
        (rows,) = store.execute("SELECT count(*) FROM msglife_state").fetchone()
    await simulator.say(friend, "missed")
    clock.jump(HOUR)
    async with serve(allow_from=allowed):
        await shows(friend, ["re: before", "re: missed"])
        await clock.advance(30)
    assert rows < 20
    assert len(reads()) == MOST_UNANSWERED + 1


async def test_somebody_who_was_heard_and_not_answered_is_caught_up_with(heard, simulator, clock):
    async with heard(1):
        await simulator.say(simulator.direct_conversation, "before")
    await simulator.say(simulator.direct_conversation, "missed")
    clock.jump(HOUR)
    async with heard(1) as turns:
        pass
    assert turns[0].text == "missed"
