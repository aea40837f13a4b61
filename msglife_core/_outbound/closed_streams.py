"""Refusing a stream that a handler returned from inside the `async with` that it needs.

Most clients raise an error of their own when such a stream is read. These are the cases that would
instead end early, and so pass a part of an answer off as the whole.
"""

from types import AsyncGeneratorType
from typing import Any

from .._model.errors import InvalidMessage
from .._model.message import Deltas

_CLOSED_EARLY = (
    "The stream was closed before it was read. If it needs an `async with` around it, "
    "yield its pieces inside that block instead of returning it."
)


def maker_of(stream: Deltas) -> object:
    """The object whose method made this generator, if any. Raises if the generator is closed."""
    if not isinstance(stream, AsyncGeneratorType):
        return None
    if stream.ag_frame is None:
        raise InvalidMessage(_CLOSED_EARLY)
    return stream.ag_frame.f_locals.get("self")


def require_whole(maker: Any) -> None:
    """Raise if the maker of a stream that has ended says that it was cut short."""
    # Core checks this, since a bot can stream from Pydantic AI without msglife's plugin for it.
    if type(maker).__module__.startswith("pydantic_ai."):
        response = getattr(maker, "response", None)
        if getattr(response, "state", None) == "incomplete":
            raise InvalidMessage(_CLOSED_EARLY)
