"""A web request and its answer, free of any framework."""

import json
from collections.abc import AsyncIterator, Mapping

from attrs import Factory, field, frozen

from .jsontype import Json

MAX_WEBHOOK_BYTES = 2 * 1024 * 1024


def _lowercase_names(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


@frozen
class WebhookRequest:
    body: bytes = field(repr=False)
    headers: dict[str, str] = field(converter=_lowercase_names, repr=False)
    """Names are in lower case."""

    def json(self) -> Json:
        """The body as JSON, or None if it is not."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


@frozen
class WebhookResponse:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = Factory(dict)


@frozen
class MediaResponse:
    """A published attachment, streamed from the store."""

    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]
