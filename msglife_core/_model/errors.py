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
    """There is nothing to send."""

    def __init__(self) -> None:
        super().__init__("The message is empty.")


class StoreError(MsglifeError):
    """The store cannot be opened, read or written."""

    def __init__(self, message: str, *, maybe_stored: bool = False) -> None:
        super().__init__(message)
        self.maybe_stored = maybe_stored
        """The commit itself was cut, so the write may have taken effect after all."""


class StepError(MsglifeError):
    """A step's result cannot be stored or read back, or the step is past a limit."""


class StepInDoubt(MsglifeError):
    """A step with `repeat=False` began in an earlier run and gave no result. It may have worked."""

    def __init__(self, step: str) -> None:
        super().__init__(f"The step {step!r} began in an earlier run, and may have taken effect.")
        self.step = step


class RetryLater(Exception):
    """Raise it from a handler to run the turn again after `seconds`, at no cost to its attempts."""

    def __init__(self, seconds: float) -> None:
        if not (isinstance(seconds, int | float) and seconds >= 0):
            raise ValueError(f"RetryLater takes a number of seconds, not {seconds!r}.")
        super().__init__(f"the handler asked to be run again after {seconds:g} seconds")
        self.seconds = seconds


def bad_cursor() -> ValueError:
    return ValueError("The cursor is not one that an earlier page gave.")
