"""What a check needs of an account that a `Host` offers no program."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from attrs import evolve

from ... import Host
from ..._host.ownership import Ownership
from ..._host.receiver import Receiver
from ..._model.addresses import split_address
from ..._runtime.tasks import Tasks
from ..._store import accounts
from ...sdk import Call, Capability, Sender
from .watching import Watch, WatchedChannel


class CheckedAccount:
    """Make it before the host starts, since it puts a watch on the account's channel."""

    def __init__(self, host: Host, address: str) -> None:
        self.name, conversation = split_address(address)
        if self.name not in host._accounts.loaded:
            raise host._accounts.why_unusable(self.name)
        account = host._accounts.loaded[self.name]
        self.watch = Watch(account.channel.resolve_address(conversation))
        self.address = f"{self.name}:{self.watch.conversation}"
        self.plugin_name = account.plugin_name
        self.profile = account.channel.profile
        self.options = account.options
        self.receives = account.channel.receives
        self._host = host
        self._channel = WatchedChannel(account.channel, self.watch)
        self._account = host._accounts.loaded[self.name] = evolve(account, channel=self._channel)

    @property
    def declared(self) -> frozenset[Capability]:
        return self._channel.capabilities

    @property
    def is_owned_here(self) -> bool:
        return self._ownership.owned.value is not None

    @property
    def needs_another_server(self) -> bool:
        """Its events come by webhook, and it has no listener of its own."""
        has_webhook = self.options.public_url or "receive" not in self._channel.hooks
        return bool(has_webhook and not self.options.listen)

    def can(self, capability: Capability) -> bool:
        """In this chat. Some channels know only once they are open."""
        return capability in self._channel.capabilities_in(self.watch.conversation)

    def allows(self, sender: Sender) -> bool:
        return self._account.allows(sender)

    def redact(self, text: str) -> str:
        return self._channel.guard.redact(text)

    async def show_typing(self) -> None:
        await self._channel.typing(self.watch.conversation, None, self._ownership.hosted.context)

    async def look_up(self, call: Call) -> object:
        doubted = evolve(call, maybe_posted=True)
        return await self._channel.reconcile(doubted, self._ownership.hosted.context)

    async def serving_since(self) -> float | None:
        """When a bot first received for this account from this store."""
        record = await self._host._runtime.store.read(partial(accounts.get, name=self.name))
        return record.serving_since

    @asynccontextmanager
    async def receiving(self) -> AsyncIterator[None]:
        """Journal events and run no turn, as `serve` cannot. It ends early with the ownership."""
        hosted, owned = self._ownership.hosted, self._ownership.owned.value
        intake, context = hosted.intake, hosted.context
        intake.serving_since = await self.serving_since() or context.clock.now()
        if owned is None or "receive" not in self._channel.hooks:
            yield
            return
        receiver = Receiver(
            self._channel, context, intake, owned.lifecycle, owned.connection, hosted.health
        )
        async with Tasks(owned.tasks) as tasks:
            tasks.start(receiver.run(tasks))
            yield

    @property
    def _ownership(self) -> Ownership:
        return self._host._router.ownership(self.name)
