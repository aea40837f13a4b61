"""Skipping what a simulator cannot serve, and saying what it would take."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import NoReturn, ParamSpec

import pytest

from ...sdk import did_you_mean
from ...sdk.simulator import Simulator
from .._earned import NOT_TRIED

P = ParamSpec("P")
_Check = Callable[P, Awaitable[None]]
_ALWAYS_GIVEN = (
    *("message_id", "sent_at", "raw", "size", "media_id", "is_verified", "retry_after", "bot_id"),
    *("click_time", "echoed_nonce", "action_time", "draft_id"),
)


def not_tried(what: str, remedy: str) -> NoReturn:
    """Skip a check, and have the summary say that it leaves `what` unproved."""
    pytest.skip(f"{NOT_TRIED}{what}. {remedy}")


@contextmanager
def trying(what: str, methods: str) -> Iterator[None]:
    """For a block that needs optional `methods` of the simulator."""
    try:
        yield
    except NotImplementedError:
        not_tried(what, f"If the platform has that, give the simulator {methods}.")


def needs(what: str, *methods: str) -> Callable[[_Check[P]], _Check[P]]:
    """For a whole check that needs optional `methods`, so that it is skipped at no cost."""

    def decorate(check: _Check[P]) -> _Check[P]:
        @wraps(check)
        async def tried(*arguments: P.args, **fixtures: P.kwargs) -> None:
            with trying(what, _spelt(methods)):
                await check(*arguments, **fixtures)

        vars(tried)["needs"] = what, methods
        return tried

    return decorate


def require_abilities(request: pytest.FixtureRequest, simulator: Simulator) -> None:
    """Skip a check whose `needs` are not met, before a host is started for it."""
    what, methods = getattr(request.function, "needs", ("", ()))
    if methods and "person" in request.fixturenames and not _has(simulator, "say"):
        pytest.skip("Nobody can speak in this simulator.")
    with trying(what, _spelt(methods)):
        if not all(_has(simulator, method) for method in methods):
            raise NotImplementedError


def require_known_promises(simulator: Simulator) -> None:
    """A misspelt word in `always_given` would turn its check off, and nobody would notice."""
    for word in simulator.always_given:
        assert word in _ALWAYS_GIVEN, (
            f"`always_given` has no {word!r}{did_you_mean(word, _ALWAYS_GIVEN)}"
        )


def _has(simulator: Simulator, method: str) -> bool:
    return getattr(getattr(simulator, method), "__func__", None) is not getattr(Simulator, method)


def _spelt(methods: tuple[str, ...]) -> str:
    return " and ".join(f"`{method}`" for method in methods)
