"""A person or a bot in a chat."""

from attrs import field, frozen


def _id(given: str | int) -> str:
    return str(given) if isinstance(given, int) else given


@frozen
class Sender:
    """Who an event is from."""

    id: str = field(converter=_id)
    """As `allow_from` lists it."""
    name: str = ""
    is_bot: bool = False
    is_verified: bool = True
    """False if anybody could have claimed this `id`, as with the number of an SMS."""
