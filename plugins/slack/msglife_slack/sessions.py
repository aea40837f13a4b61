"""An agent's status in a thread, which also gives people a stop button."""

import logging

from msglife_core.sdk import Context, Event, Refusal

from .client import Client

log = logging.getLogger("msglife.slack")

_NOT_AN_AGENT = ("feature_disabled", "missing_scope", "unknown_method", "not_allowed_token_type")


class Sessions:
    """Does nothing unless the app is declared an agent, which gives it `assistant:write`."""

    def __init__(self, client: Client, context: Context) -> None:
        self._client = client
        self._context = context
        self._is_refused = False
        self._working: set[tuple[str, str | None]] = set()

    def is_working(self, channel: str, thread: str | None) -> bool:
        return (channel, thread) in self._working

    async def set_status(self, event: Event, is_working: bool) -> None:
        if self._is_refused or not event.thread or self._client.lacks_scope("assistant:write"):
            return
        place = event.conversation, event.thread
        (self._working.add if is_working else self._working.discard)(place)
        status = "processing" if is_working else "active"
        arguments = {"channel_id": event.conversation, "thread_ts": event.thread, "status": status}
        try:
            await self._client.read("agents.sessions.setStatus", arguments)
        except Refusal as refusal:
            if refusal.code not in _NOT_AN_AGENT:
                raise
            self._is_refused = True
            self._working.clear()
            log.warning("Account %s shows no agent status: %s", self._context.account, refusal)
