"""Core's tests of broadcasts and changes on this store, and changes in a caller's transaction."""

import runpy
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest

from msglife_core import Outbox
from msglife_core.testing import Fault

# A copy of this folder that is outside the checkout has only the tests below.
for name in ("test_broadcasts.py", "test_changes.py"):
    if (path := Path(__file__).parent / "../../../tests/outbound" / name).exists():
        found = runpy.run_path(str(path)).items()
        globals().update({key: value for key, value in found if not key.startswith("__")})


def later(clock, seconds):
    return datetime.fromtimestamp(clock.now() + seconds, UTC)


@pytest.fixture
async def host(start_host, chat):
    async with start_host(chat) as running:
        yield running


@pytest.fixture(params=["sync", "async"])
async def connection(request, server_url, host):
    if request.param == "sync":
        with psycopg.connect(server_url) as opened:
            yield opened
    else:
        async with await psycopg.AsyncConnection.connect(server_url) as opened:
            yield opened


async def end(connection, how):
    if awaitable := getattr(connection, how)():
        await awaitable


async def test_changes_commit_or_roll_back_with_their_transaction(host, chat, clock, connection):
    chat.faults.inject(Fault.NOT_FOUND, conversation="gone")
    for key in ("cancelled", "moved"):
        await host.enqueue(f"bot:{key}", key, key=key, send_at=later(clock, 600))
    for how, shown in (("rollback", []), ("commit", ["moved", "2%", "alert"])):
        joined = {"connection": connection}
        assert await host.cancel("bot:cancelled", key="cancelled", **joined)
        assert await host.reschedule("bot:moved", key="moved", send_at=later(clock, 0), **joined)
        for text in ("1%", "2%"):
            await host.upsert("bot:status", text, key="job", **joined)
        await host.enqueue("bot:gone", "alert", fallback=["bot:spare"], **joined)
        await end(connection, how)
        await chat.idle(host)
        assert chat.texts("moved") + chat.texts("status") + chat.texts("spare") == shown
    await clock.advance(700)
    assert chat.texts("cancelled") == []


@pytest.mark.parametrize(("how", "shown"), [("commit", []), ("rollback", ["due", "throttled"])])
async def test_an_open_cancellation_holds_up_only_its_own_message(
    host, chat, clock, connection, how, shown, caplog
):
    chat.faults.inject(Fault.RATE_LIMIT, conversation="throttled", seconds=5)
    await host.enqueue("bot:throttled", "throttled", key="throttled")
    for key in ("due", "other"):
        await host.enqueue(f"bot:{key}", key, key=key, send_at=later(clock, 5))
    await clock.settle()
    for key in ("due", "throttled"):
        assert await host.cancel(f"bot:{key}", key=key, connection=connection)

    await clock.advance(7)
    assert (await host.send(chat.address, "meanwhile", timeout=5)).status == "sent"
    assert (chat.texts("other"), chat.texts("due"), chat.texts("throttled")) == (["other"], [], [])
    await end(connection, how)
    await clock.advance(3)
    await chat.idle(host)
    assert chat.texts("due") + chat.texts("throttled") == shown
    assert not caplog.records


def test_they_join_django_s_transaction(msglife_store, django_db):
    from django.db import transaction

    noon = datetime(2999, 1, 1, tzinfo=UTC)
    with Outbox(msglife_store, {"console": {}}) as outbox:
        joined = {"key": "k", "connection": django_db.connection}
        queued = outbox.enqueue("console:me", "later", key="k", send_at=noon)
        with transaction.atomic():
            assert outbox.reschedule("console:me", send_at=noon, **joined)
            assert outbox.cancel("console:me", **joined)
            assert outbox.upsert("console:you", "1%", **joined).status == "queued"
            assert outbox.result(queued.id).status == "queued"
        assert outbox.result(queued.id).status == "suppressed"
    django_db.connection.close()
