import asyncio
import gc
from unittest.mock import MagicMock

import pytest

from msglife_core import MsglifeError
from msglife_core._host.receiver import Receiver
from msglife_core._runtime.tasks import Tasks
from msglife_core._runtime.wakeup import Wakeup


@pytest.mark.parametrize("rounds", range(1, 6))
async def test_a_source_that_fails_as_its_account_is_lost_logs_no_traceback(rounds, caplog):
    async def receive(inbox, context):
        failures.append(True)
        raise MsglifeError("This host has lost the account.")

    async def lose_the_account():
        lifecycle = MagicMock(changed=Wakeup(), is_open=True)
        connection = MagicMock(wait_after=lambda *_: 0)
        parts = MagicMock(receive=receive), MagicMock(), MagicMock(), lifecycle, connection
        async with Tasks() as tasks:
            tasks.start(Receiver(*parts, MagicMock()).run(tasks))
            while not failures:
                await asyncio.sleep(0)
            for _ in range(rounds - 1):
                await asyncio.sleep(0)

    failures = []
    await lose_the_account()
    gc.collect()
    assert not caplog.records
