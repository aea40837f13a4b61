"""Where a transaction id stops protecting a send, and what happens then."""

import anyio
import pytest

from msglife_core.testing import Fault, crash

DAY = 24 * 3600


@pytest.fixture
def cut_short(start_host, matrix, room, to, until):
    """Crashes a host during a send, and gives the send's id."""

    async def cut_short(fault, **settings):
        before = len(matrix.faults.requests)
        matrix.faults.inject(fault)
        async with start_host(matrix, **settings) as host:
            queued = await host.enqueue(to, "in doubt", ttl=10 * DAY)
            await until(lambda: len(matrix.faults.requests) > before)
            await until(lambda: not fault.posts_first or "in doubt" in matrix.chats.texts(room))
            await crash(host)
        return queued.id

    return cut_short


@pytest.fixture
def recover(start_host, matrix, clock):
    async def recover(id, **settings):
        async with start_host(matrix, **settings) as host:
            return await clock.run(host.result(id, wait=DAY), timeout=60)

    return recover


async def test_a_repeat_is_harmless_after_the_server_was_killed_too(
    matrix, room, cut_short, recover
):
    id = await cut_short(Fault.POST_THEN_STALL)
    matrix.server.kill()
    await anyio.to_thread.run_sync(matrix.server.start)
    result = await recover(id)

    (shown,) = matrix.chats.from_bot(room)
    assert result.receipt.primary_id == shown.id
    assert len(matrix.faults.requests) == 2


async def test_after_a_new_login_it_is_looked_for_and_not_repeated(
    matrix, room, cut_short, recover
):
    id = await cut_short(Fault.POST_THEN_STALL)
    await matrix.bot.log_in_again()
    result = await recover(id)

    (shown,) = matrix.chats.from_bot(room)
    assert result.receipt.primary_id == shown.id
    assert len(matrix.faults.requests) == 1


async def test_a_token_with_no_device_repeats_nothing(matrix, room, cut_short, recover):
    admin = await matrix.new_user("Admin", admin=True)
    login = await admin.call("POST", f"/_synapse/admin/v1/users/{matrix.bot.id}/login", {})
    id = await cut_short(Fault.POST_THEN_STALL, token=login["access_token"])
    result = await recover(id, token=login["access_token"])

    assert (result.status, len(matrix.faults.requests)) == ("sent", 1)


async def test_a_day_later_it_is_found_beyond_the_first_page(
    matrix, room, cut_short, recover, clock, monkeypatch
):
    monkeypatch.setattr("msglife_matrix.client._PAGE_SIZE", 2)
    id = await cut_short(Fault.POST_THEN_STALL)
    (shown,) = matrix.chats.from_bot(room)
    for number in range(4):
        await matrix.bot.write(room, f"from another program {number}")
    await matrix.person.post(room, shown.wire)
    clock.jump(DAY)
    result = await recover(id)

    assert (result.receipt.primary_id, len(matrix.faults.requests)) == (shown.id, 1)


class TestWithoutTransactions:
    @pytest.fixture(autouse=True)
    async def older_message(self, matrix, room):
        await matrix.bot.write(room, "older")
        await anyio.sleep(0.5)

    async def test_what_history_proves_absent_is_sent(self, start_host, matrix, room, cut_short):
        settings = {"transaction_window": 0, "lands_within": 0}
        id = await cut_short(Fault.STALL, **settings)
        async with start_host(matrix, **settings) as host:
            assert (await host.result(id, wait=60)).status == "sent"

        assert matrix.chats.texts(room) == ["older", "in doubt"]

    async def test_what_a_moderator_removed_is_not_sent_again(
        self, matrix, room, cut_short, recover
    ):
        settings = {"transaction_window": 0, "lands_within": 0}
        id = await cut_short(Fault.POST_THEN_STALL, **settings)
        await matrix.person.redact(room, matrix.chats.from_bot(room)[-1].id)
        result = await recover(id, **settings)

        assert (result.status, len(matrix.faults.requests)) == ("unknown_after_send", 1)


async def test_history_with_nothing_older_proves_nothing(matrix, cut_short, recover):
    settings = {"transaction_window": 0, "lands_within": 0}
    result = await recover(await cut_short(Fault.STALL, **settings), **settings)

    assert (result.status, len(matrix.faults.requests)) == ("unknown_after_send", 1)


async def test_a_held_send_is_settled_when_it_shows_in_a_sync(
    matrix, cut_short, recover, serve, until
):
    async with serve(transaction_window=0):
        pass
    id = await cut_short(Fault.POST_THEN_STALL, transaction_window=0)
    matrix.broken["/messages"] = Fault.ERROR
    assert (await recover(id)).status == "unknown_after_send"

    async with serve() as host:
        assert (await host.result(id)).status == "sent"
