"""Which waiting events form one turn: an album, a burst, or a single event."""

from collections.abc import Callable, Sequence

from .._model.event import Event, EventKind
from .._store.journal import Entry
from .service import Service

LARGEST_TURN = 50
# Nothing marks an album's end, so it is over when no more of it comes for this long.
_ALBUM_WINDOW = 1.0


def quiet_needed(event: Event, service: Service) -> float:
    """Seconds of silence after which nothing more will join this event's turn."""
    if event.kind is not EventKind.MESSAGE or service.is_interrupt(event):
        return 0
    return max(service.debounce, _ALBUM_WINDOW if event.album else 0)


def members_of_turn(
    waiting: Sequence[Entry], service: Service, is_echo: Callable[[Event], bool]
) -> list[Entry]:
    first, *rest = waiting
    if first.turn is not None:
        return [entry for entry in waiting if entry.turn == first.turn]
    if not quiet_needed(first.event, service) or is_echo(first.event):
        return [first]
    members, burst_goes_on = [first], bool(service.debounce)
    for entry in rest:
        event = entry.event
        belongs = (
            entry.turn is None
            and (event.sender.id, event.thread) == (first.event.sender.id, first.event.thread)
            and quiet_needed(event, service) > 0
            and not is_echo(event)
        )
        burst_goes_on = burst_goes_on and belongs
        if burst_goes_on or (belongs and event.album and event.album == members[-1].event.album):
            members.append(entry)
    return members
