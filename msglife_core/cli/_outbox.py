"""`msglife outbox`."""

import sys
from collections.abc import AsyncIterator
from typing import Unpack

import click

from .. import ConfigError, Host, Status
from ..operations import Flushed, MessageFilter, OutboxOperator, StoredMessage
from . import _views as views
from ._output import count_of, print_json, say
from ._selection import (
    act_on_each,
    confirm,
    ids_argument,
    last_option,
    newer_than,
    next_step,
    older_than,
    print_rows,
    report,
    require_one_way,
    together,
    yes_option,
)
from ._session import Exit, json_option, with_host
from ._times import seconds

_to = click.option("--to", "--account", "to", metavar="WHERE", help="An account, or an address.")
_filters = together(
    click.option("--status", type=click.Choice(OutboxOperator.STATUSES)),
    _to,
    click.option("--key", help="The key that it was sent with."),
    older_than,
    newer_than,
)


@click.group()
def outbox() -> None:
    """See and mend outbound messages."""


@outbox.command("list")
@_filters
@last_option
@json_option
def list_messages(last: int | None, as_json: bool, **where: Unpack[MessageFilter]) -> None:
    """List messages, oldest first."""

    def rows(host: Host, last: int | None) -> AsyncIterator[StoredMessage]:
        return host.operator.outbox.list(last=last, **where)

    print_rows(rows, last, print_json if as_json else None, _print_list)


@outbox.command()
@click.argument("id", type=int)
@json_option
def show(id: int, as_json: bool) -> None:
    """Tell a message's whole story, and what can be done about it."""

    async def work(host: Host) -> None:
        message = await host.operator.outbox.show(id)
        if as_json:
            return print_json(message)
        _print_message(message)
        if message.status is Status.QUEUED and (obstacle := await next_step(host, message.to, "")):
            say(obstacle)
        for advice in _advice_on(message):
            say(advice)
        return None

    with_host(work)


@outbox.command()
@ids_argument
@click.option("--all", "every", is_flag=True, help="Every failed message.")
@_filters
@json_option
def retry(ids: tuple[int, ...], every: bool, as_json: bool, **where: Unpack[MessageFilter]) -> None:
    """Queue failed or held messages again.

    A held one goes out marked as a possible duplicate. Filters choose among the failed, unless
    --status says otherwise.
    """
    require_one_way(ids, where, every)

    async def work(host: Host) -> Exit:
        async def retry_one(id: int) -> None:
            await _tell_of(host, await host.operator.outbox.retry(id), as_json=as_json)

        if ids:
            return await act_on_each(ids, retry_one)
        with views.progress_bar("Retrying") as on_progress:
            tally = await host.operator.outbox.retry_all(on_progress=on_progress, **where)
        return report(tally, "Queued", "message", "See `msglife status`.", as_json=as_json)

    sys.exit(with_host(work))


@outbox.command()
@click.argument("id", type=int)
@click.argument("message_ids", nargs=-1, metavar="[PLATFORM_ID]...")
@click.option("--sent", is_flag=True, help="It is in the chat, with this id if you know it.")
@click.option("--not-sent", is_flag=True, help="It is not there: send it, unmarked.")
@json_option
def resolve(
    id: int, message_ids: tuple[str, ...], sent: bool, not_sent: bool, as_json: bool
) -> None:
    """Say whether a held message arrived, after looking in the chat."""
    if sent == not_sent or (not_sent and message_ids):
        raise ConfigError("Give either --sent, with the platform's id if known, or --not-sent.")

    async def work(host: Host) -> None:
        message = await host.operator.outbox.resolve(id, sent=sent, message_ids=message_ids)
        await _tell_of(host, message, as_json=as_json)

    with_host(work)


@outbox.command()
@ids_argument
@click.option("--all", "every", is_flag=True, help="Every queued message.")
@_filters
@yes_option
@json_option
def cancel(
    ids: tuple[int, ...], every: bool, yes: bool, as_json: bool, **where: Unpack[MessageFilter]
) -> None:
    """Give up queued, held or failed messages for good.

    Filters choose among the queued, unless --status says otherwise.
    """
    require_one_way(ids, where, every)
    if not ids and not yes:
        kind = where["status"] = where["status"] or "queued"
        if count := with_host(lambda host: host.operator.outbox.count(**where)):
            confirm(f"Cancel {count_of(count, f'{kind} message')}?", yes=yes)

    async def work(host: Host) -> Exit:
        async def cancel_one(id: int) -> None:
            await _tell_of(host, await host.operator.outbox.cancel(id), as_json=as_json)

        if ids:
            return await act_on_each(ids, cancel_one)
        with views.progress_bar("Cancelling") as on_progress:
            tally = await host.operator.outbox.cancel_all(on_progress=on_progress, **where)
        return report(tally, "Cancelled", "message", as_json=as_json)

    sys.exit(with_host(work))


