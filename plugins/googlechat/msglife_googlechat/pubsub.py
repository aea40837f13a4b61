"""Pulling events from a Pub/Sub subscription, which keeps each until it is acknowledged."""

import base64
from collections.abc import Sequence

from msglife_core.sdk import Clock, FailureKind, Json, PlatformError, parse_json
from msglife_core.sdk.http import Response

from .client import Client
from .errors import Refused
from .inbound import seconds_of

PULL_TIMEOUT = 120
"""Pub/Sub holds a pull that finds nothing, for a time that it does not state."""

_BATCH = 1000
_LEAST_BETWEEN_EMPTY_PULLS = 1
_LOOK_AGAIN_AFTER = 30
# Beyond this much error in our clock, Google gives no access token.
_CLOCK_ERROR = 300


class Subscription:
    """One pull subscription."""

    def __init__(self, name: str, client: Client, clock: Clock) -> None:
        self._name = name
        self._client = client
        self._clock = clock

    async def pull(self) -> list[Json]:
        """Wait a while for messages. Each comes again unless it is acknowledged."""
        began = self._clock.monotonic()
        response = await self._call("pull", {"maxMessages": _BATCH})
        if response.status == 200:
            received: list[Json] = response.json().get("receivedMessages", [])
        elif Refused.of(response).status == "DEADLINE_EXCEEDED":
            received = []
        else:
            raise self._error(response)
        too_soon_by = began + _LEAST_BETWEEN_EMPTY_PULLS - self._clock.monotonic()
        if not received and too_soon_by > 0:
            await self._clock.sleep(too_soon_by)
        return received

    async def acknowledge(self, received: Sequence[Json]) -> None:
        if received:
            response = await self._call("acknowledge", {"ackIds": [r["ackId"] for r in received]})
            if response.status != 200:
                raise self._error(response)

    async def _call(self, method: str, body: Json) -> Response:
        path = self._name.replace("%", "%25")
        return await self._client.request("POST", f"{path}:{method}", body)

    def _error(self, response: Response) -> PlatformError:
        """Sending needs nothing of Pub/Sub, so a refusal here must not pause the account."""
        refused = Refused.of(response)
        if refused.is_about_the_project:
            advice = "Enable the Cloud Pub/Sub API, and billing, in the project"
        elif refused.code == 403:
            advice = "Give the key's service account the role Pub/Sub Subscriber on it"
        elif refused.code == 404 and not refused.status:
            advice = "That is not Pub/Sub's answer, so check pubsub_url"
        elif refused.code == 404:
            advice = "Create it, with no expiry: by default Google deletes one that is left idle"
        elif refused.code == 400:
            advice = "Check that it is a pull subscription, without exactly-once delivery"
        else:
            return refused.error()
        detail = f"It can send, but cannot read {self._name}. {refused}. {advice}."
        return PlatformError(FailureKind.TRANSIENT, detail, retry_after=_LOOK_AGAIN_AFTER)


def payloads_in(received: Sequence[Json], *, since: float) -> list[Json]:
    """What was published from about `since` on. Data that is not JSON is given as it came."""
    messages = [item.get("message", {}) for item in received]
    return [
        _decoded(message)
        for message in messages
        if (seconds_of(message.get("publishTime")) or since) >= since - _CLOCK_ERROR
    ]


def _decoded(message: Json) -> Json:
    try:
        return parse_json(base64.b64decode(message.get("data", ""))) or message
    except ValueError:
        return message
