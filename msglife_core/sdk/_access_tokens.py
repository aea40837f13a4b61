"""Access tokens that a platform gives for a credential, and that expire."""

import asyncio
from collections.abc import Awaitable, Callable

import anyio
from attrs import define, field

from .._model.failure import FailureKind, PlatformError
from .._plugins.context import Context
from .._runtime.clock import Clock
from ._refusals import before_posting, not_posted

_RENEW_EARLY = 300
_RENEW_AGAIN_AFTER = 30
# A token that is refused while it is this new would not be cured by another.
_NEW_FOR = 60


@define
class _Token:
    """A token, when it was asked for, and for how many seconds it lasts and is used."""

    value: str = field(repr=False)
    wall_time: float
    monotonic_time: float
    life: float
    used_for: float

    def age(self, clock: Clock) -> float:
        # The wall clock can be set back, and the monotonic one stops while a machine sleeps.
        return max(clock.now() - self.wall_time, clock.monotonic() - self.monotonic_time)


class AccessTokens:
    """Keeps one account's access token, and renews it shortly before it expires.

    While the sign-in is down, the token in hand serves for as long as it lasts.

    Args:
        sign_in: Returns a new token and its life in seconds, or raises `PlatformError`.
        timeout: The most seconds that a call waits for a token.
    """

    def __init__(
        self, sign_in: Callable[[Context], Awaitable[tuple[str, float]]], *, timeout: float
    ) -> None:
        self._sign_in = sign_in
        self._timeout = timeout
        self._lock = asyncio.Lock()
        self._token: _Token | None = None

    async def current(self, context: Context) -> str:
        """The token to call with. It is concealed in logs, and a failure has posted nothing."""
        if value := self._unless_due(context.clock):
            return value
        with anyio.move_on_after(self._timeout):
            async with self._lock:
                return self._unless_due(context.clock) or await self._renew(context)
        raise not_posted("The platform has given no access token in time")

    def note_refusal(self, token: str, context: Context) -> None:
        """Say that the platform has refused `token`, as with a 401.

        If another token may cure that, this raises a `transient` error, and the retry gets one.
        If it returns, the token was new, so the credential itself is at fault.
        """
        if (held := self._token) and held.value == token:
            held.used_for = held.life = 0
            if held.age(context.clock) <= _NEW_FOR:
                return
        raise not_posted("The platform no longer takes the access token, which will be renewed")

    def _unless_due(self, clock: Clock) -> str | None:
        held = self._token
        return held.value if held and held.age(clock) < held.used_for else None

    async def _renew(self, context: Context) -> str:
        clock, held = context.clock, self._token
        asked_at = clock.now(), clock.monotonic()
        try:
            with before_posting():
                value, life = await self._sign_in(context)
        except PlatformError as error:
            is_outage = error.failure.kind is not FailureKind.AUTH
            if not (is_outage and held and held.age(clock) < held.life):
                raise
            held.used_for = min(held.age(clock) + _RENEW_AGAIN_AFTER, held.life)
            return held.value
        context.conceal(value, is_brief=True)
        self._token = _Token(value, *asked_at, life, life - min(_RENEW_EARLY, life / 2))
        return value
