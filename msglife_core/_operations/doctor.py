"""Checking the store, the plugins and the credentials."""

import stat
import sys
from collections.abc import AsyncIterator, MutableMapping
from functools import partial
from typing import Any

import anyio
import attrs

from .._model.errors import ConfigError, StoreError
from .._model.failure import FailureKind
from .._model.jsontype import Json
from .._model.profile import AccountState, Identity
from .._plugins.account import Account
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import original_error
from .._plugins.settings import variable_for
from .._store import accounts, state
from .._store.accounts import AccountRecord
from .._store.database import Database
from .._store.sqlite import files
from .._store.sqlite.database import SqliteDatabase
from .._store.state import Kind
from .._store.state_cache import StateCache
from .context import AdminContext, ManagedAccount
from .records import Finding

_SECONDS_BETWEEN_LOOKS = 0.02
_TRIED = (AccountState.READY, AccountState.UNREACHABLE, AccountState.PAUSED)


async def examine(context: AdminContext, timeout: float) -> list[Finding]:
    findings = [finding async for finding in _check_store(context.store.database)]
    for name, error in context.broken.items():
        findings.append(Finding(name, str(error), "Reinstall or upgrade it.", is_fault=True))
    credentials: dict[str, Finding] = {}

    async def check(managed: ManagedAccount) -> None:
        credentials[managed.account.name] = await _check_credentials(context, managed, timeout)

    async with anyio.create_task_group() as tasks:
        for managed in context.accounts.values():
            tasks.start_soon(check, managed)
    for name, managed in context.accounts.items():
        findings.append(credentials[name])
        if _admits_nobody(managed.account):
            remedy = (
                "To receive, start `msglife run` and write to the bot: it prints the line to add."
            )
            findings.append(Finding(name, "It has no allow_from, so it answers nobody.", remedy))
    return findings


async def _check_store(database: Database) -> AsyncIterator[Finding]:
    """It has been opened and written to, or the host would not be running."""
    if isinstance(database, SqliteDatabase):
        path = database.path
        try:
            damage = await anyio.to_thread.run_sync(files.damage_in, path)
        except StoreError:
            damage = "it cannot be read"
        if damage:
            remedy = "Stop the bot, and run `msglife restore FILE` with a backup."
            yield Finding("store", f"{path} is corrupt: {damage}.", remedy, is_fault=True)
            return
        if sys.platform != "win32" and path.stat().st_mode & (stat.S_IROTH | stat.S_IWOTH):
            remedy = "Take their permission away, with chmod o-rw."
            yield Finding("store", f"Every user can read {path}.", remedy, is_fault=True)
            return
    yield Finding("store", f"{database.name} is in order.")


async def _check_credentials(
    context: AdminContext, managed: ManagedAccount, timeout: float
) -> Finding:
    account, name = managed.account, managed.account.name
    if account.missing_secret:
        return Finding(name, account.missing_secret, is_fault=True)
    stored = await context.store.read(partial(state.load, account=name))
    trial = _TrialContext(managed.context, StateCache(name, stored)[Kind.CHANNEL])
    try:
        with anyio.fail_after(timeout):
            record = await _record_once_tried(context, managed)
            owner_knows = (
                record.fingerprint == account.fingerprint
                and not record.paused_by
                and await context.store.database.is_owned(name)
            )
            # Some platforms drop a session when a second one opens, so the owner's word is taken.
            if owner_knows and record.state in _TRIED:
                return _owners_word(record)
            identity = await _try_channel(account.channel, trial)
    except StoreError:
        raise
    except Exception as error:
        return _diagnose(account, error, used_http=trial.used_http)

    if identity and record.identity not in (None, identity.id):
        return Finding(
            name,
            f"The credentials are {identity.name or identity.id}'s, but the store knows this "
            f"account as {record.identity_name or record.identity}.",
            "While that bot has unfinished work, use another account name or store.",
            is_fault=True,
        )
    return Finding(
        name,
        _works_as(identity.name or identity.id if identity else None),
        _how_to_go_on(account, record),
    )


async def _record_once_tried(context: AdminContext, managed: ManagedAccount) -> AccountRecord:
    """If this host owns the account, its own connection is the one to open."""
    if managed.lifecycle:
        managed.lifecycle.want()
    while True:
        record = await context.store.read(partial(accounts.get, name=managed.account.name))
        if not managed.lifecycle or record.state not in (None, AccountState.IDLE):
            return record
        await anyio.sleep(_SECONDS_BETWEEN_LOOKS)


async def _try_channel(channel: Channel, context: Any) -> Identity | None:
    """Open it and make its harmless call. Nothing is received, sent or stored."""
    async with channel.open(context):
        context.identity = identity = await channel.identify(context)
        if "probe" in channel.hooks:
            await channel.probe(context)
    return identity


@attrs.define
class _TrialContext:
    """An account's context for a process that does not own it: what it changes is thrown away."""

    _real: Context
    state: MutableMapping[str, Json]
    identity: Identity | None = None
    used_http: bool = False

    async def save(self) -> None: ...

    def hold(self, scope: str, seconds: float) -> None: ...

    def __getattr__(self, name: str) -> object:
        self.used_http |= name == "http"
        return getattr(self._real, name)


def _owners_word(record: AccountRecord) -> Finding:
    owner = f"process {record.owner_pid}"
    if record.state == AccountState.READY:
        return Finding(record.name, f"{_works_as(record.detail)} It runs in {owner}.")
    fault, why = partial(Finding, record.name, is_fault=True), (record.detail or "").rstrip(".")
    if record.state == AccountState.PAUSED:
        # For a fault in the set-up, which may show only in receiving, and so not in a trial.
        remedy = f"Once that is mended, run `msglife resume {record.name}`."
        return fault(f"Its owner, {owner}, has paused it: {why}.", remedy)
    remedy = "It keeps trying, and goes on once that is mended."
    return fault(f"Its owner, {owner}, is in trouble with the platform: {why}.", remedy)


def _diagnose(account: Account, error: Exception, *, used_http: bool) -> Finding:
    name, failure = account.name, account.channel.guard.explain(error)
    cause = original_error(error)
    fault, why = partial(Finding, name, is_fault=True), failure.detail.removesuffix(".")
    if isinstance(cause, ConfigError):
        return fault(f"{why}.")
    if failure.kind is FailureKind.AUTH:
        remedy = (
            f"Put new ones under [channels.{name}] or in its {variable_for(name, '')} variables, "
            "and run `msglife doctor` again."
        )
        return fault(f"The platform refuses its credentials: {why}.", remedy)
    why = "no answer in time" if isinstance(cause, TimeoutError) else why
    # A refusal, or a program that will not start, is explained in the channel's own words.
    may_be_network = used_http and failure.kind in (FailureKind.TRANSIENT, FailureKind.UNKNOWN)
    remedy = f"Check the network, and any URL or proxy under [channels.{name}]."
    return fault(f"The platform cannot be reached: {why}.", remedy if may_be_network else "")


def _works_as(who: str | None) -> str:
    return f"Its credentials work, as {who}." if who else "Its channel opens."


def _how_to_go_on(account: Account, record: AccountRecord) -> str:
    if not record.paused_by:
        return ""
    if record.fingerprint == account.fingerprint or record.paused_by == accounts.PausedBy.OPERATOR:
        return f"It is paused; run `msglife resume {account.name}`."
    return "The bot has yet to use them; stop it if it runs, and start `msglife run`."


def _admits_nobody(account: Account) -> bool:
    channel = account.channel
    return channel.receives and not account.options.allow_from and not channel.profile.is_local
