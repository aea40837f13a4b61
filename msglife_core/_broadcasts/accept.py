"""Storing a broadcast, in any process."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from typing import TypedDict, cast

from .._model.broadcast import BroadcastState
from .._model.errors import InvalidMessage
from .._model.log import log
from .._model.message import Content, Message
from .._model.options import OnUnknown
from .._outbound.content import messages_in, stream_in
from .._outbound.new_intents import DEFAULT_TTL
from .._outbound.options import SendOptions, check_key, seconds_of, timestamp_of
from .._plugins.settings import did_you_mean
from .._runtime.clock import Clock
from .._store import broadcasts, signals
from .._store.signals import Signal, Topic
from .._store.store import Store
from .._store.work import Transaction
from .reading import Addresses, FindAccount, Page, RecipientList
from .renderings import Rendering, Renderings


class BroadcastOptions(TypedDict, total=False):
    """The keyword arguments of `broadcast`."""

    key: str | None
    """Names it. A call with the same key adds only those who are missing."""
    ttl: float | timedelta
    """How long to keep trying each recipient, from their first attempt. 24 hours by default."""
    send_at: datetime | None
    """When to begin. It needs a time zone."""
    on_unknown: OnUnknown | str | None
    """What to do about a send in doubt. By default, as the account does."""


async def accept(
    addresses: Addresses,
    content: Content,
    options: BroadcastOptions,
    find_account: FindAccount,
    store: Store,
    clock: Clock,
) -> str:
    """Return its key."""
    for name in options.keys() - BroadcastOptions.__optional_keys__:
        hint = did_you_mean(name, BroadcastOptions.__optional_keys__)
        raise TypeError(f"{name!r} is not an option of a broadcast{hint}")
    given_key, send_at = options.get("key"), options.get("send_at")
    key = f"broadcast-{secrets.token_hex(6)}" if given_key is None else check_key(given_key)
    ttl = seconds_of(options.get("ttl", DEFAULT_TTL))
    due_at = 0 if send_at is None else timestamp_of(send_at)
    messages = whole_messages(content)

    stored = await store.read(partial(_stored_renderings, key))
    durable = cast(SendOptions, {**options, "durability": "required"})
    renderings = Renderings(messages, durable, stored)
    with closing(RecipientList(renderings, find_account)) as recipients:
        await recipients.read(addresses)
        now, digest = clock.now(), renderings.digest
        broadcast = await store.write(
            lambda tx: broadcasts.create(tx, key, digest, ttl, due_at, now)
        )
        if broadcast.state == BroadcastState.CANCELLED:
            log.warning("The broadcast %r was cancelled, so nothing is sent.", key)
        elif broadcast.digest != digest:
            log.warning(
                "The key %r was used before, for other content; only new recipients get this.", key
            )
        await _store_pages(broadcast.id, recipients, store, clock)
    return key


def whole_messages(content: Content) -> Sequence[Message]:
    messages = messages_in(content)
    if any(map(stream_in, messages)):
        raise InvalidMessage("A broadcast takes whole texts, not a stream.")
    return messages


async def _store_pages(
    broadcast: int, recipients: RecipientList, store: Store, clock: Clock
) -> None:
    audiences: dict[Rendering, tuple[int, int]] = {}
    loop, pause = asyncio.get_running_loop(), 0.0
    for page in recipients.pages():
        # SQLite's write lock has no queue, and other processes get it only in a gap.
        with clock.activity.working():
            await asyncio.sleep(pause)
        began, known = loop.time(), audiences.get(page.rendering)
        add = partial(_add_page, broadcast, page, known, clock.now())
        audiences[page.rendering] = await store.write_for_owner(add)
        pause = (loop.time() - began) / 4


def _stored_renderings(key: str, tx: Transaction) -> set[tuple[str, str]]:
    broadcast = broadcasts.named(tx, key)
    audiences = broadcasts.audiences_of(tx, broadcast.id) if broadcast else ()
    return {(audience.account, audience.variant) for audience in audiences}


def _add_page(
    broadcast: int, page: Page, audience: tuple[int, int] | None, now: float, tx: Transaction
) -> tuple[int, int]:
    """`audience` is its id, and the place after which these come. It is made if need be."""
    rendering = page.rendering
    broadcasts.lock(tx, broadcast, now)
    if audience is None:
        id = broadcasts.add_audience(
            tx,
            broadcast,
            rendering.account,
            rendering.variant,
            rendering.on_unknown.value,
            rendering.parts,
        )
        broadcasts.keep_blobs(tx, broadcast, rendering.blobs)
        audience = id, broadcasts.last_place(tx, id)
    broadcasts.add_recipients(tx, broadcast, rendering.account, *audience, page.rows)
    signals.leave(tx, [Signal(rendering.account, Topic.BROADCAST)])
    return audience
