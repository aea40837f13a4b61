"""The decorator for unchanging records that only the engine sees."""

from typing import TYPE_CHECKING

from attrs import define

if TYPE_CHECKING:
    from attrs import frozen as value
else:
    # mypy refuses a change. Refusing it at run time too makes a record three times as costly.
    value = define(unsafe_hash=True)

__all__ = ["value"]
