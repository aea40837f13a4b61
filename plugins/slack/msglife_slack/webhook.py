"""Receiving by HTTP: events as JSON and clicks as a form, both signed."""

import hmac
import json
import re
from urllib.parse import parse_qs

from msglife_core.sdk import (
    Inbox,
    Json,
    Secret,
    WebhookRequest,
    WebhookResponse,
    accept_webhook,
    parse_json,
    same_secret,
)

from .client import Client
from .inbound import Reader
from .lookups import Lookups

_REPLAY_WINDOW = 5 * 60


async def handle(
    request: WebhookRequest, reader: Reader, lookups: Lookups, client: Client, inbox: Inbox
) -> WebhookResponse:
    """For a request that `is_signed`."""
    match _payload(request):
        case {"type": "url_verification", "challenge": str(challenge)}:
            answer = json.dumps({"challenge": challenge}).encode()
            return WebhookResponse(200, answer, {"Content-Type": "application/json"})
        case dict(payload):
            events = await lookups.complete(reader.events_in(payload), reader, client)
            response = await accept_webhook(inbox, events)
            await reader.confirm_own(events)
            return response
    return WebhookResponse(400)


def is_signed(request: WebhookRequest, secret: Secret, now: float) -> bool:
    if not secret:
        return False
    timestamp = request.headers.get("x-slack-request-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(now - int(timestamp)) > _REPLAY_WINDOW:
        return False
    digest = hmac.new(
        secret.reveal().encode(), f"v0:{timestamp}:".encode() + request.body, "sha256"
    )
    return same_secret(request.headers.get("x-slack-signature"), f"v0={digest.hexdigest()}")


def _payload(request: WebhookRequest) -> Json:
    if request.body.lstrip().startswith(b"{"):
        return parse_json(request.body)
    try:
        form = parse_qs(request.body.decode(), strict_parsing=True)
        if "payload" in form:
            return parse_json(form["payload"][0])
        # A slash command, or a check of the certificate.
        return {name: values[0] for name, values in form.items()}
    except ValueError:
        return None
