"""Receiving through as many shards as Discord demands."""

import logging
from functools import partial

import anyio

from msglife_core.sdk import ConfigError, Context, FailureKind, Inbox, PlatformError

from .backfill import Backfill
from .client import Client
from .directory import Directory
from .dispatches import Dispatches, without_session
from .gaps import Gaps, resharding
from .gateway import Gateway, ShardRefused
from .inbound import Reader
from .interactions import Interactions
from .session_starts import SessionStarts
from .settings import Settings
from .shard import Shard, all_shards

logger = logging.getLogger("msglife.discord")

_SHARDS = "shards"
_LONGEST_BACKOFF = 60


class Receiver:
    """It has one shard until the Gateway refuses that, and then as many as Discord recommends."""

    def __init__(
        self,
        settings: Settings,
        client: Client,
        directory: Directory,
        interactions: Interactions,
        inbox: Inbox,
        context: Context,
    ) -> None:
        self._client = client
        self._directory = directory
        self._inbox = inbox
        self._context = context
        self._backfill = Backfill(client, Reader(directory, context), inbox, context)
        starts = SessionStarts(client, inbox, context)
        self._new_gateway = partial(Gateway, settings, client, starts, inbox, context)
        self._new_dispatches = partial(
            Dispatches, settings, client, directory, interactions, self._backfill, inbox, context
        )

    async def run(self) -> None:
        since = self._inbox.serving_since + self._client.skew
        gaps = Gaps(self._context.state, self._shards()[0])
        if changes := gaps.starting(self._directory.direct_channels(), since, self._client.now()):
            await self._backfill.accept([], changes)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._backfill.run)
            while True:
                try:
                    await self._run_shards()
                except* ShardRefused:
                    await self._reshard()

    def _shards(self) -> list[Shard]:
        return all_shards(self._context.state.get(_SHARDS, 1))

    async def _run_shards(self) -> None:
        async with anyio.create_task_group() as tasks:
            gateways = [
                self._new_gateway(shard, self._new_dispatches(shard), tasks)
                for shard in self._shards()
            ]
            for gateway in gateways:
                tasks.start_soon(self._keep_connected, gateway, gateways)

    async def _keep_connected(self, gateway: Gateway, gateways: list[Gateway]) -> None:
        """Core would restart every shard, so it hears of a failure only when all have failed."""
        while True:
            try:
                await gateway.run()
            except PlatformError as error:
                failure = error.failure
                if failure.kind is FailureKind.AUTH or all(each.failures for each in gateways):
                    raise
            if gateway.failures.bit_count() == 1:
                account, index = self._context.account, gateway.shard.index
                logger.warning(
                    "Shard %d of account %s is reconnecting: %s", index, account, failure
                )
            backoff = min(2 ** (gateway.failures - 1), _LONGEST_BACKOFF)
            await self._context.clock.sleep(max(backoff, failure.retry_after or 0))

    async def _reshard(self) -> None:
        old, count = self._shards(), (await self._client.read("/gateway/bot"))["shards"]
        if count == len(old):
            raise ConfigError(
                f"The Gateway demands other sharding, though Discord recommends {count}, "
                "which is the number of shards in use."
            )
        changes = {_SHARDS: count, **resharding(self._context.state, old, all_shards(count))}
        for shard in old:
            changes |= without_session(shard)
        await self._inbox.accept([], state=changes)
