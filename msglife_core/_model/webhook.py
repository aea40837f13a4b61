"""A web request and its answer, free of any framework."""

from collections.abc import AsyncIterator, Mapping

from attrs import Factory, field, frozen

from .jsontext import parse_json
from .jsontype import Json

MAX_WEBHOOK_BYTES = 4 * 1024 * 1024


def _lowercase_names(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


@frozen
class WebhookRequest:
    """A platform's request, whichever server took it."""

    body: bytes = field(repr=False)
    headers: dict[str, str] = field(converter=_lowercase_names, repr=False)
    """Names are in lower case."""
    query: dict[str, str] = field(factory=dict, repr=False)
    """The URL's parameters. A platform that checks the URL with a GET sends them and no body."""

    def json(self) -> Json:
        """The body as JSON, or None if it is not."""
        return parse_json(self.body)


@frozen
class WebhookResponse:
    """The answer to a `WebhookRequest`."""

    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = Factory(dict)


@frozen
class MediaResponse:
    """A published attachment, streamed from the store."""

    headers: Mapping[str, str]
    chunks: AsyncIterator[bytes]
