"""The account under check, and the chat that it is checked in."""

from contextlib import AbstractAsyncContextManager

from attrs import evolve

from .._host.probing import ProbingHost
from .._model.addresses import split_address
from ..sdk import Call, Capability, Sender
from ._watching import Watch, WatchedChannel


class CheckedAccount:
    """Make it before the host starts, since it puts a watch on the account's channel."""

    def __init__(self, host: ProbingHost, address: str) -> None:
        self.name, conversation = split_address(address)
        account = self._account = host.account(self.name)
        self.watch = Watch(account.channel.resolve_address(conversation))
        self.address = f"{self.name}:{self.watch.conversation}"
        self.plugin_name = account.plugin_name
        self.profile = account.channel.profile
        self.options = account.options
        self.receives = account.channel.receives
        self._host = host
        self._channel = WatchedChannel(account.channel, self.watch)
        host.replace_channel(self.name, self._channel)

    @property
    def declared(self) -> frozenset[Capability]:
        return self._channel.capabilities

    @property
    def is_owned_here(self) -> bool:
        return self._host.owns(self.name)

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
        await self._channel.typing(self.watch.conversation, None, self._host.context(self.name))

    async def look_up(self, call: Call) -> object:
        doubted = evolve(call, maybe_posted=True)
        return await self._channel.reconcile(doubted, self._host.context(self.name))

    async def serving_since(self) -> float | None:
        return await self._host.serving_since(self.name)

    def receiving(self) -> AbstractAsyncContextManager[None]:
        return self._host.receiving(self.name)
