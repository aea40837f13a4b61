"""What an application does to messages that it has handed over, in a race with their delivery.

`m1.0` is the first part of a message that may be cancelled, moved or fall back, `u1.2` the third
wording of an upsert, and `b1.0` the first part of a broadcast.
"""

import asyncio
import math
from datetime import UTC, datetime
from functools import partial

from attrs import Factory, define

from msglife_core import InvalidMessage, StoreError
from msglife_core._store import intents

from .workload import CONVERSATIONS, PRIORITIES

_ORDERS_FOR_A_MESSAGE = (
    *[()] * 2,
    *[("cancel",)] * 3,
    *[("reschedule",)] * 2,
    ("reschedule", "reschedule"),
    ("reschedule", "cancel"),
    ("cancel", "reschedule"),
)
_ORDERS_FOR_A_BROADCAST = (
    *[()] * 2,
    *[("cancel",)] * 2,
    *[("pause", "resume")] * 2,
    ("pause", "cancel"),
    ("pause", "resume", "cancel"),
    ("pause", "resume", "pause", "resume"),
)


@define(eq=False)
class Keyed:
    key: str
    chats: list
    """Its address, and then its fallbacks."""
    texts: list
    is_cancelled: bool = False
    """A `cancel` has said True."""
    may_be_cancelled: bool = False
    not_before: float = -math.inf
    """What `reschedule` has promised."""


@define(eq=False)
class Upsert:
    key: str
    chat: str
    wordings: list = Factory(list)
    """Each with the results of the calls that gave it."""
    cancelled: list = Factory(list)
    """The wordings that were the last when a `cancel` said True."""
    last_may_be_cancelled: bool = False


@define(eq=False)
class Stop:
    """From when a broadcast's `pause` or `cancel` had returned, until `resume` was called."""

    since: float
    begun: set
    until: float = math.inf


@define(eq=False)
class Broadcast:
    key: str
    texts: list
    chats: set = Factory(set)
    stops: list = Factory(list)
    is_cancelled: bool = False
    progress: object = None
    undelivered: list = Factory(list)


class Changer:
    def __init__(self, world):
        self.messages = []
        self.upserts = []
        self.broadcasts = []
        self._world = world
        self._random = world.random

    def act(self):
        actions = (self._send_and_change, self._send_and_change, self._upsert, self._broadcast)
        self._world.start_caller(self._random.choice(actions)())

    async def read_broadcasts(self):
        async def read(broadcast, host):
            handle = host.broadcast_named(broadcast.key)
            broadcast.undelivered = [result async for result in handle.undelivered()]
            return await handle.progress()

        for each in self.broadcasts:
            each.progress = await self._world.insist(f"reads {each.key}", partial(read, each))

    async def _send_and_change(self):
        world, random, key = self._world, self._random, f"m{len(self.messages) + 1}"
        chats = [random.choice(CONVERSATIONS), *random.sample("xy", random.choice((0, 1, 1, 2)))]
        self.messages.append(message := Keyed(key, chats, self._texts(key)))
        to, *fallback = (f"bot:{chat}" for chat in chats)
        options = {"key": key, "fallback": fallback, "priority": random.choice(PRIORITIES)}
        options |= random.choice(({}, {}, {"ttl": self._soon() + 0.01}, {"send_at": self._due()}))
        timeout = random.choice((0, 0.05, 30))
        world.start_caller(
            world.insist(
                f"sends {message.texts} to {chats} {list(options)}",
                lambda host: host.send(to, message.texts, timeout=timeout, **options),
            )
        )
        for order in random.choice(_ORDERS_FOR_A_MESSAGE):
            await asyncio.sleep(self._soon())
            await (self._cancel if order == "cancel" else self._reschedule)(message, to)

    async def _cancel(self, message, to):
        key = message.key
        answer = await self._world.ask(f"cancels {key}", lambda host: host.cancel(to, key=key))
        message.is_cancelled |= answer is True
        message.may_be_cancelled = True

    async def _reschedule(self, message, to):
        key, due = message.key, self._due()
        answer = await self._world.ask(
            f"moves {key} by {due.timestamp() - self._world.clock.now():.3f} s",
            lambda host: host.reschedule(to, key=key, send_at=due),
        )
        if answer is True:
            message.not_before = due.timestamp()
        elif answer is not False:
            message.not_before = min(message.not_before, due.timestamp())

    async def _upsert(self):
        world, random, key = self._world, self._random, f"u{len(self.upserts) + 1}"
        self.upserts.append(upsert := Upsert(key, random.choice(CONVERSATIONS)))
        to = f"bot:{upsert.chat}"

        def reword(text, host):
            options = random.choice(({}, {}, {}, {"timeout": 2}, {"ttl": self._soon() + 0.01}))
            return host.upsert(to, text, key=key, **options)

        for number in range(random.choice((2, 3, 3, 5))):
            text = f"{key}.{number}"
            result = await world.insist(f"upserts {text} in {upsert.chat}", partial(reword, text))
            upsert.wordings.append((text, result))
            upsert.last_may_be_cancelled = False
            # Wordings that come in a burst are collapsed.
            await asyncio.sleep(random.choice((0, self._soon())))
            if random.random() < 0.25:
                await asyncio.sleep(self._soon() / 5)
                answer = await world.ask(f"cancels {key}", lambda host: host.cancel(to, key=key))
                upsert.cancelled += [text] if answer is True else []
                upsert.last_may_be_cancelled = answer is not False

    async def _broadcast(self):
        world, random, key = self._world, self._random, f"b{len(self.broadcasts) + 1}"
        self.broadcasts.append(broadcast := Broadcast(key, self._texts(key)))
        options = random.choice(
            ({}, {}, {}, {"ttl": self._soon() + 0.01}, {"send_at": self._due()})
        )

        async def call(delay):
            await asyncio.sleep(delay)
            chats = random.choices("abcdefg", k=random.choice((2, 4, 7)))
            addresses = [f"bot:{chat}" for chat in chats]
            await world.insist(
                f"broadcasts {broadcast.texts} to {chats} {list(options)}",
                lambda host: host.broadcast(addresses, broadcast.texts, key=key, **options),
            )
            broadcast.chats.update(chats)

        async def give(order, host):
            try:
                handle = await host.broadcast_named(key)
            except InvalidMessage:
                raise StoreError("It is not stored yet.") from None
            return await getattr(handle, order)()

        for delay in (0, self._soon())[: random.choice((1, 2))]:
            world.start_caller(call(delay))
        for order in random.choice(_ORDERS_FOR_A_BROADCAST):
            await asyncio.sleep(self._soon())
            if order == "resume":
                broadcast.stops[-1].until = world.loop.time()
            await world.insist(f"{order}s {key}", partial(give, order))
            broadcast.is_cancelled = order == "cancel"
            if order != "resume":
                broadcast.stops.append(Stop(world.loop.time(), self._begun(broadcast)))

    def _begun(self, broadcast):
        """An attempt is stored just before the platform hears of it, so only the store knows."""
        stored = intents.select(self._world.disk.tx, "audience IS NOT NULL")
        return {
            intent.conversation
            for intent in stored
            if intent.parts[0].text.text in broadcast.texts and not intent.progress.is_recallable
        }

    def _texts(self, key):
        return [f"{key}.{part}" for part in range(self._random.choice((1, 1, 1, 2)))]

    def _soon(self):
        return self._random.random() * self._random.choice((0.02, 0.1, 0.3, 1, 5))

    def _due(self):
        return datetime.fromtimestamp(self._world.clock.now() + self._soon(), UTC)
