"""The facade."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Self, Unpack

from .._inbound.options import FAILURE_NOTICE_TEXT, Interrupt, Scope, ServeOptions
from .._model.addresses import split_address
from .._model.broadcast import BroadcastEstimate, BroadcastProgress
from .._model.errors import ConfigError, InvalidMessage, MsglifeError
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.profile import AccountState
from .._model.receipt import Result
from .._model.webhook import MediaResponse, WebhookResponse
from .._outbound import changes
from .._outbound.fallbacks import with_fallback
from .._outbound.options import SendOptions, check_key, refuse, timestamp_of
from .._outbound.sending import Sending
from .._plugins.loading import load_observer
from .._plugins.observers import Observers
from .._runtime.clock import Clock
from .._store import intents
from .._store.database import Database
from .._store.opening import database_for
from .accounts import Accounts
from .config import Config
from .ownership import Ownership
from .router import Router
from .runtime import Runtime

if TYPE_CHECKING:
    from .._broadcasts.accept import BroadcastOptions
    from .._broadcasts.handle import Broadcast
    from .._broadcasts.reading import Addresses
    from .._inbound.turn import Handler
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
        self._accounts = Accounts(accounts or {})
        self._running: Router | None = None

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
        config = Config.read(path)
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
        await runtime.start(self._accounts.loaded.values())
        self._running = Router(runtime, self._accounts)
        for name, error in self._accounts.broken.items():
            log.warning("Account %s is disabled. %s", name, error)
            runtime.announcer.announce(
                "account_state_changed",
                account=name,
                state=AccountState.DISABLED,
                detail=str(error),
            )
        try:
            await self._accounts.publish(runtime.store)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._runtime.stop()
        finally:
            self._running = None

    @property
    def accounts(self) -> list[str]:
        """The names of the accounts that it was given."""
        return self._accounts.names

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
            accounts = {
                name: managed(ownership)
                for name, ownership in runtime.ownerships.items()
                if name not in runtime.tenants
            }
            return AdminContext(runtime.store, self._clock, accounts, self._accounts.broken)

        return Operator(self._database, self._clock, context)

    async def send(
        self, to: str, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Store a message, and wait up to `timeout` seconds for it to be delivered.

        Running out of time, or being cancelled, only stops the waiting.

        Raises:
            AddressError, InvalidMessage, ConfigError, StoreError: Nothing was accepted.
        """
        return await self._router.send(to, content, timeout, options, None)

    async def enqueue(
        self,
        to: str,
        content: Content,
        *,
        connection: object = None,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Store a message, and return. On PostgreSQL, `connection` joins your transaction."""
        return await self._router.send(to, content, 0, options, connection)

    def sending(self, to: str, *, timeout: float = 30, **options: Unpack[SendOptions]) -> Sending:
        """`send`, step by step, as an `async with` context."""
        ownership, outgoing = self._router.outgoing(to, timeout, options)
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
        """Give a sent message new words and buttons. It is stored and ordered as a send is."""
        await self._router.look_for_tenants(to)
        async with self.sending(to, timeout=timeout, **options) as sending:
            return await sending.edit(message_id, content)

    async def delete(
        self,
        to: str,
        message_id: str | int,
        *,
        thread: str | None = None,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Remove a sent message. If it is in a thread, some platforms need `thread` to find it."""
        await self._router.look_for_tenants(to)
        async with self.sending(to, timeout=timeout, **options) as sending:
            return await sending.delete(message_id, thread=thread)

    async def react(
        self,
        to: str,
        message_id: str | int,
        emoji: str,
        *,
        thread: str | None = None,
        timeout: float = 30,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Put an emoji on a message. `thread` is as for `delete`."""
        await self._router.look_for_tenants(to)
        async with self.sending(to, timeout=timeout, **options) as sending:
            return await sending.react(message_id, emoji, thread=thread)

    async def upsert(
        self,
        to: str,
        content: str | Markdown | Message,
        *,
        timeout: float = 0,
        connection: object = None,
        **options: Unpack[SendOptions],
    ) -> Result:
        """Send the message that `key` names, or give it these words. The latest wording wins.

        It returns once that is stored, unless `timeout` gives it seconds to wait for delivery.
        """
        check_key(options.get("key"))
        refuse(options, "An upsert", "send_at", "fallback")
        wait = timeout if connection is None else 0
        await self._router.look_for_tenants(to)
        ownership, outgoing = self._router.outgoing(to, wait, options)
        async with ownership.sending(will_wait=bool(wait)):
            return await outgoing.upsert(content, connection)

    async def cancel(self, to: str, *, key: str, connection: object = None) -> bool:
        """Cancel the message with this key. False if some of it may have gone, or there is none."""
        await self._router.look_for_tenants(to)
        submitter, _, chat = self._router.destination(to)
        name, key, now = submitter.account.name, check_key(key), self._clock.now()
        return await submitter.write(
            lambda tx: changes.cancel(tx, name, chat, key, now), connection
        )

    async def reschedule(
        self, to: str, *, key: str, send_at: datetime, connection: object = None
    ) -> bool:
        """Move the message with this key to another time. False if it no longer waits."""
        await self._router.look_for_tenants(to)
        submitter, _, chat = self._router.destination(to)
        name, key, now = submitter.account.name, check_key(key), self._clock.now()
        moment = timestamp_of(send_at)
        return await submitter.write(
            lambda tx: changes.reschedule(tx, name, chat, key, moment, now), connection
        )

    async def broadcast(
        self, addresses: Addresses, content: Content, **options: Unpack[BroadcastOptions]
    ) -> Broadcast:
        """Store one message for many addresses, and return. It yields to all other sends.

        Raises:
            AddressError, InvalidMessage: Nobody was added.
            StoreError: Some may have been. Repeat the call with its key.
        """
        # Imported late, as the operator is.
        from .._broadcasts.accept import accept

        find, store = self._router.find_account, self._runtime.store
        key = await accept(addresses, content, options, find, store, self._clock)
        return self.broadcast_named(key)

    async def estimate_broadcast(self, addresses: Addresses, content: Content) -> BroadcastEstimate:
        """Check and count as `broadcast` does, and store and send nothing."""
        from .._broadcasts.estimate import estimate

        return await estimate(addresses, content, self._router.find_account)

    def broadcast_named(self, key: str) -> Broadcast:
        """The handle on a broadcast that any process has stored."""
        from .._broadcasts.handle import Broadcast

        def demand_for(account: str) -> AbstractContextManager[object]:
            ownership = self._runtime.ownerships.get(account)
            return ownership.hosted.submitter.demand if ownership else nullcontext()

        return Broadcast(key, self._runtime.store, self._clock, demand_for)

    def broadcasts(self, *, before: str | None = None) -> AsyncIterator[BroadcastProgress]:
        """Each that the store has, the newest first. `before` is the key of the last one seen."""
        from .._broadcasts.handle import all_broadcasts

        return all_broadcasts(self._runtime.store, before)

    async def resolve_address(self, address: str) -> str:
        """The address as results spell it, or `AddressError`. The platform is not asked."""
        router, (name, conversation) = self._router, split_address(address)
        await router.look_for_tenants(address)
        channel = router.ownership(name).hosted.account.channel
        return f"{name}:{channel.resolve_address(conversation)}"

    async def result(self, id: int, *, wait: float = 0) -> Result:
        """Where a stored message stands now, or once it settles within `wait` seconds."""
        stored = await self._runtime.store.read(lambda tx: intents.by_id(tx, id))
        if stored is None:
            raise InvalidMessage(f"The store has no message {id}.")
        await self._router.look_for_tenants(f"{stored.account}:")
        submitter = self._router.ownership(stored.account).hosted.submitter
        return await with_fallback(await submitter.result_of(stored, wait), submitter)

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
            concurrency: The most handlers at once in this process.
            failure_notice: What the person is told when a turn is given up. Empty for nothing.
            grace: On stopping, how long running turns get before they are put back.
        """
        receivers = self._accounts.receivers()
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
        if account in self._accounts.broken:
            return WebhookResponse(503)
        return await self._runtime.web.handle_webhook(account, body, headers, query)

    async def open_media(
        self, account: str, token: str, *, head: bool = False
    ) -> MediaResponse | None:
        """The attachment at `PUBLIC_URL/ACCOUNT/media/TOKEN/NAME`, or None for a 404."""
        return await self._runtime.web.open_media(account, token, head)

    async def add_account(self, name: str, settings: object) -> None:
        """Add an account, or give one new settings, such as a token. Its queue is kept.

        Other processes on the store can then send to it. Its credentials are not stored.
        """
        account = self._accounts.add(name, settings)
        if self._running:
            await self._runtime.add(account)
            await self._accounts.publish(self._runtime.store, name)

    async def remove_account(self, name: str) -> None:
        """Stop serving it. What is queued stays in the store."""
        if self._accounts.remove(name) and self._running:
            await self._runtime.remove(name)
            await self._accounts.publish(self._runtime.store, name)

    @property
    def _router(self) -> Router:
        if self._running is None:
            raise MsglifeError("The host is not running; use it inside `async with`.")
        return self._running

    @property
    def _runtime(self) -> Runtime:
        return self._router.runtime

    def _halt(self) -> None:
        if self._running:
            self._runtime.halt()

    async def _until_stopped(self) -> None:
        if self._running:
            await self._runtime.until_stopped()

    async def _is_idle(self) -> bool:
        return await self._runtime.is_idle()