@outbox.command()
@_to
@click.option("--wait", type=seconds, default=60, help="For the queue to empty.")
@json_option
def flush(to: str | None, wait: float, as_json: bool) -> None:
    """Try what is queued now, without its backoff, and wait for it.

    If no process delivers for an account, this one does meanwhile. Exits with 1 if a message
    ends undelivered, and with 3 if some are still queued.
    """

    async def work(host: Host) -> Flushed:
        with views.progress_bar("Flushing") as on_progress:
            return await host.operator.outbox.flush(to, wait=wait, on_progress=on_progress)

    flushed = with_host(work, chat_on_stderr=as_json)
    if as_json:
        print_json(flushed)
    else:
        say(
            f"{count_of(max(flushed.settled - flushed.undelivered, 0), 'message')} went out.",
            f"{flushed.undelivered:,} did not." if flushed.undelivered else "",
            f"{flushed.remaining:,} still queued." if flushed.remaining else "",
            "See `msglife status`." if flushed.undelivered or flushed.remaining else "",
        )
    if flushed.undelivered or flushed.remaining:
        sys.exit(Exit.FAILED if flushed.undelivered else Exit.QUEUED)


@outbox.command()
@_filters
@click.option("--forget-keys", is_flag=True, help="Let their keys send again.")
@yes_option
@json_option
def purge(forget_keys: bool, yes: bool, as_json: bool, **where: Unpack[MessageFilter]) -> None:
    """Remove finished messages now, ahead of retention. Queued and held ones always stay.

    One with a key keeps its row, without its content, so that the key still stops a repeat.
    Their turns' steps go too, and without --status or --key, so does the chats' turn.state.
    """
    if (status := where["status"]) in ("queued", "scheduled", "held"):
        raise ConfigError(
            f"A {status} message is never purged; "
            f"first run `msglife outbox cancel --status {status}`."
        )
    which = "the finished messages that match" if any(where.values()) else "every finished message"
    confirm(f"Remove {which}, failed ones too?" if not status else f"Remove {which}?", yes=yes)

    async def work(host: Host) -> None:
        with views.progress_bar("Purging") as on_progress:
            count = await host.operator.outbox.purge(
                forget_keys=forget_keys, on_progress=on_progress, **where
            )
        print_json({"purged": count}) if as_json else say(f"Purged {count_of(count, 'message')}.")

    with_host(work)


def _print_list(messages: list[StoredMessage], has_more: bool) -> None:
    if not messages:
        return say("No message matches.")
    views.print_table(
        ("ID", "To", "State", "Accepted", "Text", "Why"),
        (
            (
                *(message.id, message.to, views.state(message.state)),
                views.local_time(message.created_at),
                views.excerpt(message.text or ", ".join(message.files)),
                views.excerpt(message.failure.detail) if message.failure else "",
            )
            for message in messages
        ),
    )
    troubled = (message for message in messages if message.state in ("held", "failed"))
    example = next(troubled, messages[-1])
    return say(
        "There are earlier ones; --last N lists more." if has_more else "",
        f"For the story of one, run `msglife outbox show {example.id}`.",
    )


def _print_message(message: StoredMessage) -> None:
    is_queued = message.status is Status.QUEUED
    state = f" ({message.state})" if message.state != message.status else ""
    views.print_fields(
        [
            ("Message", message.id),
            ("To", message.to),
            ("Key", message.key),
            ("Status", f"{message.status}{state}"),
            ("Why", message.failure),
            ("Next try", views.local_time(message.due_at)),
            ("Expires", is_queued and views.local_time(message.expires_at)),
            (
                "Parts",
                message.parts > 1 and f"{len(message.receipt.parts)} of {message.parts} sent",
            ),
            ("Files", ", ".join(message.files)),
            ("Text", message.text if message.parts else "(removed)"),
        ]
    )
    print()
    views.print_table(
        ("When", "Part", "What happened"),
        (
            (
                *(views.local_time(line.at), line.part + 1),
                f"{line.text} ({line.times} times)" if line.times > 1 else line.text,
            )
            for line in message.story
        ),
    )
    print()


def _advice_on(message: StoredMessage) -> list[str]:
    id = message.id
    give_up = f"To give it up, run `msglife outbox cancel {id}`."
    match message.state:
        case "held":
            return [
                "It may or may not have arrived, so look in the chat.",
                f"If it is there, run `msglife outbox resolve {id} --sent`.",
                f"If it is not, run `msglife outbox resolve {id} --not-sent`.",
                f"If you cannot tell, `msglife outbox retry {id}` sends a copy marked as such.",
                give_up,
            ]
        case "failed":
            return [f"Once the cause is mended, run `msglife outbox retry {id}`.", give_up]
        case "pending" | "scheduled":
            return [give_up]
    return []


async def _tell_of(host: Host, message: StoredMessage, *, as_json: bool) -> None:
    if as_json:
        print_json(message)
    elif message.status is Status.QUEUED:
        then = await next_step(host, message.to, f"See `msglife outbox show {message.id}`.")
        say(f"Message {message.id} is queued again.", then)
    else:
        doubt = "It may have arrived all the same." if message.state == "abandoned" else ""
        say(f"Message {message.id} is {message.state}.", doubt)
