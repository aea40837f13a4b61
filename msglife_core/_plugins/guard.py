"""The one boundary around code that is not ours: hooks, observers and handlers."""

import asyncio
import math
import traceback
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from attrs import evolve

from .._model.errors import AddressError, InvalidMessage, MsglifeError
from .._model.failure import Failure, FailureKind, PlatformError, Posted
from .._model.log import log
from .._model.secret import Redactor
from .._runtime.cancelling import Interruption, abandonable, is_stopped
from .._runtime.clock import Clock
from .._text.clean import clean

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_COOLDOWN = 7 * 24 * 60 * 60
_LONGEST_DETAIL = 500
_SECONDS_TO_CLEAN_UP = 1


class HookFailed(MsglifeError):
    """Outside code raised, or took too long. `cause` is what it raised, and may hold secrets."""

    def __init__(self, failure: Failure, cause: BaseException) -> None:
        super().__init__(failure.detail)
        self.failure = failure
        self.cause = cause


class Guard:
    """Runs outside code, so that nothing but `HookFailed` or a real cancellation comes of it."""

    def __init__(self, redact: Redactor) -> None:
        self.redact = redact

    def around(self, function: Callable[P, T]) -> Callable[P, T]:
        """For a plain function. Its refusal of a caller's input reaches that caller as it is."""

        def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return function(*args, **kwargs)
            except (InvalidMessage, AddressError, KeyboardInterrupt):
                raise
            except BaseException as error:
                raise self._failed(error) from None

        return guarded

    async def run(
        self, clock: Clock, timeout: float, function: Callable[..., Any], /, **arguments: object
    ) -> Any:
        """For a function that may be async."""
        task = asyncio.current_task()
        assert task
        cancellations, overtime = task.cancelling(), Interruption(task, _SECONDS_TO_CLEAN_UP)
        timer = clock.call_later(timeout, overtime.begin) if timeout < math.inf else None
        try:
            with clock.activity.working():
                answer = await abandonable(function(**arguments))
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:
            # Code that awaits a cancelled task raises the same exception as a real cancellation.
            is_cancelled = task.cancelling() > cancellations + overtime.cancellations
            if is_cancelled and isinstance(error, asyncio.CancelledError):
                raise
            if not is_stopped(task):
                late = TimeoutError("it did not answer in time")
                raise self._failed(late if overtime.cancellations else error) from None
            answer = None
        finally:
            if timer:
                timer.cancel()
                overtime.withdraw()
        if task.cancelling() and is_stopped(task):
            raise asyncio.CancelledError
        return answer

    def explain(self, error: BaseException) -> Failure:
        """What an exception means, free of secrets."""
        error = first_cause(error)
        if isinstance(error, HookFailed):
            return error.failure
        if isinstance(error, PlatformError):
            known, detail = error.failure, self.tidy(error.failure.detail)
            wait = None if known.retry_after is None else bounded_cooldown(known.retry_after)
            return evolve(known, detail=detail, retry_after=wait)
        if isinstance(error, MsglifeError):
            return Failure(FailureKind.UNKNOWN, Posted.MAYBE, self.tidy(error))
        log.debug("%s", self.traceback(error))
        kind = FailureKind.UNKNOWN if isinstance(error, Exception) else FailureKind.CANCELLED
        detail = f"{type(error).__name__}: {self.tidy(error)}".removesuffix(": ")
        return Failure(kind, Posted.MAYBE, detail)

    def traceback(self, error: BaseException) -> str:
        return self.redact("".join(traceback.format_exception(error)))

    def tidy(self, detail: object) -> str:
        try:
            return clean(self.redact(str(detail))[:_LONGEST_DETAIL])
        except Exception:
            return "(it cannot be printed)"

    def _failed(self, error: BaseException) -> HookFailed:
        return HookFailed(self.explain(error), error)


def bounded_cooldown(seconds: object) -> float:
    """A platform's `retry_after`, whatever its answer held, as a wait of a week at most."""
    if isinstance(seconds, int | float) and seconds > 0:
        return min(seconds, LONGEST_COOLDOWN)
    return 0


def first_cause(error: BaseException) -> BaseException:
    """The error inside the groups that task groups wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def original_error(error: BaseException) -> BaseException:
    """What outside code raised, without the `HookFailed` and the groups around it."""
    return first_cause(error.cause if isinstance(error, HookFailed) else error)
