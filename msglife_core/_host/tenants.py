"""Accounts that one process adds at run time, and that others know of through the store."""

import json
from functools import partial

from attrs import evolve

from .._plugins.account import Account
from .._plugins.loading import load_account
from .._store import accounts
from .._store.store import Store


async def publish(store: Store, name: str, account: Account | None) -> None:
    """With no account, take it off the list."""
    settings = json.dumps(account.shareable) if account else None
    await store.write(partial(accounts.update, name=name, settings=settings))


async def find(store: Store, name: str) -> Account | None:
    """It has no credentials, so this process can accept its messages but never own it."""
    record = await store.read(partial(accounts.get, name=name))
    if not (settings := json.loads(record.settings or "{}")):
        return None
    why = f"Account {name} was added by another process, which alone has its credentials."
    return evolve(load_account(name, settings), missing_secret=why)
