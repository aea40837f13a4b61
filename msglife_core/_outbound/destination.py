"""An address that is resolved, with the parts of its account that send."""

from collections.abc import Callable
from typing import NamedTuple

from .compose import Composer
from .submit import Submitter


class Destination(NamedTuple):
    """A conversation on any of the host's accounts."""

    submitter: Submitter
    composer: Composer
    conversation: str


Route = Callable[[str], Destination]
"""Raises `AddressError`."""
