"""The store and the accounts, as an operator's actions reach them."""

from collections.abc import Iterable, Mapping

from attrs import Factory, frozen

from .._model.errors import AddressError, ConfigError
from .._outbound.demand import Demand
from .._plugins import tenants
from .._plugins.account import Account
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.lifecycle import Lifecycle
from .._plugins.settings import no_such_account
from .._runtime.clock import Clock
from .._store import counts
from .._store.search import Search
from .._store.store import Store
from .records import Refused


@frozen(eq=False)
class ManagedAccount:
    """An account that this process has configured, as an operator's actions need it."""

    account: Account
    context: Context
    demand: Demand
    lifecycle: Lifecycle | None
    """None unless this process owns it."""


@frozen(eq=False)
class AdminContext:
    """Finds an account's channel, be it configured here or added by another process."""

    store: Store
    clock: Clock
    accounts: Mapping[str, ManagedAccount]
    broken: Mapping[str, ConfigError]
    _tenants: dict[str, Channel | ConfigError] = Factory(dict)

    async def load_tenants(self, names: Iterable[str]) -> None:
        """Load the channel of each of these accounts that another process has added."""
        for name in set(names).difference(self.accounts, self.broken, self._tenants):
            if published := await tenants.settings_of(self.store, name):
                try:
                    self._tenants[name] = tenants.load(name, published).channel
                except ConfigError as error:
                    self._tenants[name] = error

    def find_channel(self, account: str) -> Channel | None:
        if managed := self.accounts.get(account):
            return managed.account.channel
        found = self._tenants.get(account)
        return found if isinstance(found, Channel) else None

    def channel_of(self, account: str) -> Channel:
        if channel := self.find_channel(account):
            return channel
        error = self.broken.get(account) or self._tenants.get(account)
        why = error or "It is not in this configuration."
        raise Refused(f"This needs account {account}'s channel. {why}")

    async def require_account(self, account: str) -> None:
        """An account that is no longer configured passes if the store still knows it."""
        await self.load_tenants([account])
        known = {*self.accounts, *self.broken, *self._tenants}
        # The second query is slower, but finds an account that has had work and never an owner.
        for query in (counts.account_names, counts.by_account):
            if account not in known:
                known.update(await self.store.read(query))
        if account not in known:
            raise no_such_account(account, known)

    async def narrow(self, rows: Search, where: str | None) -> Search:
        """Limit a search to an account, or to an address."""
        return rows if where is None else rows.within(*await self.resolve(where))

    async def resolve(self, where: str) -> tuple[str, str | None]:
        """The account that `where` names, and its conversation as the store spells that."""
        account, colon, conversation = where.partition(":")
        if colon and not conversation.strip():
            # A script's unset variable gives this, and must not cancel everybody's messages.
            raise AddressError(f"{where!r} names no conversation; for all of them, omit the colon.")
        await self.require_account(account)
        if conversation and (channel := self.find_channel(account)):
            conversation = channel.resolve_address(conversation)
        return account, conversation or None
