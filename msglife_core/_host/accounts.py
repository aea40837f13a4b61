"""Which accounts a host has."""

from collections.abc import Mapping

from .._model.errors import ConfigError, MsglifeError
from .._plugins import tenants
from .._plugins.account import Account
from .._plugins.loading import BrokenPlugin, load_account
from .._plugins.settings import no_such_account
from .._store.store import Store


class Accounts:
    """The accounts that a host was given, and those added since. They outlast each of its runs."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self.loaded: dict[str, Account] = {}
        self.broken: dict[str, BrokenPlugin] = {}
        self._unpublished: set[str] = set()
        for name, settings in given.items():
            try:
                self.loaded[name] = load_account(name, settings)
            except BrokenPlugin as error:
                self.broken[name] = error

    @property
    def names(self) -> list[str]:
        return [*self.loaded, *self.broken]

    def why_unusable(self, name: str) -> MsglifeError:
        return self.broken.get(name) or no_such_account(name, self.names)

    def receivers(self) -> list[Account]:
        """Raises `ConfigError` if one lacks a credential, or if there are accounts and none can."""
        receivers = [account for account in self.loaded.values() if account.channel.receives]
        for account in receivers:
            if account.missing_secret:
                raise ConfigError(account.missing_secret)
        if self.names and not receivers:
            raise next(iter(self.broken.values()), ConfigError("No account can receive messages."))
        return receivers

    def add(self, name: str, settings: object) -> Account:
        account = self.loaded[name] = load_account(name, settings)
        self.broken.pop(name, None)
        self._unpublished.add(name)
        return account

    def remove(self, name: str) -> Account | None:
        """None if its plugin was broken, so that it never ran."""
        if self.broken.pop(name, None):
            return None
        if name not in self.loaded:
            raise no_such_account(name, self.names)
        self._unpublished.add(name)
        return self.loaded.pop(name)

    async def publish(self, store: Store, *names: str) -> None:
        """Tell other processes of the named accounts. With no name, of all that have changed."""
        for name in names or list(self._unpublished):
            await tenants.publish(store, name, self.loaded.get(name))
            self._unpublished.discard(name)
