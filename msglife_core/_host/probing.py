"""A host whose channels can be watched and tried outside a turn, as `msglife check` does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from attrs import evolve

from .._plugins.account import Account
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._runtime.tasks import Tasks
from .._store import accounts
from .host import Host
from .receiver import Receiver


class ProbingHost(Host):
    """Each method takes an account's name."""

    def account(self, name: str) -> Account:
        if name not in self._accounts.loaded:
            raise self._accounts.why_unusable(name)
        return self._accounts.loaded[name]

    def replace_channel(self, name: str, channel: Channel) -> None:
        """Before the host starts."""
        self._accounts.loaded[name] = evolve(self.account(name), channel=channel)

    def owns(self, name: str) -> bool:
        return self._router.ownership(name).owned.value is not None

    def context(self, name: str) -> Context:
        return self._router.ownership(name).hosted.context

    async def serving_since(self, name: str) -> float | None:
        """When a bot first received for the account from this store."""
        return (await self._runtime.store.read(partial(accounts.get, name=name))).serving_since

    @asynccontextmanager
    async def receiving(self, name: str) -> AsyncIterator[None]:
        """Journal events and run no turn, as `serve` cannot. It ends early with the ownership."""
        ownership = self._router.ownership(name)
        hosted, owned = ownership.hosted, ownership.owned.value
        channel, intake, context = hosted.account.channel, hosted.intake, hosted.context
        intake.serving_since = await self.serving_since(name) or context.clock.now()
        if owned is None or "receive" not in channel.hooks:
            yield
            return
        receiver = Receiver(
            channel, context, intake, owned.lifecycle, owned.connection, hosted.health
        )
        async with Tasks(owned.tasks) as tasks:
            tasks.start(receiver.run(tasks))
            yield
