"""Reading payloads, so that one that cannot be read is recorded and holds up no other.

Raising instead would have the platform deliver it again, ahead of all that follows.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from traceback import format_exception_only

from cachetools import TTLCache, cached

from .._model.errors import ConfigError, StoreError
from .._model.event import Event, Sender
from .._model.failure import PlatformError
from .._model.jsontype import Json
from .._model.log import log
from .._text.clean import printable

_UNKNOWN = "unknown"
_LONGEST_REASON = 200
_DEEPEST_KEPT = 16
_LONGEST_KEPT = 16_000
_WARN_EVERY = 60


def read_events(
    read: Callable[[Json], Event | Iterable[Event] | None],
    payloads: Iterable[Json],
    *,
    secrets: Collection[str] = (),
) -> list[Event]:
    """The events that `read` finds in each payload, or where it raises, an unreadable one.

    `secrets` names the keys, at any depth, that an unreadable event's `raw` must not hold.
    """
    events: list[Event] = []
    for payload in payloads:
        with reading(payload, events, secrets=secrets):
            found = read(payload)
            events += [found] if isinstance(found, Event) else found or ()
    return events


@contextmanager
def reading(payload: Json, events: list[Event], *, secrets: Collection[str] = ()) -> Iterator[None]:
    """For a reader that awaits: if the block raises, `events` gains an unreadable event.

    A `PlatformError`, `StoreError` or `ConfigError` is not the payload's fault, and propagates.
    """
    try:
        yield
    except (PlatformError, StoreError, ConfigError):
        raise
    except Exception as error:
        events.append(_unreadable(payload, error, secrets))


def _unreadable(payload: Json, error: Exception, secrets: Collection[str]) -> Event:
    raw = _pruned(payload, secrets, _DEEPEST_KEPT)
    spelt = json.dumps(raw, sort_keys=True)
    _warn(type(error))
    return Event(
        # By content, since nothing else in it can be trusted to name a redelivery.
        id=f"unreadable:{hashlib.sha256(spelt.encode()).hexdigest()[:32]}",
        conversation=_UNKNOWN,
        sender=Sender(_UNKNOWN, is_verified=False),
        unreadable=printable(format_exception_only(error)[0].strip()[:_LONGEST_REASON]),
        raw=raw if len(spelt) <= _LONGEST_KEPT else spelt[:_LONGEST_KEPT],
    )


def _pruned(value: Json, secrets: Collection[str], depth: int) -> Json:
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "..."
    if isinstance(value, list):
        return [_pruned(item, secrets, depth - 1) for item in value]
    return {k: _pruned(item, secrets, depth - 1) for k, item in value.items() if k not in secrets}


# Cached, so that a stranger cannot fill the log.
@cached(TTLCache(maxsize=32, ttl=_WARN_EVERY), lock=threading.Lock())
def _warn(error_type: type[Exception]) -> None:
    log.warning(
        "A received payload cannot be read (%s), and is dropped. "
        "`msglife inbox list --reason unreadable` lists such payloads.",
        error_type.__name__,
    )
