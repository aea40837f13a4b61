"""The facade."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self, Unpack

from .._inbound.service import FAILURE_NOTICE_TEXT, Handler, Interrupt, Seats, Service
from .._live.options import SendOptions, check_timeout, policy_for
from .._live.sending import Sending
from .._model.clock import Clock
from .._model.errors import ConfigError, InvalidMessage, MsglifeError
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.profile import AccountState
from .._model.receipt import Result
from .._model.webhook import MediaResponse, WebhookResponse
from .._plugins.account import Account
from .._plugins.loading import BrokenPlugin, load_account, load_observer
from .._plugins.observers import Observers
from .._plugins.settings import no_such_account
from .._store import intents
from .._store.database import Database
from .._store.opening import database_for
from . import web
from .addresses import split_address
from .config import read_config
from .lifetime import Lifetime
from .runtime import Runtime
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .._operations.operator import Operator


class Host:
    """Sends and receives for some accounts, through one store. Use it with `async with`.

    Args:
        store: A URL or a SQLite file's path. By default, a file in the user's state folder.
        accounts: For each name, its settings as in `msglife.toml`, or a channel object.
        observers: Objects with observer hooks, or the names of installed ones.
        worker: Deliver whatever is queued for these accounts, by any process. If false, take
            an account only while one of this host's own sends waits for it.
        drain: On leaving, for how many seconds to go on sending what is due.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | Database | None = None,
        accounts: Mapping[str, object] | None = None,
        observers: Iterable[object] = (),
        *,
        worker: bool = True,
        drain: float = 5,
        clock: Clock | None = None,
    ) -> None:
        if isinstance(store, Mapping) or not isinstance(accounts, Mapping | None):
            raise ConfigError("Write Host(store=PATH_OR_URL, accounts={NAME: SETTINGS}).")
        if isinstance(observers, str) or not isinstance(observers, Iterable):
            raise ConfigError("observers must be a list.")
        self._database = database_for(store)
        self._observers = Observers(map(load_observer, observers))
        self._clock = clock or Clock()
        self._is_worker = worker
        self._drain = drain
        self._lifetime: Lifetime | None = None
        self._accounts: dict[str, Account] = {}
        self._broken: dict[str, BrokenPlugin] = {}
        for name, settings in (accounts or {}).items():
            try:
                self._accounts[name] = load_account(name, settings)
            except BrokenPlugin as error:
                self._broken[name] = error

    @classmethod
    def from_config(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        observers: Iterable[object] = (),
        worker: bool = True,
        drain: float = 5,
        clock: Clock | None = None,
    ) -> Self:
        """Read a TOML file and the environment. With no account in either, there is `console`.

        Without a path: `MSGLIFE_CONFIG`, else `msglife.toml` if the working folder has one.
        """
        config = read_config(path)
        observers = [*config.observers, *observers]
        return cls(
            config.store, config.accounts, observers, worker=worker, drain=drain, clock=clock
        )

    async def __aenter__(self) -> Self:
        if self._lifetime:
            raise RuntimeError("This host is already running.")
        lifetime = Lifetime(
            self._database,
            self._clock,
            self._observers,
            is_worker=self._is_worker,
            drain=self._drain,
        )
        runtime = await lifetime.start(self._accounts.values())
        self._lifetime = lifetime
        for name, error in self._broken.items():
            log.warning("Account %s is disabled. %s", name, error)
            tell = self._observers.account_state_changed
            runtime.services.tasks.start_soon(tell, name, AccountState.DISABLED, str(error))
        return self

    async def __aexit__(self, *_: object) -> None:
        assert self._lifetime
        try:
            await self._lifetime.stop()
        finally:
            self._lifetime = None

    @property
    def accounts(self) -> list[str]:
        return [*self._accounts, *self._broken]

    @property
    def operator(self) -> Operator:
        """Status, held sends, dead letters, pausing, checks and backups."""
        # Imported late, since a process that only sends starts sooner without it.
        from .._operations.desk import Desk
        from .._operations.operator import Operator

        def desk() -> Desk:
            outlets = {name: s.outlet for name, s in self._runtime.supervisors.items()}
            return Desk(self._database, self._clock, outlets, self._broken)

        return Operator(self._database, self._clock, desk)

    async def send(
        self, to: str, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Store a message, and wait up to `timeout` seconds for it to be delivered.

        Running out of time, or being cancelled, only stops the waiting.

        Raises:
            AddressError, InvalidMessage, ConfigError, StoreError: Nothing was accepted.
        """
        async with self._sending(to, timeout, options) as sending:
            return await sending.submit(content)

    async def enqueue(
        self,
        to: str,
        content: Content,
        *,
        connection: object = None,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Store a message, and return. On PostgreSQL, `connection` joins your transaction."""
        async with self._sending(to, 0, options) as sending:
            return await sending.submit(content, connection=connection)

    def sending(self, to: str, *, timeout: float = 30, **options: Unpack[SendOptions]) -> Sending:
        """`send`, step by step, as an `async with` context."""
        return self._sending(to, timeout, options)

    async def edit(
        self,
        to: str,
        message_id: str | int,
        content: str | Markdown | Message,
        *,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        async with self._sending(to, timeout, options) as sending:
            return await sending.edit(message_id, content)

    async def delete(
        self, to: str, message_id: str | int, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        async with self._sending(to, timeout, options) as sending:
            return await sending.delete(message_id)

    async def react(
        self,
        to: str,
        message_id: str | int,
        emoji: str,
        *,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        async with self._sending(to, timeout, options) as sending:
            return await sending.react(message_id, emoji)

    async def result(self, id: int, *, wait: float = 0) -> Result:
        """Where a stored message stands now, or once it settles within `wait` seconds."""
        stored = await self._runtime.services.database.read(lambda tx: intents.by_id(tx, id))
        if stored is None:
            raise InvalidMessage(f"The store has no message {id}.")
        return await self._supervisor(stored.account).outlet.result_of(stored, wait)

    async def serve(
        self,
        handler: Handler,
        *,
        interrupt: Interrupt | None = None,
        debounce: float = 0,
        prefix: str = "",
        attempts: int = 3,
        timeout: float = 600,
        concurrency: int = 64,
        failure_notice: str = FAILURE_NOTICE_TEXT,
        grace: float = 5,
    ) -> None:
        """Receive on every account that can, and answer each turn with `handler`.

        It runs until it is cancelled, the host is left, or every source has ended.

        Args:
            interrupt: A command such as "/stop", several, or a test of an `Event`. It cancels
                the conversation's running turn, and is then handled before what waits.
            debounce: Messages of one sender that are less than this far apart form one turn.
            prefix: Put before every reply.
            attempts: How often a turn may raise, time out or kill the process.
            timeout: Seconds for one run. Time spent waiting in `Turn.ask` restarts it.
            concurrency: The most handlers at once.
            failure_notice: What the person is told when a turn is given up. Empty for nothing.
            grace: On stopping, how long running turns get before they are put back.
        """
        receivers = [account for account in self._accounts.values() if account.channel.receives]
        for account in receivers:
            if account.missing_secret:
                raise ConfigError(account.missing_secret)
        if self.accounts and not receivers:
            raise next(iter(self._broken.values()), ConfigError("No account can receive messages."))
        if not all(isinstance(n, int | float) and n > 0 for n in (attempts, concurrency, timeout)):
            raise ValueError("attempts, concurrency and timeout must be positive numbers.")
        for account in receivers:
            if account.options.allow_from is None and not account.channel.profile.is_local:
                log.warning("Account %s answers nobody until its allow_from is set.", account.name)
        seats = Seats(concurrency)
        await self._runtime.serve(
            Service(
                handler,
                seats,
                interrupt,
                attempts,
                timeout,
                debounce,
                prefix,
                failure_notice,
                grace,
            )
        )

    async def handle_webhook(
        self, account: str, body: bytes, headers: Mapping[str, str]
    ) -> WebhookResponse:
        """Verify and journal a platform's request, and say what to answer. Give the raw body."""
        supervisor = self._runtime.supervisors.get(account)
        if supervisor is None:
            return WebhookResponse(503 if account in self._broken else 404)
        return await web.handle_webhook(supervisor, body, headers)

    async def open_media(
        self, account: str, token: str, *, head: bool = False
    ) -> MediaResponse | None:
        """The attachment at `PUBLIC_URL/ACCOUNT/media/TOKEN/NAME`, or None for a 404."""
        supervisor = self._runtime.supervisors.get(account)
        return await web.open_media(supervisor, token, head) if supervisor else None

    async def add_account(self, name: str, settings: object) -> None:
        """Add an account, or give one new settings, such as a token. Its queue is kept."""
        account = self._accounts[name] = load_account(name, settings)
        self._broken.pop(name, None)
        if self._lifetime:
            await self._runtime.add(account)

    async def remove_account(self, name: str) -> None:
        """Stop serving it. What is queued stays in the store."""
        if self._broken.pop(name, None):
            return
        if not self._accounts.pop(name, None):
            raise no_such_account(name, self.accounts)
        if self._lifetime:
            await self._runtime.remove(name, self._drain)

    @property
    def _runtime(self) -> Runtime:
        if self._lifetime is None or self._lifetime.runtime is None:
            raise MsglifeError("The host is not running; use it inside `async with`.")
        return self._lifetime.runtime

    def _supervisor(self, account: str) -> Supervisor:
        if supervisor := self._runtime.supervisors.get(account):
            return supervisor
        raise self._broken.get(account) or no_such_account(account, self.accounts)

    def _sending(self, to: str, wait: float, options: SendOptions) -> Sending:
        check_timeout(wait)
        name, conversation = split_address(to)
        outlet = self._supervisor(name).outlet
        conversation = outlet.account.channel.resolve_address(conversation)
        return Sending(outlet, conversation, policy_for(outlet.account, options), wait=wait)

    def _halt(self) -> None:
        if self._lifetime:
            self._lifetime.halt()

    async def _is_idle(self) -> bool:
        return await self._runtime.is_idle()
