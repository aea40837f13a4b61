"""Telling which of a request's fields core's refusal of a message is about."""

from collections.abc import Iterator, Sized
from contextlib import contextmanager

from msglife_core import AddressError, ConfigError, InvalidMessage

from ..problems import Refusal
from .bodies import KEY_HEADER
from .given import Content


@contextmanager
def blaming_message(given: Content, files: Sized, key: str | None) -> Iterator[None]:
    """A channel refuses a message as a whole, so all the parts that it was given are named."""

    def used(*names: str) -> list[str]:
        return [name for name in names if getattr(given, name, None)]

    try:
        yield
    except (AddressError, ConfigError) as error:
        raise Refusal(422, str(error), *used("to", "fallback")) from None
    except InvalidMessage as error:
        if f"key {key!r}" in str(error):
            fields = used("key") or [KEY_HEADER]
        else:
            fields = used(*Content.model_fields) + (["files"] if files else [])
        raise Refusal(422, str(error), *fields or ["text"]) from None
