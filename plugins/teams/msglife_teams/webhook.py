"""Taking Teams' requests: verify, journal, answer."""

import json
from collections import defaultdict

from cachetools import TTLCache

from msglife_core.sdk import (
    Context,
    Inbox,
    RareWarning,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
)

from . import inbound, service_urls
from .files import Links
from .settings import Settings
from .verify import Unverified, Verifier

_REMEMBER_AGAIN_AFTER = 600
# Without such an answer, the card tells the person that something went wrong.
_CARD_ANSWER = WebhookResponse(
    200,
    json.dumps(
        {"statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": "✓"}
    ).encode(),
    {"Content-Type": "application/json"},
)


class Webhook:
    """One account's messaging endpoint, in any process."""

    def __init__(self, settings: Settings, links: Links) -> None:
        self._links = links
        self._settings = settings
        self._verifier = Verifier(settings)
        self._warnings = defaultdict[str, RareWarning](RareWarning)
        self._remembered = TTLCache[str, object](service_urls.SLOTS + 1, ttl=_REMEMBER_AGAIN_AFTER)

    async def handle(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        activity, authorization = request.json(), request.headers.get("authorization", "")
        try:
            origin = await self._verifier.verify(authorization, activity, context)
        except Unverified as error:
            return self._refuse(str(error), context.account)
        events = inbound.events_of(activity, origin.service_url, self._links)
        # Only news is stored, since another process that owns the account must then reload.
        known = service_urls.to_remember(events[0].conversation, origin, self._settings)
        news = {key: value for key, value in known.items() if self._remembered.get(key) != value}
        response = await accept_webhook(inbox, events, state=news)
        self._remembered.update(news)
        is_card_action = activity.get("name") == inbound.CARD_ACTION
        return _CARD_ANSWER if is_card_action and response.status == 200 else response

    def _refuse(self, why: str, account: str) -> WebhookResponse:
        # Each reason has its own rare warning, so that a stranger's requests cannot hide a mistake
        # in the settings.
        warn = self._warnings[why.partition(" (")[0]]
        warn("A webhook of account %s was refused: %s.", account, why)
        body = f"Refused: {why}.".encode()
        return WebhookResponse(403, body, {"Content-Type": "text/plain; charset=utf-8"})
