"""Asking Slack for what an event leaves out: a name, a thread's root, a Slack Connect file.

An event must be acknowledged within three seconds, so one whose answers are late goes without.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from weakref import WeakValueDictionary

import anyio
from attrs import evolve
from cachetools import TTLCache

from msglife_core.sdk import Context, Event, Json, Media, PlatformError, Refusal

from .client import Client
from .content import content_of, media_of
from .errors import is_final
from .inbound import Reader, name_in

log = logging.getLogger("msglife.slack")

_LONGEST_WAIT = 1.5
_CALLS_AT_ONCE = 8
# How long a method is left alone, so that its trouble does not delay every event.
_REST, _REST_WITHOUT_SCOPE = 60, 3600
# For each method, how many answers are kept and for how many seconds.
_KEPT = {
    "users.info": (10_000, 3600),
    "conversations.replies": (200, 60),
    "files.info": (200, 60),
    "conversations.open": (1000, 3600),
}

_Ask = Callable[[], Awaitable[Json]]


class Lookups:
    """One account's recent answers. It works in a process that has not opened the account."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._now = context.clock.monotonic
        self._answers = {
            method: TTLCache[str, Json](size, seconds, timer=self._now)
            for method, (size, seconds) in _KEPT.items()
        }
        self._resting_until: dict[str, float] = {}
        self._queues = WeakValueDictionary[str, asyncio.Lock]()
        self._calls = anyio.Semaphore(_CALLS_AT_ONCE)

    async def complete(
        self, events: Sequence[Event], reader: Reader, client: Client
    ) -> list[Event]:
        """The same events, with the details of those that may become turns."""
        if not events:
            return []
        deadline = anyio.current_time() + _LONGEST_WAIT
        # Webhooks run side by side, and one with nothing to ask must not overtake the one before.
        async with self._queues.setdefault(events[0].conversation, asyncio.Lock()):
            questions = {
                (method, key): ask
                for event in filter(reader.may_be_turn, events)
                for method, key, ask in _questions(event, reader, client)
                if key not in self._answers[method]
            }
            async with anyio.create_task_group() as tasks:
                for (method, key), ask in questions.items():
                    tasks.start_soon(self._learn, method, key, ask, deadline)
        return [self._completed(event, reader) for event in events]

    async def _learn(self, method: str, key: str, ask: _Ask, deadline: float) -> None:
        with anyio.CancelScope(deadline=deadline):
            async with self._calls:
                if self._now() < self._resting_until.get(method, 0):
                    return
                try:
                    self._answers[method][key] = await ask()
                except PlatformError as error:
                    self._note_refusal(method, key, error)
                except Exception:
                    # An answer that cannot be read must not stop the account's receiving.
                    self._answers[method][key] = None
                return
        self._resting_until[method] = self._now() + _REST

    def _note_refusal(self, method: str, key: str, error: PlatformError) -> None:
        if isinstance(error, Refusal) and error.code == "missing_scope":
            if method not in self._resting_until:
                log.warning(
                    "Account %s gets turns without details: %s", self._context.account, error
                )
            self._resting_until[method] = self._now() + _REST_WITHOUT_SCOPE
        elif is_final(error):
            self._answers[method][key] = None
        else:
            self._resting_until[method] = self._now() + (error.failure.retry_after or _REST)

    def _completed(self, event: Event, reader: Reader) -> Event:
        if not reader.may_be_turn(event):
            return event
        names, roots, files, directs = (self._answers[method] for method in _KEPT)
        root = roots.get(_root_key(event)) if _lacks_root(event, reader) else None
        # A command works in the DM of two people too, where the bot can post nothing.
        own_direct = directs.get(event.sender.id) if event.is_command else None
        return evolve(
            event,
            is_private=event.is_private or own_direct not in (None, event.conversation),
            sender=evolve(event.sender, name=names.get(event.sender.id) or event.sender.name),
            quoted=root or event.quoted,
            media=tuple(files.get(media.ref) or media for media in event.media),
        )


def _questions(event: Event, reader: Reader, client: Client) -> Iterator[tuple[str, str, _Ask]]:
    """The method that knows each missing detail, the detail's key, and how to ask."""
    if not event.sender.is_bot:
        yield "users.info", event.sender.id, partial(_name, client, event.sender.id)
    if event.is_command and not event.is_group:
        yield "conversations.open", event.sender.id, partial(client.channel_of, event.sender.id)
    if _lacks_root(event, reader):
        yield "conversations.replies", _root_key(event), partial(_root, client, event)
    for media in event.media:
        # In a Slack Connect channel, an event holds only a file's id.
        if not media.name and media.size is None:
            yield "files.info", media.ref, partial(_file, client, media.ref)


def _lacks_root(event: Event, reader: Reader) -> bool:
    return bool(event.reply_to) and not event.quoted and reader.is_addressed(event)


def _root_key(event: Event) -> str:
    return f"{event.conversation} {event.reply_to}"


async def _name(client: Client, user: str) -> str:
    return name_in((await client.read("users.info", {"user": user}))["user"]["profile"])


async def _root(client: Client, event: Event) -> str:
    arguments = {"channel": event.conversation, "ts": event.reply_to, "limit": 1}
    return content_of((await client.read("conversations.replies", arguments))["messages"][0]).text


async def _file(client: Client, file_id: str) -> Media:
    return media_of(await client.file(file_id))
