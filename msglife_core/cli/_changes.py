"""`msglife cancel`, `reschedule` and `upsert`."""

import sys
from datetime import datetime
from typing import Unpack

import click

from .. import Host, Markdown, Message, SendOptions, Status
from ._output import note, print_json, say
from ._send import (
    deliver,
    exit_code,
    markdown_option,
    read_text,
    report,
    silent_option,
    thread_option,
    ttl_option,
    wait_option,
)
from ._session import Exit, json_option, with_host
from ._times import later_time

_to = click.argument("to")
_key = click.option("--key", required=True, help="Names the message.")


@click.command()
@_to
@_key
@json_option
def cancel(to: str, key: str, as_json: bool) -> None:
    """Cancel a message that has not gone yet.

    Exits with 0 if it was in time, and with 1 if it was not or no message has the key.
    """

    async def work(host: Host) -> Exit:
        is_in_time = await host.cancel(to, key=key)
        return await _tell(host, to, key, is_in_time, "is cancelled", as_json=as_json)

    sys.exit(with_host(work))


@click.command()
@_to
@_key
@click.option(
    "--at", type=later_time, required=True, metavar="TIME", help="Such as 14:02, or 2h from now."
)
@json_option
def reschedule(to: str, key: str, at: datetime, as_json: bool) -> None:
    """Move a message that has not gone yet to another time.

    Exits with 0 if it was in time, and with 1 if it was not or no message has the key.
    """

    async def work(host: Host) -> Exit:
        is_in_time = await host.reschedule(to, key=key, send_at=at)
        fate = f"is due at {at.astimezone():%Y-%m-%d %H:%M:%S}"
        return await _tell(host, to, key, is_in_time, fate, as_json=as_json)

    sys.exit(with_host(work))


@click.command()
@_to
@click.argument("text", required=False)
@_key
@markdown_option
@thread_option
@silent_option
@ttl_option
@wait_option
@json_option
def upsert(
    to: str,
    text: str | None,
    markdown: bool,
    thread: str | None,
    silent: bool,
    wait: float,
    as_json: bool,
    **options: Unpack[SendOptions],
) -> None:
    """Send a message the first time, and from then on edit it.

    It reads its text, and exits, as `msglife send` does.
    """
    words = read_text(text)
    message = Message(Markdown(words) if markdown else words, thread=thread, silent=silent)

    result = deliver(
        lambda host: host.upsert(to, message, timeout=wait, **options), as_json=as_json
    )
    is_outdated = result.status is Status.SUPPRESSED and result.durable
    if as_json:
        print_json(result)
    elif is_outdated:
        say("A later wording, or a cancellation, took its place.")
    else:
        report(result)
    sys.exit(Exit.OK if is_outdated else exit_code(result))


async def _tell(
    host: Host, to: str, key: str, is_in_time: bool, fate: str, *, as_json: bool
) -> Exit:
    if as_json:
        print_json({"in_time": is_in_time})
    elif is_in_time:
        say(f"The message {fate}.")
    elif found := [each async for each in host.operator.outbox.list(to=to, key=key, last=1)]:
        id, state = found[0].id, found[0].state
        note(f"It is too late: message {id} is {state}. See `msglife outbox show {id}`.")
    else:
        note(f"No message to {to} waits with the key {key!r}.")
    return Exit.OK if is_in_time else Exit.FAILED
