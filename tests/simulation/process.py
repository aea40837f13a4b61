"""One simulated process, with a real `Host` in it."""

import asyncio
import copy
from contextvars import copy_context
from functools import cache, partial

import anyio

from msglife_core import Host
from msglife_core.sdk import Clock

from .channel import PROCESS, Channel, ChannelWithHistory, Observer
from .store import Database

EPOCH = 1_800_000_000


class VirtualClock(Clock):
    def __init__(self, world):
        self._skew = self._latest = 0
        self.monotonic = world.loop.time
        self.jitter = world.random.random

    def now(self):
        return EPOCH + self.monotonic() + self._skew

    def latest(self):
        return max(self._latest, self.now())

    def jump(self, seconds):
        self._latest = self.latest()
        self._skew += seconds


@cache
def _unstarted_host(kind, ack, pace):
    """Loading plugins would take longer than the rest of a schedule."""
    channel = (ChannelWithHistory if kind.history else Channel)(kind)
    account = {"plugin": channel, "allow_from": ["*"], "ack": ack, "pace": pace}
    return Host(object(), {"bot": account}, [Observer()], drain=0.03)


class Process:
    """A "server" serves, a "worker" only delivers, and a "script" only waits for its own sends."""

    def __init__(self, world, role):
        self.world = world
        self.role = role
        self.name = f"{role}{len(world.processes) + 1}"
        self.is_dead = False
        self.host = copy.copy(_unstarted_host(world.platform.kind, world.ack, world.pace))
        self.host._database, self.host._clock = Database(world, self), world.clock
        self.host._is_worker = role != "script"
        self.host._accounts.loaded["bot"].channel._reported.clear()
        self._tasks = None
        self._stopping = asyncio.Event()
        self._context = copy_context()
        self._context.run(PROCESS.set, self)
        self.task = world.loop.create_task(self._main(), context=self._context.copy())

    def __str__(self):
        return self.name

    @property
    def is_staying(self):
        return not self._stopping.is_set()

    @property
    def is_ready(self):
        return self._tasks is not None and self.is_staying

    async def call(self, action):
        """Run `action(host)` in this process. None if the process ends first."""
        answer = self.world.loop.create_future()

        async def run():
            outcome = None
            try:
                outcome = await action(self.host)
            except Exception as error:
                outcome = error
            finally:
                if not answer.done():
                    answer.set_result(None if self.is_dead else outcome)

        self._context.run(self._tasks.start_soon, run)
        return await answer

    def stop(self):
        if self.is_staying:
            self.world.note(f"{self} is asked to stop")
            self._stopping.set()

    def kill(self):
        """From this instant, neither the store nor the platform hears from it."""
        if not self.is_dead:
            self.world.note(f"{self} is killed")
            self.is_dead = True
            self.world.disk.forget(self)
            self._stopping.set()
            self.host._halt()

    async def _main(self):
        self.world.note(f"{self} starts")
        try:
            async with self.host, anyio.create_task_group() as self._tasks:
                if self.is_dead:
                    self.host._halt()
                elif self.role == "server":
                    bot = self.world.bot
                    self._tasks.start_soon(partial(self.host.serve, bot.answer, **bot.options))
                await self._stopping.wait()
                self._tasks.cancel_scope.cancel()
        except Exception as error:
            if not self.is_dead:
                self.world.find("no task dies", f"{self} died", error)
        else:
            self.world.note(f"{self} has ended")
        finally:
            self._stopping.set()
