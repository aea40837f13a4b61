"""Answering Zalo's webhook requests."""

import hmac
from contextlib import suppress

from msglife_core.sdk import (
    Context,
    Identity,
    Inbox,
    Json,
    PlatformError,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    parse_json,
    same_secret,
)

from .client import Client
from .inbound import events_of, opens_with_mention
from .settings import Settings

# Zalo is waiting for its answer meanwhile.
_LONGEST_WAIT_FOR_NAME = 2


class Webhook:
    """It also works in a process that does not own the account, and so has no identity."""

    def __init__(self, settings: Settings) -> None:
        self.secret = settings.webhook_secret.reveal()
        if settings.token and not self.secret:
            # Every process that has the token agrees on this, and it does not reveal the token.
            self.secret = hmac.digest(settings.token.reveal().encode(), b"webhook", "sha256").hex()
        self._settings = settings
        self._bot: Identity | None = None

    def is_from_zalo(self, request: WebhookRequest) -> bool:
        return same_secret(request.headers.get("x-bot-api-secret-token"), self.secret)

    async def answer(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        match parse_json(request.body):
            # It has been documented both with an envelope and without.
            case {"result": dict(update)} | dict(update):
                bot = context.identity or await self._bot_for(update, context)
                return await accept_webhook(inbox, events_of(update, bot))
        return WebhookResponse(400)

    async def _bot_for(self, update: Json, context: Context) -> Identity | None:
        if not self._bot and self._settings.token and opens_with_mention(update):
            # A mention left in the text is better than a refusal, which Zalo may not retry.
            with suppress(PlatformError):
                client = Client(self._settings, context)
                self._bot = await client.identify(timeout=_LONGEST_WAIT_FOR_NAME)
        return self._bot
