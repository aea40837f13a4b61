"""What the log says of a write that is refused for its lease."""

import asyncio
import logging

from msglife_core._store.leased import LeasedStore
from msglife_core.sdk.store import LeaseLost


async def test_an_account_is_not_said_to_wait_for_a_lease_that_is_lost(
    start_host, chat, clock, caplog
):
    def refuse(tx):
        raise LeaseLost("This host has lost account bot.")

    async with start_host(chat) as host:
        store = LeasedStore(host._runtime.store, "bot", None, clock)
        writing = asyncio.create_task(store.write_until_committed(refuse))
        await clock.advance(10)
        writing.cancel()
    assert caplog.record_tuples == [("msglife", logging.WARNING, "This host has lost account bot.")]
