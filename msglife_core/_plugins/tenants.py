"""Accounts that one process adds at run time, and that others know of through the store."""

import json
from functools import partial

from attrs import evolve

from .._model.errors import ConfigError
from .._store import accounts
from .._store.store import Store
from .account import Account
from .loading import load_account


async def publish(store: Store, name: str, account: Account | None) -> None:
    """Store a tenant's shareable settings. With no `account`, remove them."""
    settings = json.dumps(account.shareable, sort_keys=True) if account else None
    await store.write(partial(accounts.update, name=name, settings=settings))


async def settings_of(store: Store, name: str) -> str | None:
    """A tenant's settings as they were published. None if the account is not a tenant."""
    return (await store.read(partial(accounts.get, name=name))).settings


def load(name: str, published: str) -> Account:
    """Load a tenant without credentials, so this process can accept its messages but not own it."""
    origin = f"Account {name} was added by another process"
    if not (settings := json.loads(published)):
        raise ConfigError(f"{origin}, with a channel that is not an installed plugin's.")
    try:
        account = load_account(name, settings)
    except ConfigError as error:
        raise ConfigError(f"{origin}, and cannot be used from this one. {error}") from None
    return evolve(account, missing_secret=f"{origin}, which alone has its credentials.")
