"""`msglife send`."""

import io
import logging
import sys
from typing import Annotated

import typer

from .._host.host import Host
from .._live.options import SendOptions
from .._model.errors import InvalidMessage
from .._model.log import log
from .._model.message import MAX_TEXT_LENGTH, Markdown, Message
from .._model.receipt import Result, Status
from ._output import note, print_json, say, was_logged
from ._session import AsJson, Exit, duration, new_app, with_host

_EXIT_CODES = {
    Status.SENT: Exit.OK,
    Status.SUPPRESSED: Exit.OK,
    Status.FAILED: Exit.FAILED,
    Status.PARTIAL_FAILED: Exit.FAILED,
    Status.QUEUED: Exit.QUEUED,
    Status.UNKNOWN_AFTER_SEND: Exit.UNKNOWN,
}
_NOT_UTF8 = "Standard input is not UTF-8 text; convert it, or send it as a file with --attach."

app = new_app()


@app.command()
def send(
    to: Annotated[str, typer.Argument(help="account:conversation, such as console:me.")],
    text: Annotated[str | None, typer.Argument(help="Without it, or as -, standard input.")] = None,
    attach: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="A path or a URL. Repeat it for more.")
    ] = None,
    key: Annotated[str | None, typer.Option(help="Send nothing if this was used before.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Format the text.")] = False,
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Post in this thread.")] = None,
    reply_to: Annotated[str | None, typer.Option(metavar="ID", help="Answer a message.")] = None,
    silent: Annotated[bool, typer.Option("--silent", help="Notify nobody.")] = False,
    ttl: Annotated[float | None, duration("How long to keep trying; 24h by default.")] = None,
    wait: Annotated[float, duration("How long to wait for it. With 0, only store it.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Store a message, and wait for it to be delivered.

    Exits with 0 if it is sent or suppressed, 1 if it failed, 2 for bad input, 3 if it is still
    queued, and 4 if it may or may not have arrived.
    """
    if text is None and sys.stdin and sys.stdin.isatty():
        text = ""
    words = _read_standard_input() if text is None or text == "-" else text
    message = Message(
        Markdown(words) if markdown else words,
        attachments=attach or (),
        thread=thread,
        reply_to=reply_to,
        silent=silent,
    )
    options = SendOptions(key=key, dry_run=dry_run)
    if ttl is not None:
        options["ttl"] = ttl
    log.addFilter(_is_news)

    async def deliver(host: Host) -> Result:
        return await host.send(to, message, timeout=wait, **options)

    try:
        result = with_host(deliver, chat_on_stderr=as_json)
    except typer.Exit:
        note("Stopped waiting. If it was stored it still goes out; see `msglife outbox list`.")
        raise
    if as_json:
        print_json(result)
    else:
        _report(result)
    raise typer.Exit(_EXIT_CODES[result.status])


def _is_news(record: logging.LogRecord) -> bool:
    """Beside a busy bot the queue is seldom empty, and cron would mail each mention of that."""
    return "another process is delivering" not in record.getMessage()


def _report(result: Result) -> None:
    repeat = "Its key was used before, so nothing new went out." if result.duplicate else ""
    if _EXIT_CODES[result.status] is Exit.OK:
        say(f"{result}.", repeat)
    else:
        step = f"See `msglife outbox show {result.id}`." if result.id else ""
        # The owner logs whatever ends undelivered, and this process may be the owner.
        note("" if was_logged(str(result)) else f"{result}.", repeat, step)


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
