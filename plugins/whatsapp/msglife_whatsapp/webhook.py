"""Verifying and unpacking Meta's requests, and noticing when it would make none."""

import hmac
from collections.abc import Iterator
from functools import partial

from attrs import Factory, define

from msglife_core.sdk import (
    Context,
    Event,
    Json,
    RareWarning,
    WebhookRequest,
    WebhookResponse,
    read_events,
    same_secret,
)

from . import groups
from .client import Client
from .errors import error_in_status
from .inbound import call_as_message, event_of, oversized_files, preference_as_message
from .settings import Settings

_FIELDS = (
    *("messages", "user_preferences", "calls"),
    *(f"group_{what}_update" for what in ("lifecycle", "participants", "settings", "status")),
)
_PLAIN_TEXT = {"Content-Type": "text/plain; charset=utf-8", "X-Content-Type-Options": "nosniff"}
_BAD_SIGNATURE = (
    "Its signature does not match. If Meta sent it, set app_secret to the app's secret, from "
    "App settings > Basic, and pass the body on unchanged."
)
_BAD_HANDSHAKE = (
    "Its verify token does not match. If Meta sent it, set verify_token to what is entered beside "
    "the callback URL."
)
_OTHER_NUMBER = (
    "Account %s passed over a webhook for the phone number id %r. Check its phone_number_id, or "
    "give that number a callback URL of its own."
)


@define
class Batch:
    """What one request says of the account's phone number."""

    events: list[Event] = Factory(list)
    statuses: list[Json] = Factory(list)
    errors: list[Json] = Factory(list)
    """Those that concern no message."""
    other_numbers: set[str] = Factory(set)
    """An app has one callback URL for all of its numbers, unless that is overridden."""


def read(payload: Json, settings: Settings) -> Batch:
    batch = Batch()
    for number, value in _values(payload):
        if number != settings.phone_number_id:
            batch.other_numbers.add(number)
            continue
        contacts = _objects(value, "contacts")
        read_one = partial(event_of, contacts=contacts, prefer_phone=settings.prefer_phone)
        messages = [
            *_objects(value, "messages"),
            *oversized_files(_objects(value, "statuses")),
            *map(preference_as_message, _objects(value, "user_preferences")),
            *map(call_as_message, _objects(value, "calls")),
        ]
        batch.events += read_events(read_one, messages)
        read_group = partial(groups.events_of, prefer_phone=settings.prefer_phone)
        batch.events += read_events(read_group, _objects(value, "groups"), secrets=[groups.SECRET])
        errors = _objects(value, "errors")
        # The reason for a failure may stand beside its status.
        batch.statuses += ({"errors": errors} | status for status in _objects(value, "statuses"))
        batch.errors += errors
    batch.events.sort(key=lambda event: event.sent_at or 0)
    return batch


def _values(payload: Json) -> Iterator[tuple[str, dict[str, Json]]]:
    """Each with the id of its phone number."""
    for entry in _objects(payload, "entry"):
        for change in _objects(entry, "changes"):
            match change:
                case {"field": field, "value": {"metadata": {"phone_number_id": id}} as value}:
                    if field in _FIELDS:
                        yield str(id), dict(value)


def _objects(parent: Json, name: str) -> list[dict[str, Json]]:
    items = parent.get(name) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


class Reception:
    """Decides which requests are Meta's, and tells the operator what to do about the others."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._warn_of_refusal = {why: RareWarning() for why in (_BAD_SIGNATURE, _BAD_HANDSHAKE)}
        self._warn_of_error = RareWarning()
        self._warn_of_number = RareWarning()

    def early_answer(self, request: WebhookRequest, context: Context) -> WebhookResponse | None:
        """For a handshake or a forgery. None if it is a signed notification."""
        settings, query = self._settings, request.query
        if query.get("hub.mode") == "subscribe":
            if same_secret(query.get("hub.verify_token"), settings.verify_token.reveal()):
                challenge = query.get("hub.challenge", "").encode(errors="replace")
                return WebhookResponse(200, challenge, _PLAIN_TEXT)
            return self._refuse(403, _BAD_HANDSHAKE, context)
        digest = hmac.digest(settings.app_secret.reveal().encode(), request.body, "sha256")
        signature = request.headers.get("x-hub-signature-256")
        # Anybody can sign with an empty key.
        if settings.app_secret and same_secret(signature, f"sha256={digest.hex()}"):
            return None
        return self._refuse(401, _BAD_SIGNATURE, context)

    def warn_of(self, batch: Batch, context: Context) -> None:
        for number in batch.other_numbers:
            self._warn_of_number(_OTHER_NUMBER, context.account, number)
        for error in batch.errors:
            self._warn_of_error(
                "Account %s was told: %r", context.account, str(error_in_status(error))
            )

    async def trouble(self, context: Context) -> str | None:
        deaf = "It can send, but hears neither messages nor whether its own failed."
        if not self._settings.app_secret:
            return f"{deaf} Set app_secret."
        number = await Client(self._settings, context).describe_number("webhook_configuration")
        if not number.get("webhook_configuration"):
            return f"{deaf} Set a callback URL under WhatsApp > Configuration in the App Dashboard."
        return None

    def _refuse(self, status: int, why: str, context: Context) -> WebhookResponse:
        self._warn_of_refusal[why]("A webhook of account %s was refused. %s", context.account, why)
        return WebhookResponse(status, why.encode(), _PLAIN_TEXT)
