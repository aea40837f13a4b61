"""Making sure that an account's credentials are those of the bot whose work the store holds."""

from functools import partial

from .._model.errors import ConfigError
from .._model.profile import Identity
from .._store import accounts, inbox, intents, turns
from .._store.accounts import AccountRecord
from .._store.owned import OwnedStore
from .._store.state import Kind
from .._store.work import Transaction


class IdentityCheck:
    """Never lets one bot deliver another's queue. If there is no queue, the new bot takes over."""

    def __init__(self, store: OwnedStore, record: AccountRecord) -> None:
        self.is_needed = record.identity is not None and record.vetted_for != record.fingerprint
        """The settings have changed, so the credentials may be another bot's."""
        self.complaint: str | None = None
        self._store = store
        self._record = record

    async def check(self, identity: Identity | None) -> None:
        """Raise `ConfigError` if this is a new bot, and the stored one has unfinished work."""
        record, store = self._record, self._store
        known = record.identity, record.identity_name, record.vetted_for
        if identity and (identity.id, identity.name, record.fingerprint) != known:
            is_another = record.identity not in (None, identity.id)
            adopted = await store.write_until_committed(partial(self._adopt, identity, is_another))
            if adopted is None:
                self.complaint = (
                    f"Account {record.name} has unfinished work of the bot "
                    f"{record.identity_name or record.identity}, but these credentials are "
                    f"{identity.name or identity.id}'s; use another account name or store."
                )
                raise ConfigError(self.complaint)
            if is_another:
                store.cache[Kind.CHANNEL].clear()
            self._record = adopted
        self.is_needed, self.complaint = False, None

    def _adopt(self, identity: Identity, is_another: bool, tx: Transaction) -> AccountRecord | None:
        name = self._record.name
        if is_another:
            if intents.has_unfinished(tx, name) or turns.has_unfinished(tx, name):
                return None
            inbox.forget_identities(tx, name)
            accounts.update(tx, name, serving_since=None)
        accounts.update(
            tx,
            name,
            identity=identity.id,
            identity_name=identity.name,
            vetted_for=self._record.fingerprint,
        )
        return accounts.get(tx, name)
