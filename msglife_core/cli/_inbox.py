"""`msglife inbox`."""

import shlex
import sys
from collections.abc import AsyncIterator
from typing import Unpack

import attrs
import click

from .. import ConfigError, Host
from ..operations import EventFilter, InboxOperator, Outcome, StoredEvent
from . import _views as views
from ._output import count_of, print_json, say
from ._selection import (
    act_on_each,
    ids_argument,
    last_option,
    newer_than,
    next_step,
    older_than,
    print_rows,
    report,
    require_one_way,
    together,
)
from ._session import Exit, json_option, with_host

_every = click.option("--all", "every", is_flag=True, help="Every dead letter.")
_reason = click.option(
    "--reason", type=click.Choice(InboxOperator.REASONS), help="Why it was dropped."
)
_filters = together(
    click.option(
        "--from", "--account", "source", metavar="WHERE", help="An account, or an address."
    ),
    older_than,
    newer_than,
)


@click.group()
def inbox() -> None:
    """See what got no answer, and rerun it."""


@inbox.command("list")
@click.option("--status", type=click.Choice(InboxOperator.STATUSES))
@click.option("--outcome", type=click.Choice(list(map(str, Outcome))), help="Finer than --status.")
@_reason
@_filters
@last_option
@json_option
def list_events(last: int | None, as_json: bool, **where: Unpack[EventFilter]) -> None:
    """List events, oldest first. By default, those that got no answer."""

    def rows(host: Host, last: int | None) -> AsyncIterator[StoredEvent]:
        return host.operator.inbox.list(last=last, **where)

    print_rows(rows, last, _print_json if as_json else None, _print_list)


@inbox.command()
@click.argument("id", type=int)
@json_option
def show(id: int, as_json: bool) -> None:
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
            ("Outcome", stored.outcome),
            ("Why", event.unreadable or stored.reason),
            ("Turn", stored.turn != stored.id and stored.turn),
            ("Runs", stored.runs > 1 and stored.runs),
            ("Reply", stored.reply and f"message {stored.reply}"),
            ("Received", views.local_time(stored.received_at)),
            ("Finished", views.local_time(stored.finished_at)),
            ("Files", ", ".join(media.name or media.kind for media in event.media)),
            ("Text", event.text),
        ]
    )
    print()
    if stored.status == "dead":
        say(f"Once the cause is mended, run `msglife inbox retry {id}`.")
        if stored.has_step_in_doubt:
            say(f"If a step in doubt had no effect, run `msglife inbox retry {id} --repeat-steps`.")
        say(f"To leave it unanswered, run `msglife inbox dismiss {id}`.")
    elif stored.status == "dropped" and not event.unreadable:
        say(f"To have it answered all the same, run `msglife inbox retry {id}`.")
    elif stored.outcome in ("undelivered", "in_doubt", "replying"):
        say(f"For what became of its reply, run `msglife outbox show {stored.reply}`.")
    around = stored.received_at.astimezone().isoformat(timespec="seconds")
    command = shlex.join(["trace", stored.address, "--around", around])
    return say(f"For all that happened around it, run `msglife {command}`.")


@inbox.command()
@ids_argument
@_every
@_reason
@_filters
@click.option("--repeat-steps", is_flag=True, help="With ids: run their steps in doubt again.")
@json_option
def retry(
    ids: tuple[int, ...],
    every: bool,
    repeat_steps: bool,
    as_json: bool,
    **where: Unpack[EventFilter],
) -> None:
    """Give dead letters or dropped events to the handler.

    Filters choose among the dead letters, or with --reason among the dropped events. A dropped
    event is not checked again, so its sender is answered even if allow_from does not list them.
    """
    require_one_way(ids, where, every)
    if repeat_steps and not ids:
        raise ConfigError("--repeat-steps takes ids, since each step must be checked by itself.")

    async def work(host: Host) -> Exit:
        async def retry_one(id: int) -> None:
            stored = await host.operator.inbox.retry(id, repeat_steps=repeat_steps)
            if as_json:
                return _print_json(stored)
            then = await next_step(host, stored.address, f"See `msglife inbox show {id}`.")
            return say(f"Event {id} is queued again.", then)

        if ids:
            return await act_on_each(ids, retry_one)
        with views.progress_bar("Retrying") as on_progress:
            tally = await host.operator.inbox.retry_all(on_progress=on_progress, **where)
        return report(tally, "Queued", "event", "See `msglife status`.", as_json=as_json)

    sys.exit(with_host(work))


@inbox.command()
@ids_argument
@_every
@_filters
@json_option
def dismiss(ids: tuple[int, ...], every: bool, as_json: bool, **where: Unpack[EventFilter]) -> None:
    """Leave dead letters unanswered. They can still be retried for a week."""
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

    sys.exit(with_host(work))


@inbox.command("erase-state")
@click.argument("address")
@click.option("--thread", metavar="ID", help="Only this thread's.")
@json_option
def erase_state(address: str, thread: str | None, as_json: bool) -> None:
    """Erase what handlers keep in turn.state for a chat."""
    count = with_host(lambda host: host.operator.erase_state(address, thread=thread))
    if as_json:
        return print_json({"erased": count})
    return say(f"Erased the state of {count_of(count, 'thread')}.")


def _print_json(stored: StoredEvent) -> None:
    # The route may hold a token that lets its bearer reply.
    public = attrs.filters.exclude("route", "callback", "has_callback")
    event = attrs.asdict(stored.event, recurse=False, filter=public)
    print_json(stored, text=stored.event.text, event=event)


def _print_list(events: list[StoredEvent], has_more: bool) -> None:
    if not events:
        return say("No event matches.")
    views.print_table(
        ("ID", "From", "Sender", "Outcome", "Received", "Text", "Why"),
        (
            (
                *(stored.id, stored.address, stored.event.sender.id, views.state(stored.outcome)),
                views.local_time(stored.received_at),
                *(views.excerpt(stored.event.text), views.excerpt(stored.reason or "")),
            )
            for stored in events
        ),
    )
    example = next((stored for stored in events if stored.status == "dead"), events[-1])
    return say(
        "There are earlier ones; --last N lists more." if has_more else "",
        f"For more on one, run `msglife inbox show {example.id}`.",
    )
