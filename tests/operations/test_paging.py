"""However a search finds its rows, pages give each row that matches, once and in order."""

import random
from datetime import UTC, datetime
from itertools import product

import pytest

from msglife_core.testing import Fault


async def every_page(box, **where):
    page = await box.page(limit=3, **where)
    rows = list(page.items)
    while page.next:
        page = await box.page(limit=3, cursor=page.next, **where)
        rows += page.items
    return rows


@pytest.mark.parametrize(("rows_per_step", "patience"), [(5000, 60), (2, 60), (2, 0)])
async def test_pages_agree_with_filtering_everything(
    start_host, chat, clock, listed, monkeypatch, rows_per_step, patience
):
    async def handler(turn):
        return None if turn.text == "silent" else "reply"

    chance = random.Random(1)
    chat.faults.inject(Fault.NOT_FOUND, conversation="gone", times=100)
    async with start_host(chat, handler=handler) as bot:
        for number in range(24):
            if number == 12:
                noon = datetime.fromtimestamp(clock.now() - 1, UTC)
            room = chance.choice(["a", "a", "b", "gone"])
            await chat.say(room, chance.choice(["silent", "hello", "hello"]))
            await bot.send(f"bot:{room}", "news")
            await chat.idle(bot)
            await clock.advance(60)
        outbox, inbox = bot.operator.outbox, bot.operator.inbox
        messages = await listed(outbox)
        events = await listed(inbox, status="done")
        assert len(events) == 24
        monkeypatch.setattr("msglife_core._store.search.ROWS_PER_STEP", rows_per_step)
        monkeypatch.setattr("msglife_core._operations.paging._SECONDS_TO_FILL_A_PAGE", patience)

        ages = [{}, {"older_than": noon}, {"newer_than": noon}]
        for place, age in product([None, "bot", "bot:a", "bot:gone"], ages):

            def is_meant(address, at, place=place, age=age):
                is_there = place in (None, "bot", address)
                return is_there and (not age or (at > noon) == ("newer_than" in age))

            for status in (None, "sent", "failed"):
                meant = [
                    m
                    for m in messages
                    if is_meant(m.to, m.created_at) and status in (None, m.state)
                ]
                where = {"to": place, "status": status, **age}
                assert await every_page(outbox, **where) == meant[::-1]
                assert await listed(outbox, last=4, **where) == meant[-4:]
                assert await outbox.count(**where) == len(meant)
            meant = [
                e for e in events if is_meant(e.address, e.received_at) and e.outcome != "answered"
            ]
            assert await every_page(inbox, source=place, **age) == meant[::-1]
            assert await listed(inbox, source=place, **age) == meant


@pytest.mark.parametrize(
    "arguments",
    [{"limit": 0}, {"limit": 501}, {"cursor": ""}, {"cursor": "-1"}, {"cursor": "9" * 5000}],
)
async def test_a_bad_limit_or_cursor_is_named(beside, arguments):
    async with beside() as host:
        for box in (host.operator.outbox, host.operator.inbox):
            with pytest.raises(ValueError, match=next(iter(arguments))):
                await box.page(**arguments)
