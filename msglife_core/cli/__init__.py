"""The `msglife` command."""

import asyncio
import json
import logging
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import anyio
import typer

from .._host.host import Host
from .._model.errors import MsglifeError
from .._model.message import Markdown
from .._store import intents

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
outbox = typer.Typer()
app.add_typer(outbox, name="outbox")


@app.callback()
def options(context: typer.Context, config: Path | None = None) -> None:
    context.obj = config


async def echo(turn: Any) -> Any:
    return turn.text or None


@app.command()
def run(context: typer.Context, handler: Annotated[str | None, typer.Argument()] = None) -> None:
    answer = echo
    if handler:
        sys.path.insert(0, os.getcwd())
        module, _, name = handler.partition(":")
        answer = getattr(import_module(module), name)

    async def serve() -> None:
        async with Host.from_config(context.obj) as host:
            with anyio.CancelScope() as scope:
                for number in (signal.SIGTERM, signal.SIGINT):
                    asyncio.get_running_loop().add_signal_handler(number, scope.cancel)
                await host.serve(answer)

    anyio.run(serve)


@app.command()
def send(
    context: typer.Context,
    to: str,
    text: Annotated[str | None, typer.Argument()] = None,
    key: str | None = None,
    markdown: bool = False,
    wait: float = 30,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    words = sys.stdin.read() if text is None else text

    async def deliver() -> Any:
        async with Host.from_config(context.obj, worker=False) as host:
            return await host.send(to, Markdown(words) if markdown else words, key=key, timeout=wait)

    result = anyio.run(deliver)
    ids = result.receipt.platform_message_ids
    record = {"id": result.id, "key": result.key, "to": result.to, "status": result.status}
    print(json.dumps({**record, "platform_message_ids": ids}) if as_json else result)
    codes = {"sent": 0, "suppressed": 0, "queued": 3, "unknown_after_send": 4}
    raise typer.Exit(codes.get(result.status, 1))


@outbox.command("list")
def list_outbox(
    context: typer.Context,
    status: str | None = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    async def read() -> None:
        async with Host.from_config(context.obj, worker=False) as host:
            database = host._database
            for intent in await database.read(lambda tx: intents.select(tx, "true ORDER BY id")):
                result = intent.result()
                if status in (None, result.status):
                    record = {"id": result.id, "key": result.key, "to": result.to}
                    text = "\n".join(part.text.text for part in intent.parts)
                    more = {"status": result.status, "state": intent.progress.state, "text": text}
                    print(json.dumps(record | more))

    anyio.run(read)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="msglife")
    except MsglifeError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
