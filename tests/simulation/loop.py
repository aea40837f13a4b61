"""An event loop on virtual time, on which a seed always gives the same run."""

import asyncio
import gc
from contextlib import contextmanager
from heapq import heappop, heappush
from itertools import count
from unittest import mock

import anyio._backends._asyncio as anyio_backend

_MOST_ITERATIONS = 200_000


class Stuck(Exception):
    """The loop waits for nothing that could happen, or spins."""


class VirtualLoop(asyncio.BaseEventLoop):
    """Whenever it would wait, it moves its clock instead."""

    def __init__(self):
        super().__init__()
        self._now = 0.0
        self._iterations = 0
        self._timers = []
        self._serials = count()

    def time(self):
        return self._now

    def call_soon(self, callback, *args, context=None):
        self._ready.append(handle := asyncio.Handle(callback, args, self, context))
        return handle

    def call_at(self, when, callback, *args, context=None):
        handle = asyncio.Handle(callback, args, self, context)
        heappush(self._timers, (when, next(self._serials), handle))
        return handle

    def call_after_iterations(self, number, callback):
        if number:
            self.call_soon(self.call_after_iterations, number - 1, callback)
        else:
            callback()

    def _run_once(self):
        ready, timers = self._ready, self._timers
        self._iterations += 1
        if self._iterations > _MOST_ITERATIONS:
            raise Stuck("the tasks never come to rest")
        if not ready:
            while timers and timers[0][2].cancelled():
                heappop(timers)
            if not timers:
                raise Stuck("nothing can run")
            self._now = max(self._now, timers[0][0])
        # A real clock also moves while code runs, and a wait shorter than that still ends.
        self._now += 1e-6
        while timers and timers[0][0] <= self._now:
            ready.append(heappop(timers)[2])
        for _ in range(len(ready)):
            if not (handle := ready.popleft()).cancelled():
                handle._run()


class _OrderedSet(dict):
    add = dict.setdefault
    remove = dict.pop

    def discard(self, item):
        self.pop(item, None)


@contextmanager
def repeatable():
    """anyio cancels in the order of a set, and the collector decides when weak references go."""
    gc.disable()
    try:
        with mock.patch.object(anyio_backend, "set", _OrderedSet, create=True):
            yield
    finally:
        gc.enable()
