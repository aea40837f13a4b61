"""Retention, as a running host does it by itself."""

import apsw

from msglife_core import Host, Message
from msglife_core.testing import Fault

DAY = 24 * 3600


def ask(store, sql):
    return apsw.Connection(str(store)).execute(sql).get


async def test_the_file_stops_growing_under_steady_load(
    start_host, chat, clock, echo, msglife_store
):
    pages = []
    async with start_host(chat, handler=echo) as host:
        for period in range(24):
            for number in range(10):
                await chat.say(f"room{number}", "question " * 200)
                await host.enqueue(f"bot:room{number}", "news", key=f"{period}-{number:0400}")
            await host.enqueue(chat.address, Message("long " * 2000, attachments=bytes(50_000)))
            await chat.idle(host)
            clock.jump(4 * DAY)
            await clock.settle()
            pages.append(ask(msglife_store, "PRAGMA page_count"))

    # Keys last for 30 days, so it is full by the tenth period.
    assert pages[-1] - pages[11] <= 5 < pages[7] - pages[3], pages
    assert len(echo.turns) == 24 * 10


async def test_a_store_that_only_short_scripts_use_is_tidied_too(chat, clock, msglife_store):
    for _ in range(5):
        async with Host(msglife_store, {"bot": chat.account()}, worker=False, clock=clock) as cron:
            await cron.send(chat.address, Message("report", attachments=b"a,b"))
        clock.jump(8 * DAY)

    assert ask(msglife_store, "SELECT count(*) FROM msglife_intents") == 1
    assert ask(msglife_store, "SELECT count(*) FROM msglife_chunks") == 0


async def test_a_held_send_keeps_a_file_that_it_shares_with_one_that_arrived(
    start_host, chat, clock
):
    chat.faults.inject(Fault.HANG_UP)
    async with start_host(chat) as host:
        async with host.sending(chat.address) as sending:
            rendered = await sending.render(Message("report", attachments=b"a,b"))
            held, sent = await sending.send(rendered), await sending.send(rendered)
        clock.jump(40 * DAY)
        await clock.settle()
        await host.operator.outbox.resolve(held.id, sent=False)
        await chat.idle(host)

    assert (held.status, sent.status) == ("unknown_after_send", "sent")
    assert [message.files for message in chat.messages()] == [[("file", b"a,b")]] * 2


async def test_a_purge_spares_a_file_that_a_held_send_shares(start_host, chat):
    chat.faults.inject(Fault.HANG_UP)
    async with start_host(chat) as host:
        async with host.sending(chat.address) as sending:
            rendered = await sending.render(Message("report", attachments=b"a,b"))
            held, _ = await sending.send(rendered), await sending.send(rendered)
        assert await host.operator.outbox.purge() == 1
        await host.operator.outbox.resolve(held.id, sent=False)
        await chat.idle(host)

    assert [message.files for message in chat.messages()] == [[("file", b"a,b")]] * 2


async def test_a_dead_letter_keeps_its_attachment(start_host, chat, clock):
    async def read_aloud(turn):
        if is_broken:
            raise RuntimeError("a bug")
        return (await turn.attachments[0].read()).decode()

    is_broken = True
    async with start_host(chat, handler=read_aloud) as host:
        await chat.say("room", "read this", files={"notes.txt": b"the notes"})
        await clock.until(chat.texts)
        clock.jump(40 * DAY)
        await clock.settle()
        is_broken = False
        await host.operator.inbox.retry_all()
        await chat.idle(host)

    assert chat.texts()[1:] == ["the notes"]
