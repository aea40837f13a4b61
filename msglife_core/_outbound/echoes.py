"""The echo cache: what an account has sent, so that it does not answer itself."""

from collections.abc import Sequence
from typing import Any

from .._model.part import Call, Sent
from .._plugins.account import Account
from .._plugins.context import Echo
from .._runtime.clock import Clock
from .._store.state import Kind
from .._store.state_cache import StateCache

_NOTICES_REMEMBERED_FOR = 24 * 60 * 60


def notice_key(plugin: str, conversation: str, message_id: str | None) -> str:
    return f"{plugin}:{conversation}:{message_id}"


class EchoCache:
    """Each key maps the id of a call to when it started, ended, and may be forgotten."""

    def __init__(self, account: Account, cache: StateCache, clock: Clock) -> None:
        self._plugin_name = account.plugin_name
        self._channel = account.channel
        self._entries = cache[Kind.ECHO]
        self._notices = cache[Kind.NOTICE]
        self._clock = clock
        self.is_used = "echo_keys" in self._channel.hooks

    def find(self, key: str) -> Sequence[Echo]:
        return [Echo(started, ended) for started, ended, _ in self._live(key).values()]

    def expect(self, call: Call) -> None:
        if self.is_used:
            self._remember(call, None)

    def withdraw(self, call: Call) -> None:
        if self.is_used:
            for echo_key in self._channel.echo_keys(call, None):
                others = self._live(echo_key.key)
                others.pop(call.id, None)
                self._put(echo_key.key, others)

    def confirm(self, call: Call, sent: Sent) -> None:
        if self.is_used:
            self.withdraw(call)
            self._remember(call, sent)
        if call.part.origin:
            forget_at = self._clock.now() + _NOTICES_REMEMBERED_FOR
            for id in sent.ids:
                key = notice_key(self._plugin_name, call.conversation, id)
                self._notices.put(key, True, expires_at=forget_at)

    def _remember(self, call: Call, sent: Sent | None) -> None:
        now = self._clock.now()
        for echo_key in self._channel.echo_keys(call, sent):
            entry = [call.first_attempt_at, now if sent else None, now + echo_key.seconds]
            self._put(echo_key.key, self._live(echo_key.key) | {call.id: entry})

    def _live(self, key: str) -> dict[str, Any]:
        now = self._clock.now()
        return {id: entry for id, entry in self._entries.get(key, {}).items() if entry[2] > now}

    def _put(self, key: str, sends: dict[str, Any]) -> None:
        if sends:
            self._entries.put(key, sends, expires_at=max(entry[2] for entry in sends.values()))
        else:
            self._entries.pop(key, None)
