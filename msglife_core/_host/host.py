"""The facade."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Self, Unpack

from .._inbound.options import FAILURE_NOTICE_TEXT, Interrupt, Scope, ServeOptions
from .._inbound.turn import Handler
from .._model.errors import ConfigError, InvalidMessage, MsglifeError
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.profile import AccountState
from .._model.receipt import Result
from .._model.webhook import MediaResponse, WebhookResponse
from .._outbound.options import SendOptions, check_timeout, policy_for
from .._outbound.outgoing import Outgoing
from .._outbound.sending import Sending
from .._plugins.account import Account
from .._plugins.loading import BrokenPlugin, load_account, load_observer
from .._plugins.observers import Observers
from .._plugins.settings import no_such_account
from .._runtime.clock import Clock
from .._store import intents
from .._store.database import Database
from .._store.opening import database_for
from .addresses import split_address
from .config import read_config
from .ownership import Ownership
from .runtime import Runtime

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
        self._clock = clock or Clock()
        self._observers = Observers(map(load_observer, observers), self._clock)
        self._is_worker = worker
        self._drain = drain
        self._running: Runtime | None = None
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
        if self._running:
            raise RuntimeError("This host is already running.")
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            raise MsglifeError(
                "A Host runs on asyncio. Elsewhere, use an Outbox in a thread."
            ) from None
        runtime = Runtime(
            self._database,
            self._clock,
            self._observers,
            is_worker=self._is_worker,
            drain=self._drain,
        )
        await runtime.start(self._accounts.values())
        self._running = runtime
        for name, error in self._broken.items():
            log.warning("Account %s is disabled. %s", name, error)
            runtime.announcer.announce(
                "account_state_changed",
                account=name,
                state=AccountState.DISABLED,
                detail=str(error),
            )
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._runtime.stop()
        finally:
            self._running = None

    @property
    def accounts(self) -> list[str]:
        return [*self._accounts, *self._broken]

    @property
    def operator(self) -> Operator:
        """Status, held sends, dead letters, pausing, checks and backups."""
        # Imported late, since a process that only sends starts sooner without it.
        from .._operations.context import AdminContext, ManagedAccount
        from .._operations.operator import Operator

        def managed(ownership: Ownership) -> ManagedAccount:
            hosted, owned = ownership.hosted, ownership.owned.value
            lifecycle = owned.lifecycle if owned else None
            return ManagedAccount(
                hosted.account, hosted.context, hosted.submitter.demand, lifecycle
            )

        def context() -> AdminContext:
            runtime = self._runtime
            accounts = {name: managed(ownership) for name, ownership in runtime.ownerships.items()}
            return AdminContext(runtime.store, self._clock, accounts, self._broken)

        return Operator(self._database, self._clock, context)

    async def send(
        self, to: str, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Store a message, and wait up to `timeout` seconds for it to be delivered.

        Running out of time, or being cancelled, only stops the waiting.

        Raises:
            AddressError, InvalidMessage, ConfigError, StoreError: Nothing was accepted.
        """
        return await self._send(to, content, timeout, options, None)

    async def enqueue(
        self,
        to: str,
        content: Content,
        *,
        connection: object = None,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Store a message, and return. On PostgreSQL, `connection` joins your transaction."""
        return await self._send(to, content, 0, options, connection)

    def sending(self, to: str, *, timeout: float = 30, **options: Unpack[SendOptions]) -> Sending:
        """`send`, step by step, as an `async with` context."""
        ownership, outgoing = self._outgoing(to, timeout, options)
        around = (
            nullcontext() if outgoing.policy.dry_run else ownership.sending(will_wait=bool(timeout))
        )
        return Sending(outgoing, ownership.hosted.composer, around)

    async def edit(
        self,
        to: str,
        message_id: str | int,
        content: str | Markdown | Message,
        *,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        async with self.sending(to, timeout=timeout, **options) as sending:
            return await sending.edit(message_id, content)

    async def delete(
        self, to: str, message_id: str | int, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        async with self.sending(to, timeout=timeout, **options) as sending:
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
        async with self.sending(to, timeout=timeout, **options) as sending:
            return await sending.react(message_id, emoji)

    async def result(self, id: int, *, wait: float = 0) -> Result:
        """Where a stored message stands now, or once it settles within `wait` seconds."""
        stored = await self._runtime.store.read(lambda tx: intents.by_id(tx, id))
        if stored is None:
            raise InvalidMessage(f"The store has no message {id}.")
        return await self._ownership(stored.account).hosted.submitter.result_of(stored, wait)

    async def serve(
        self,
        handler: Handler,
        *,
        interrupt: Interrupt | None = None,
        events: Collection[str] = (),
        commands: Mapping[str, str] | None = None,
        scope: Scope = "thread",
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
                the thread's running turn, and is then handled before what waits.
            events: What else starts a turn: "reaction", "deleted", "membership" or "other".
            commands: Names and descriptions for the platform's menu of slash commands.
            scope: What has one turn at a time, and shares `Turn.state`: each thread where the
                platform has them, or the whole "conversation".
            debounce: Messages of one sender that are less than this far apart form one turn.
            prefix: Put before every reply.
            attempts: How often a turn may raise, time out or kill the process.
            timeout: Seconds for one run. A finished step or an answered question starts it again.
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
        options = ServeOptions(
            handler=handler,
            interrupt=interrupt,
            events=events,
            commands=commands,
            scope=scope,
            attempts=attempts,
            timeout=timeout,
            concurrency=concurrency,
            debounce=debounce,
            prefix=prefix,
            failure_notice=failure_notice,
            grace=grace,
        )
        for account in receivers:
            if account.options.allow_from is None and not account.channel.profile.is_local:
                log.warning("Account %s answers nobody until its allow_from is set.", account.name)
        await self._runtime.serve(options)

    async def handle_webhook(
        self,
        account: str,
        body: bytes,
        headers: Mapping[str, str],
        query: Mapping[str, str] | None = None,
    ) -> WebhookResponse:
        """Verify and journal a platform's request, and say what to answer. Give the raw body."""
        if account in self._broken:
            return WebhookResponse(503)
        return await self._runtime.web.handle_webhook(account, body, headers, query)

    async def open_media(
        self, account: str, token: str, *, head: bool = False
    ) -> MediaResponse | None:
        """The attachment at `PUBLIC_URL/ACCOUNT/media/TOKEN/NAME`, or None for a 404."""
        return await self._runtime.web.open_media(account, token, head)

    async def add_account(self, name: str, settings: object) -> None:
        """Add an account, or give one new settings, such as a token. Its queue is kept."""
        account = self._accounts[name] = load_account(name, settings)
        self._broken.pop(name, None)
        if self._running:
            await self._runtime.add(account)

    async def remove_account(self, name: str) -> None:
        """Stop serving it. What is queued stays in the store."""
        if self._broken.pop(name, None):
            return
        if not self._accounts.pop(name, None):
            raise no_such_account(name, self.accounts)
        if self._running:
            await self._runtime.remove(name)

    @property
    def _runtime(self) -> Runtime:
        if self._running is None:
            raise MsglifeError("The host is not running; use it inside `async with`.")
        return self._running

    def _ownership(self, account: str) -> Ownership:
        if ownership := self._runtime.ownerships.get(account):
            return ownership
        raise self._broken.get(account) or no_such_account(account, self.accounts)

    def _outgoing(self, to: str, wait: float, options: SendOptions) -> tuple[Ownership, Outgoing]:
        name, conversation = split_address(to)
        ownership = self._ownership(name)
        hosted = ownership.hosted
        conversation = hosted.account.channel.resolve_address(conversation)
        policy = policy_for(hosted.account, options)
        outgoing = Outgoing(
            hosted.submitter, hosted.composer, conversation, policy, wait=check_timeout(wait)
        )
        return ownership, outgoing

    async def _send(
        self, to: str, content: Content, wait: float, options: SendOptions, connection: object
    ) -> Result:
        ownership, outgoing = self._outgoing(to, wait, options)
        try:
            if ownership.takes_sends_at_once or outgoing.policy.dry_run:
                return await outgoing.send(content, connection=connection)
            async with ownership.sending(will_wait=bool(wait)):
                return await outgoing.send(content, connection=connection)
        finally:
            if outgoing.preview:
                await outgoing.remove_unfinished_preview()

    def _halt(self) -> None:
        if self._running:
            self._running.halt()

    async def _until_stopped(self) -> None:
        if self._running:
            await self._running.until_stopped()

    async def _is_idle(self) -> bool:
        return await self._runtime.is_idle()
