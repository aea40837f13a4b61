"""The errors that msglife raises at its callers."""


class MsglifeError(Exception):
    """Base of every msglife error. The message is a sentence fit to show a person."""


class ConfigError(MsglifeError):
    """A setting is missing or wrong, or a plugin cannot be loaded."""


class AddressError(MsglifeError, ValueError):
    """An address is malformed, or names no account."""


class InvalidMessage(MsglifeError, ValueError):
    """A message was refused before it was stored: it is empty, too large or unsupported."""


class EmptyMessage(InvalidMessage):
    def __init__(self) -> None:
        super().__init__("The message is empty.")


class StoreError(MsglifeError):
    """The store cannot be opened, read or written."""

    def __init__(self, message: str, *, maybe_stored: bool = False) -> None:
        super().__init__(message)
        self.maybe_stored = maybe_stored
        """The commit itself was cut, so the write may have taken effect after all."""
