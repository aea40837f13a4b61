"""`msglife send`."""

import io
import sys
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TypeVar, Unpack

import click

from .. import MAX_TEXT_LENGTH, Host, InvalidMessage, Markdown, Message, Result, SendOptions, Status
from ._output import note, print_json, say, was_logged
from ._session import Exit, json_option, with_host
from ._times import later_time, seconds

_EXIT_CODES = {
    Status.SENT: Exit.OK,
    Status.SUPPRESSED: Exit.OK,
    Status.FAILED: Exit.FAILED,
    Status.PARTIAL_FAILED: Exit.FAILED,
    Status.QUEUED: Exit.QUEUED,
    Status.UNKNOWN_AFTER_SEND: Exit.UNKNOWN,
}
_NOT_UTF8 = "Standard input is not UTF-8 text; convert it, or send it as a file with --attach."

T = TypeVar("T")

attach_option = click.option(
    "--attach", multiple=True, metavar="FILE", help="A path or a URL. Repeat for more."
)
markdown_option = click.option("--markdown", is_flag=True, help="Format the text.")
thread_option = click.option("--thread", metavar="ID", help="Post in this thread.")
silent_option = click.option("--silent", is_flag=True, help="Notify nobody.")
at_option = click.option(
    "--at", "send_at", type=later_time, metavar="TIME", help="Such as 14:02, or 2h from now."
)
ttl_option = click.option("--ttl", type=seconds, default="24h", help="How long to keep trying.")
wait_option = click.option(
    "--wait", type=seconds, default=30, help="For delivery. With 0, only store it."
)


@click.command()
@click.argument("to")
@click.argument("text", required=False)
@attach_option
@click.option("--key", help="Send nothing if this was used before.")
@markdown_option
@thread_option
@click.option("--reply-to", metavar="ID", help="Answer this message.")
@silent_option
@at_option
@ttl_option
@click.option(
    "--fallback", multiple=True, metavar="TO", help="Where it goes if it fails. Repeat for more."
)
@wait_option
@click.option("--dry-run", is_flag=True, help="Only check it.")
@json_option
def send(
    to: str,
    text: str | None,
    attach: tuple[str, ...],
    markdown: bool,
    thread: str | None,
    reply_to: str | None,
    silent: bool,
    wait: float,
    as_json: bool,
    **options: Unpack[SendOptions],
) -> None:
    """Store a message, and wait for it to be delivered.

    TO is account:conversation, such as console:me. Without TEXT, or with -, it reads standard
    input.

    Exits with 0 if it is sent or suppressed, 1 if it failed or was cancelled, 2 for bad input, 3 if
    it is still queued, and 4 if it may or may not have arrived. With --fallback, the last address
    that was tried decides.
    """
    words = read_text(text)
    message = Message(
        Markdown(words) if markdown else words,
        attachments=attach,
        thread=thread,
        reply_to=reply_to,
        silent=silent,
    )

    send_at = options.get("send_at")
    if send_at and (send_at - datetime.now(UTC)).total_seconds() > wait:
        wait = 0

    result = deliver(
        lambda host: host.send(to, message, timeout=wait, **options),
        is_dry_run=bool(options.get("dry_run")),
        as_json=as_json,
    )
    if as_json:
        print_json(result)
    else:
        report(result)
        if send_at and result.status is Status.QUEUED and not result.duplicate:
            note(f"It is due at {send_at.astimezone():%Y-%m-%d %H:%M:%S}.")
    sys.exit(exit_code(result))


def deliver(work: Callable[[Host], Awaitable[T]], *, is_dry_run: bool = False, as_json: bool) -> T:
    try:
        return with_host(work, may_create_store=True, is_dry_run=is_dry_run, chat_on_stderr=as_json)
    except click.exceptions.Exit:
        note("Stopped waiting. If it was stored it still goes out; see `msglife outbox list`.")
        raise


def exit_code(result: Result) -> Exit:
    """The exit code for the last address that was tried."""
    return exit_code(result.fallback) if result.fallback else _own_exit_code(result)


def report(result: Result) -> None:
    repeat = "Its key was used before, so nothing new went out." if result.duplicate else ""
    if _own_exit_code(result) is Exit.OK:
        say(f"{result}.", repeat)
    else:
        step = f"See `msglife outbox show {result.id}`." if result.id else ""
        # The owner logs whatever ends undelivered, and this process may be the owner.
        note("" if was_logged(str(result)) else f"{result}.", repeat, step)
    if result.fallback:
        report(result.fallback)


def _own_exit_code(result: Result) -> Exit:
    was_cancelled = result.status is Status.SUPPRESSED and result.id is not None
    return Exit.FAILED if was_cancelled else _EXIT_CODES[result.status]


def read_text(argument: str | None) -> str:
    """The argument's text. Without an argument, or with -, read standard input."""
    if argument is None and sys.stdin and sys.stdin.isatty():
        return ""
    return _read_standard_input() if argument is None or argument == "-" else argument


def _read_standard_input() -> str:
    reader = io.TextIOWrapper(sys.stdin.buffer if sys.stdin else io.BytesIO(), "utf-8-sig")
    try:
        # Enough for core to see that it is too long, even after the last line's end is gone.
        text = reader.read(MAX_TEXT_LENGTH + 2)
    except UnicodeDecodeError:
        raise InvalidMessage(_NOT_UTF8) from None
    if "\0" in text:
        raise InvalidMessage(_NOT_UTF8)
    return text if len(text) > MAX_TEXT_LENGTH + 1 else text.rstrip("\n")
