"""`msglife inbox`."""

from typing import Annotated

import attrs
import typer

from .._host.host import Host
from .._operations.inbox import REASONS, STATUSES, EventFilter
from .._operations.records import StoredEvent
from .._store.journal import EventState
from . import _views as views
from ._output import print_json, say
from ._selection import (
    ROWS_FOR_PEOPLE,
    Ids,
    Last,
    NewerThan,
    OlderThan,
    act_on_each,
    next_step,
    one_of,
    report,
    require_one_way,
)
from ._session import AsJson, Exit, new_app, with_host

app, inbox = new_app(), new_app(help="See and rerun dead letters and dropped events.")
app.add_typer(inbox, name="inbox")

Reason = Annotated[str | None, one_of(REASONS)]
Source = Annotated[
    str | None,
    typer.Option("--from", "--account", metavar="WHERE", help="An account, or an address."),
]
Every = Annotated[bool, typer.Option("--all", help="Every dead letter.")]


@inbox.command("list")
def list_events(
    status: Annotated[str | None, one_of(STATUSES)] = None,
    reason: Reason = None,
    source: Source = None,
    older_than: OlderThan = None,
    newer_than: NewerThan = None,
    last: Last = None,
    as_json: AsJson = False,
) -> None:
    """List events, oldest first. Without --status, those that got no answer."""
    where = EventFilter(
        status=status, reason=reason, source=source, older_than=older_than, newer_than=newer_than
    )

    async def work(host: Host) -> None:
        if as_json:
            async for stored in host.operator.inbox.list(last=last, **where):
                _print_json(stored)
        else:
            rows = last or ROWS_FOR_PEOPLE
            found = [e async for e in host.operator.inbox.list(last=rows + 1, **where)]
            _print_list(found[-rows:], has_more=len(found) > rows)

    with_host(work)


@inbox.command()
def show(id: int, as_json: AsJson = False) -> None:
    """Show an event, why it got no answer, and what can be done about it."""
    stored = with_host(lambda host: host.operator.inbox.show(id))
    if as_json:
        return _print_json(stored)
    event = stored.event
    views.print_fields(
        [
            ("Event", stored.id),
            ("From", stored.address),
            ("Sender", f"{event.sender.id} {event.sender.name}".rstrip()),
            ("Status", stored.status),
            ("Why", stored.reason),
            ("Turn", stored.turn != stored.id and stored.turn),
            ("Received", views.local_time(stored.received_at)),
            ("Finished", views.local_time(stored.finished_at)),
            ("Files", ", ".join(media.name or media.kind for media in event.media)),
            ("Text", event.text),
        ]
    )
    print()
    if stored.status == EventState.DEAD:
        say(f"Once the cause is mended, run `msglife inbox retry {id}`.")
        say(f"To leave it unanswered, run `msglife inbox dismiss {id}`.")
    elif stored.status == EventState.DROPPED:
        say(f"To have it answered all the same, run `msglife inbox retry {id}`.")
    return None


@inbox.command()
def retry(
    ids: Ids = None,
    every: Every = False,
    reason: Reason = None,
    source: Source = None,
    older_than: OlderThan = None,
    newer_than: NewerThan = None,
    as_json: AsJson = False,
) -> None:
    """Give dead letters or dropped events to the handler.

    Filters choose among the dead letters, or with --reason among the dropped events. A dropped
    event is not checked again, so its sender is answered even if allow_from does not list them.
    """
    where = EventFilter(reason=reason, source=source, older_than=older_than, newer_than=newer_than)
    require_one_way(ids, where, every)

    async def work(host: Host) -> Exit:
        async def retry_one(id: int) -> None:
            stored = await host.operator.inbox.retry(id)
            if as_json:
                return _print_json(stored)
            then = await next_step(host, stored.address, f"See `msglife inbox show {id}`.")
            return say(f"Event {id} is queued again.", then)

        if ids:
            return await act_on_each(ids, retry_one)
        with views.progress_bar("Retrying") as on_progress:
            tally = await host.operator.inbox.retry_all(on_progress=on_progress, **where)
        return report(tally, "Queued", "event", "See `msglife status`.", as_json=as_json)

    raise typer.Exit(with_host(work))


@inbox.command()
def dismiss(
    ids: Ids = None,
    every: Every = False,
    source: Source = None,
    older_than: OlderThan = None,
    newer_than: NewerThan = None,
    as_json: AsJson = False,
) -> None:
    """Leave dead letters unanswered. They can still be retried for a week."""
    where = EventFilter(source=source, older_than=older_than, newer_than=newer_than)
    require_one_way(ids, where, every)

    async def work(host: Host) -> Exit:
        async def dismiss_one(id: int) -> None:
            stored = await host.operator.inbox.dismiss(id)
            _print_json(stored) if as_json else say(f"Event {id} is dismissed.")

        if ids:
            return await act_on_each(ids, dismiss_one)
        with views.progress_bar("Dismissing") as on_progress:
            tally = await host.operator.inbox.dismiss_all(on_progress=on_progress, **where)
        return report(tally, "Dismissed", "event", as_json=as_json)

    raise typer.Exit(with_host(work))


def _print_json(stored: StoredEvent) -> None:
    # The route may hold a token that lets its bearer reply.
    public = attrs.filters.exclude("route", "callback", "has_callback")
    event = attrs.asdict(stored.event, recurse=False, filter=public)
    print_json(stored, text=stored.event.text, event=event)


def _print_list(events: list[StoredEvent], *, has_more: bool) -> None:
    if not events:
        return say("No event matches.")
    views.print_table(
        ("ID", "From", "Sender", "Status", "Received", "Text", "Why"),
        (
            (
                *(stored.id, stored.address, stored.event.sender.id, views.state(stored.status)),
                views.local_time(stored.received_at),
                *(views.excerpt(stored.event.text), views.excerpt(stored.reason or "")),
            )
            for stored in events
        ),
    )
    example = next((stored for stored in events if stored.status == EventState.DEAD), events[-1])
    return say(
        "There are earlier ones; --last N lists more." if has_more else "",
        f"For more on one, run `msglife inbox show {example.id}`.",
    )
