"""Receiving by webhook."""

from msglife_core.sdk import (
    Context,
    Identity,
    Inbox,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    parse_json,
    same_secret,
)

from .client import Client
from .inbound import allowed_updates, events_of, opens_with_mention
from .settings import Settings

_SECRET_HEADER = "x-telegram-bot-api-secret-token"
# Telegram tries a failed delivery again within this many seconds.
_LONGEST_BACKOFF = 120


class Webhook:
    """Answers Telegram's requests, in any process."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._bot: Identity | None = None

    async def answer(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        if not same_secret(request.headers.get(_SECRET_HEADER), self._settings.secret_token):
            return WebhookResponse(401)
        update = parse_json(request.body)
        if not isinstance(update, dict) or "update_id" not in update:
            return WebhookResponse(400)
        self._bot = context.identity or self._bot
        # A process that does not own the account has not been told the bot's name.
        if not self._bot and self._settings.token and opens_with_mention(update):
            self._bot = await Client(self._settings, context).identify()
        return await accept_webhook(inbox, events_of([update], self._bot, inbox.serving_since))


async def register(client: Client, url: str, secret: str, inbox: Inbox) -> None:
    wanted = allowed_updates(inbox.requested_kinds)
    params = {"url": url, "secret_token": secret, "allowed_updates": wanted}
    await client.call("setWebhook", params)


async def trouble(client: Client, url: str, context: Context) -> str | None:
    info = await client.call("getWebhookInfo")
    if info["url"] != url:
        return "Something else that has this token changed or removed the webhook."
    failed_lately = info.get("last_error_date", 0) > context.clock.now() - _LONGEST_BACKOFF
    if failed_lately and info["pending_update_count"]:
        return f"Telegram cannot deliver to public_url: {info.get('last_error_message')}"
    return None
