"""What `msglife run` tells the person who started it."""

import json
import os
import shlex
import time

from .. import AccountState, Config, DropReason, Event, Host, hookimpl
from ._output import invocation, note

_MOST_STRANGERS_REMEMBERED = 10_000
_STRANGERS_NAMED_AT_ONCE, _SECONDS_BETWEEN_STRANGERS = 20, 60


class Notices:
    """An observer that says when an account is ready, and whom it has turned away."""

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
