"""`msglife run`."""

import inspect
import json
import os
import pkgutil
import shlex
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any

import anyio
import click

from .. import AccountState, Config, ConfigError, DropReason, Event, Handler, Host, Turn, hookimpl
from ..sdk import did_you_mean
from ._output import invocation, note, set_up_logging, was_logged
from ._session import seconds, until_signalled

_DEFAULTS = {k: v for k, v in (Host.serve.__kwdefaults__ or {}).items() if v is not None}
_MOST_STRANGERS_REMEMBERED = 10_000
_STRANGERS_NAMED_AT_ONCE, _SECONDS_BETWEEN_STRANGERS = 20, 60


@click.command(context_settings={"default_map": _DEFAULTS})
@click.argument("handler", required=False)
@click.option("--deliver-only", is_flag=True, help="Send what others queue, and receive nothing.")
@click.option("--api", metavar="HOST:PORT", help="Serve msglife-web's API and console there.")
@click.option("--interrupt", multiple=True, help="A command, like /stop, that cancels the turn.")
@click.option(
    "--event",
    "events",
    multiple=True,
    type=click.Choice(["deleted", "membership", "other", "reaction"]),
    help="A further kind of event that starts a turn.",
)
@click.option(
    "--command",
    "commands",
    multiple=True,
    metavar="NAME=DESCRIPTION",
    callback=lambda _, __, given: dict(each.partition("=")[::2] for each in given) or None,
    help="A slash command for the platform's menu.",
)
@click.option(
    "--scope",
    type=click.Choice(["thread", "conversation"]),
    help="What has one turn at a time.",
)
@click.option("--debounce", type=seconds, help="Closer messages form one turn.")
@click.option("--prefix", help="Put before every reply.")
@click.option("--attempts", type=click.IntRange(1), help="How often a turn may fail.")
@click.option("--timeout", type=seconds, help="For one run of the handler.")
@click.option("--concurrency", type=click.IntRange(1), help="Most handlers at once.")
@click.option("--failure-notice", help="Sent if a turn is given up.")
@click.option("--grace", type=seconds, help="On stopping, for turns to finish.")
@click.option("--drain", type=seconds, default=5, help="On stopping, to send what is due.")
def run(
    handler: str | None, deliver_only: bool, api: str | None, drain: float, **options: Any
) -> None:
    """Run a bot, until SIGTERM or Ctrl-C.

    HANDLER is module:function, imported from this folder. Without it, the bot echoes.
    """
    if deliver_only and handler:
        raise ConfigError("--deliver-only receives nothing, so it takes no handler.")
    if not options["timeout"]:
        raise ConfigError("--timeout must be more than 0.")
    answer = load_handler(handler)
    set_up_logging(timestamps=not sys.stderr.isatty())
    announcer = _Announcer()
    host = Host.from_config(invocation.config, observers=[announcer], drain=drain)
    announcer.host = host
    serving_api = nullcontext() if api is None else _api(host, api)

    async def serve() -> None:
        async with host, serving_api:
            with until_signalled():
                if deliver_only:
                    _announce_delivering(host)
                    await anyio.sleep_forever()
                await host.serve(answer, **options)

    anyio.run(serve)


def _api(host: Host, address: str) -> AbstractAsyncContextManager[None]:
    """A missing package or token is reported now, before the host has begun any work."""
    if not find_spec("msglife_web"):
        raise ConfigError("--api needs the package msglife-web; install it beside msglife-core.")
    web = import_module("msglife_web")
    app = web.create_app(host)

    @asynccontextmanager
    async def serving() -> AsyncIterator[None]:
        async with web.listening(app, address) as url:
            note(f"The API and the console are at {url}/")
            yield

    return serving()


def load_handler(name: str | None) -> Handler:
    # Also for what the configuration names, and for what the handler imports later.
    sys.path.insert(0, str(Path.cwd()))
    return _import_handler(name) if name else _echo


async def _echo(turn: Turn) -> str | None:
    return turn.text or None


def _import_handler(name: str) -> Handler:
    module_name, _, attribute = name.partition(":")
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    if not (attribute and all(module_name.split("."))):
        raise ConfigError(f"{name!r} is not a handler; write module:function, like bot:answer.")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        # Any other failure is in the module's own code, and its traceback is wanted.
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        here = (found.name for found in pkgutil.iter_modules(["."]))
        hint = did_you_mean(module_name, here)
        raise ConfigError(f"There is no module {module_name!r} in {Path.cwd()}{hint}") from None
    try:
        handler: Handler = attrgetter(attribute)(module)
    except AttributeError:
        hint = did_you_mean(attribute, (k for k, v in vars(module).items() if _is_async(v)))
        raise ConfigError(f"The module {module_name} has no {attribute!r}{hint}") from None
    # A decorator's plain wrapper may still return a coroutine.
    if not callable(handler) or (inspect.isfunction(handler) and _is_plain(handler)):
        raise ConfigError(f"{name} must be an `async def` function that takes a turn.")
    return handler


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _is_plain(function: Handler) -> bool:
    return not (_is_async(function) or hasattr(function, "__wrapped__"))


def _announce_delivering(host: Host) -> None:
    accounts = host.operator.accounts()
    troubles = [account.trouble for account in accounts if account.trouble]
    able = [account.name for account in accounts if not account.trouble]
    if not able:
        raise ConfigError(troubles[0])
    for trouble in troubles:
        if not was_logged(trouble):
            note(trouble)
    note(f"Delivering for {', '.join(able)}.")


class _Announcer:
    """Tells whoever started the bot what it is called, and whom it turns away."""

    host: Host

    def __init__(self) -> None:
        self._strangers: set[tuple[str, str]] = set()
        self._named_at = 0.0

    @hookimpl
    def account_state_changed(self, account: str, state: AccountState, detail: str) -> None:
        if state is AccountState.READY:
            note(f"Account {account} is ready{f', as {detail}' if detail else ''}.")

    @hookimpl
    def inbound_dropped(self, account: str, event: Event, reason: DropReason) -> None:
        sender = event.sender
        if reason is not DropReason.NOT_ALLOWED or (account, sender.id) in self._strangers:
            return
        is_recent = time.monotonic() - self._named_at < _SECONDS_BETWEEN_STRANGERS
        if is_recent and len(self._strangers) >= _STRANGERS_NAMED_AT_ONCE:
            return
        self._named_at = time.monotonic()
        if len(self._strangers) >= _MOST_STRANGERS_REMEMBERED:
            self._strangers.clear()
        self._strangers.add((account, sender.id))
        allowed = {each.name: each.allow_from for each in self.host.operator.accounts()}
        admitted = [*sorted(allowed[account] or ()), sender.id]
        who = f"{sender.name!r} ({sender.id})" if sender.name else sender.id
        place, line = _where_to_admit(account, admitted)
        note(
            f"Ignored {who} in {account}:{event.conversation}. To admit them, {place} and restart:"
        )
        note(f"    {line}")


def _where_to_admit(account: str, senders: list[str]) -> tuple[str, str]:
    """The environment overrides a file, and an account may have no file at all."""
    variable = Config.variable(account, "allow_from")
    file = Config.read(invocation.config).file
    if os.environ.get(variable) or not file:
        return "set this", f"export {variable}={shlex.quote(','.join(senders))}"
    line = f"allow_from = {json.dumps(senders, ensure_ascii=False)}"
    return f"put this under [channels.{account}] in {file}", line
