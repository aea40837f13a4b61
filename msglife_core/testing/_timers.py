"""The timers of a fake clock, which it can find and bring forward."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextvars import copy_context
from types import TracebackType
from typing import Any, Self

import anyio


class TrackedCallback:
    """A call on the event loop that the clock knows of until it is made or cancelled."""

    def __init__(
        self, seconds: float, function: Callable[[], object], pending: dict[TrackedCallback, None]
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self.deadline = self._loop.time() + seconds
        self._function, self._context, self._pending = function, copy_context(), pending
        self._schedule()

    def bring_forward(self, seconds: float) -> None:
        self.cancel()
        self.deadline -= seconds
        if not self._loop.is_closed():
            self._schedule()

    def cancel(self) -> None:
        self._handle.cancel()
        self._pending.pop(self, None)

    def _schedule(self) -> None:
        self._handle = self._loop.call_at(self.deadline, self._call, context=self._context)
        self._pending[self] = None

    def _call(self) -> None:
        del self._pending[self]
        self._function()


class TrackedScope(anyio.CancelScope):
    """A cancel scope that the clock knows of for as long as it is entered."""

    def __new__(cls, *_: Any) -> Self:
        return object.__new__(cls)

    def __init__(self, scope: anyio.CancelScope, entered: set[anyio.CancelScope]) -> None:
        self._scope = scope
        self._entered = entered

    def __enter__(self) -> Self:
        self._scope.__enter__()
        self._entered.add(self._scope)
        return self

    def __exit__(
        self,
        exc_type: type[BaseException] | None,
        exc_val: BaseException | None,
        exc_tb: TracebackType | None,
    ) -> bool:
        self._entered.discard(self._scope)
        return self._scope.__exit__(exc_type, exc_val, exc_tb)

    def cancel(self, reason: str | None = None) -> None:
        self._scope.cancel(reason)

    @property
    def cancel_called(self) -> bool:
        return self._scope.cancel_called

    @property
    def cancelled_caught(self) -> bool:
        return self._scope.cancelled_caught

    @property
    def deadline(self) -> float:
        return self._scope.deadline

    @deadline.setter
    def deadline(self, value: float) -> None:
        self._scope.deadline = value

    @property
    def shield(self) -> bool:
        return self._scope.shield

    @shield.setter
    def shield(self, value: bool) -> None:
        self._scope.shield = value
