"""One schedule: a seed chooses the platform, the work and the faults, and then the faults stop."""

import asyncio
import logging
import random
import sys
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager
from functools import partial
from unittest import mock

from attrs import frozen

from msglife_core import Result, StoreError
from msglife_core._broadcasts import reading
from msglife_core._outbound import scheduler
from msglife_core.sdk import AckPolicy

from . import change_invariants, holding, invariants, mischief, sharing
from .changes import Changer
from .channel import PROCESS
from .loop import Stuck, VirtualLoop, repeatable
from .platform import KINDS, LANDS_WITHIN, Platform
from .process import Process, VirtualClock
from .store import Disk
from .workload import Bot, Sender

_ACK_POLICIES = (
    *[AckPolicy.AFTER_RECEIVE_RECORD] * 3,
    AckPolicy.AFTER_AGENT_DISPATCH,
    AckPolicy.AFTER_DURABLE_SEND,
)
_STEPS_PER_ACTION = 22
# Twice the longest backoff, which is that of a breaker or a durable hook.
_SECONDS_TO_SETTLE = 600


@frozen
class Finding:
    promise: str
    detail: str

    def __str__(self):
        return f"{self.promise}: {self.detail}"


def has_changes(seed):
    """Whether the schedule has broadcasts, and messages that change after they are accepted."""
    return seed % 5 in (1, 3)


def has_several_hosts(seed):
    """Whether three servers share the turns, each with one slot."""
    return seed % 5 == 4


class World:
    def __init__(self, seed, *, traces_rows=False):
        self.seed = seed
        self._seconds_to_settle = _SECONDS_TO_SETTLE
        self.random = random.Random(seed)
        self.loop = VirtualLoop()
        self.clock = VirtualClock(self)
        self.disk = Disk(self)
        self.platform = Platform(self, self.random.choice(KINDS))
        self.ack = self.random.choice(_ACK_POLICIES)
        if self.ack is AckPolicy.AFTER_AGENT_DISPATCH and seed % 3 == 0:
            self.ack = AckPolicy.MANUAL
        self.is_crowded = self.random.random() < 0.18 and seed % 5 in (0, 2)
        self.is_sound = self.is_crowded and self.random.random() < 0.6
        """Only the application misbehaves, so every wait has a bound."""
        self.pace = self.random.random() < (0.8 if self.is_crowded else 0.25)
        self.plugin_bug_odds = self.application_bug_odds = 0
        self.awaits_a_clock_jump = seed % 11 == 0
        """Left to chance, few jumps would fall while a request has yet to land."""
        self.bot = Bot(self)
        self.servers_wanted = 3 if has_several_hosts(seed) else 1
        if has_several_hosts(seed):
            self.bot.options |= {"concurrency": 1, "grace": self.random.choice((0.03, 2))}
        self.sender = Sender(self)
        self.changer = Changer(self)
        self.callers = []
        """Tasks that must have ended before the outcome is judged."""
        self.processes = []
        self.committed = set()
        """The message ids that `after_commit` was told of."""
        self.reported = set()
        """The intents that `message_undelivered` was told of."""
        self.uncorrected = set()
        """The addresses at which, says the log, an upsert may show an older wording."""
        self.undelivered_unstored = set()
        """The addresses at which, says the log, a message that was never stored is undelivered."""
        self.preview_keys = {}
        self.faults = Counter()
        self.findings = []
        self.trace = []
        self._rows = set() if traces_rows else None
        self._steps = 0
        self._faults_by_step = defaultdict(list)
        self._calm_at = self.random.choice((5, 20, 50))
        self._tasks = []

    def note(self, text):
        self.trace.append((self.loop.time(), text))

    def story(self):
        return "\n".join(f"{at:9.3f}  {text}" for at, text in self.trace)

    def note_rows(self):
        if self._rows is not None:
            before, self._rows = self._rows, dict.fromkeys(invariants.rows_in_words(self.disk.tx))
            for row in self._rows:
                if row not in before:
                    self.note(f"    stored: {row}")

    def find(self, promise, detail, error=None):
        if error:
            detail += "\n" + "".join(traceback.format_exception(error))
        self.findings.append(finding := Finding(promise, detail))
        self.note(f"BROKEN {finding}")

    def step(self):
        """Something happened. Faults are tied to steps, so that they strike where work is done."""
        self._steps += 1
        for fault in self._faults_by_step.pop(self._steps, ()):
            strike = partial(self._strike, fault)
            self.loop.call_soon(self.loop.call_after_iterations, self.random.randrange(5), strike)

    def start(self, coroutine):
        self._tasks.append(self.loop.create_task(coroutine))

    def jump_clock_soon(self):
        self.awaits_a_clock_jump = False
        self.loop.call_later(self.random.random() / 2, self._strike, self._jump_clock)

    def start_caller(self, coroutine):
        self.start(coroutine)
        self.callers.append(self._tasks[-1])

    async def ask(self, what, action):
        """Run `action(host)` in some process. None if the caller is left without an answer."""
        process = await self.some_process()
        self.note(f"{process} {what}")
        answer = await process.call(action)
        self.note(f"{process} {what}: {'the caller is gone' if answer is None else answer}")
        if process.role == "script":
            process.stop()
        if isinstance(answer, Exception) and not isinstance(answer, StoreError):
            self.find("no task dies", f"{process} {what}, which raises", answer)
        elif answer is None or isinstance(answer, StoreError):
            # What a stopping process has queued is committed before its caller tries another.
            await asyncio.sleep(self.random.uniform(0.5, 2))
            return None
        return answer

    async def insist(self, what, action):
        while (answer := await self.ask(what, action)) is None:
            pass
        return answer

    def launch(self, role="server"):
        self.processes.append(process := Process(self, role))
        return process

    async def some_process(self):
        script = (
            self.launch("script") if self.random.random() < 0.08 and not self.is_crowded else None
        )
        while True:
            ready = [
                p for p in self.processes if p.is_ready and (p.role != "script" or p is script)
            ]
            if ready and (not script or script.is_ready or not script.is_staying):
                return script if script in ready else self.random.choice(ready)
            await asyncio.sleep(0.2)

    def run(self):
        self.loop.set_exception_handler(
            lambda _, context: self.find(
                "no task dies", context["message"], context.get("exception")
            )
        )
        # So that a small crowd overflows into the store.
        short_lines = mock.patch.multiple(scheduler, _MOST_IN_LINE=6, _REFILL_BELOW=3)
        short_pages = mock.patch.object(reading, "_PAGE", 3)
        with repeatable(), _logs_to(self), short_lines, short_pages:
            try:
                self.loop.run_until_complete(self._main())
            except Stuck as error:
                self.find("everything settles", str(error))
            finally:
                self.loop.set_exception_handler(lambda *_: None)
                self.loop.close()
        return self

    async def _main(self):
        self._plan()
        await asyncio.sleep(4)
        while (left := self._calm_at - self.loop.time()) > 0:
            await asyncio.sleep(left)
        self.note("the faults stop")
        self.platform.fault_odds = self.platform.late_failure_odds = self.disk.error_odds = 0
        self.plugin_bug_odds = self.application_bug_odds = 0
        await asyncio.sleep(LANDS_WITHIN)
        waited = 0
        while (unfinished := invariants.unfinished(self)) and waited < self._seconds_to_settle:
            await asyncio.sleep(wait := min(waited + 4, self._seconds_to_settle - waited))
            waited += wait
        if unfinished:
            self.find("everything settles", ", ".join(unfinished))
        else:
            if seconds := holding.seconds_to_remove_orphans(self.disk):
                clock_setback = self._seconds_to_settle - _SECONDS_TO_SETTLE
                await asyncio.sleep(seconds + clock_setback)
            await self.changer.read_broadcasts()
            self._check(invariants.PROMISES | change_invariants.PROMISES, invariants.Outcome(self))
            self._check(sharing.PROMISES if self.is_sound else {}, self)
        for process in self.processes:
            process.stop()
        await asyncio.wait([process.task for process in self.processes], timeout=100)
        for process in self.processes:
            if not process.task.done():
                self.find("everything settles", f"{process} does not stop")
        for promise, detail in holding.breaches(self.disk):
            self.find(promise, detail)
        for task in self._tasks:
            task.cancel()
        await asyncio.sleep(0)

    def _check(self, promises, subject):
        for promise, check in promises.items():
            for detail in check(subject):
                self.find(promise, detail)

    def _plan(self):
        random = self.random
        self.note(f"platform: {self.platform.kind.name}; ack: {self.ack}; pace: {self.pace}")
        self.application_bug_odds = random.choice((0, 0, 0, 0.1, 0.3))
        if random.random() < 0.1 and not self.is_sound:
            self.loop.call_later(random.uniform(1, 3), self.launch("worker").stop)
            self.loop.call_later(random.random(), self._keep_servers)
        else:
            self._keep_servers()
        actions, span = random.choice((1, 1, 2, 2, 2, 3, 3, 4)), random.choice((0.01, 0.5, 3))
        choices = (self.sender.send, self.bot.be_addressed)
        if has_several_hosts(self.seed):
            actions, choices = actions + 2, (*choices, *[self.bot.be_addressed] * 6)
        if self.is_sound:
            actions += 2
        if has_changes(self.seed):
            actions, choices = min(actions, 2), (*choices, *[self.changer.act] * 3)
            self.loop.call_later(random.random() * span, self.changer.act)
            if random.random() < 0.4:
                self.loop.call_later(random.random() * 0.1, self.launch, "worker")
            # A platform that can be asked has no need to report.
            if not self.platform.kind.history:
                self.platform.late_failure_odds = random.choice((0, 0, 0.15, 0.4))
        for _ in range(actions - has_changes(self.seed)):
            action = random.choice(choices)
            self.loop.call_later(random.random() * span, action)
        for _ in range(random.choice((2, 3, 4)) if self.is_crowded else 0):
            self.loop.call_later(random.random() * 3, self.sender.send_to_a_crowd)
        if self.is_sound:
            return
        self.platform.fault_odds = random.choice((0, 0.1, 0.25, 0.5))
        self.disk.error_odds = random.choice((0, 0, 0, 0.03, 0.15))
        self.plugin_bug_odds = random.choice((0, 0, 0, 0.03, 0.15))
        faults = (
            *[self._crash] * 5,
            *(self._restart, self._hand_over, self._revoke_lease, self._evict),
            *[self._evict, self._recall, self._deploy] * (self.servers_wanted - 1),
            *(self._fill_disk, self._cut_platform_off, self._jump_clock),
        )
        for _ in range(random.choice((0, 1, 1, 2, 2, 3))):
            step = random.randint(1, 8 + (actions + 5 * self.is_crowded) * _STEPS_PER_ACTION)
            self._faults_by_step[step].append(random.choice(faults))

    def _strike(self, fault):
        if self.loop.time() < self._calm_at:
            self.faults[fault.__name__.strip("_").replace("_", " ")] += 1
            fault()

    def _after(self, seconds, cure):
        self._calm_at = max(self._calm_at, self.loop.time() + seconds)
        self.loop.call_later(seconds, cure)

    def _keep_servers(self):
        for _ in range(self.servers_wanted - len(self._servers())):
            self.launch()

    def _servers(self):
        return [each for each in self.processes if each.role == "server" and each.is_staying]

    def _crash(self):
        if running := [p for p in self.processes if not p.is_dead and not p.task.done()]:
            self.random.choice(running).kill()
            self._after(self.random.choice((0, 0.1, 1, 12)), self._keep_servers)

    def _restart(self):
        for process in self.processes:
            process.stop()
        self._after(self.random.choice((0, 1, 12)), self._keep_servers)

    def _hand_over(self):
        for process in self.processes:
            self._after(self.random.random() / 2, self.random.choice((process.stop, process.kill)))
        self.launch()
        self._after(0.5, self._keep_servers)

    def _revoke_lease(self):
        self.disk.revoke_lease()
        if self.random.random() < 0.5:
            self._hand_over()

    def _evict(self):
        if servers := self._servers():
            self.disk.evict(self.random.choice(servers))

    def _recall(self):
        for process in self._servers():
            self.disk.recall(process)

    def _deploy(self):
        for place, process in enumerate(self._servers()):
            self._after(place / 2, process.stop)
            self._after(place / 2 + 0.2, self._keep_servers)

    def _fill_disk(self):
        self.note("the disk fills up")
        self.disk.is_full = True
        self._after(self.random.uniform(0.1, 3), partial(setattr, self.disk, "is_full", False))

    def _cut_platform_off(self):
        self.platform.outage = self.random.choice(("refuses", "errors"))
        seconds = self.random.choice((1, 5, 5, 20, 20, 20, 60, 60, 60, 900))
        self.note(f"for {seconds} s, the platform only {self.platform.outage}")
        self._after(seconds, partial(setattr, self.platform, "outage", None))

    def _jump_clock(self):
        seconds = self.random.choice((-1, 1)) * self.random.choice((3, 10, 60, 600))
        self.note(f"the wall clock jumps by {seconds} s")
        # A sleep ends at a time on the wall clock, as a `send_at` does.
        self._seconds_to_settle -= min(seconds, 0)
        self.clock.jump(seconds)


@contextmanager
def _logs_to(world):
    """Core's log goes to the trace. An exception that it merely survived is a finding too."""

    def log(level, message, arguments, exc_info=None, **_):
        process = PROCESS.get(None)
        if process and process.is_dead:
            return
        world.note(f"{process} logs: {message % arguments}")
        if "may show an older wording" in message:
            world.uncorrected.add(arguments[0])
        if arguments and isinstance(result := arguments[0], Result) and not result.durable:
            world.undelivered_unstored.add(result.to)
        error = exc_info if isinstance(exc_info, BaseException) else exc_info and sys.exception()
        is_timeout = isinstance(error, TimeoutError) and "observer" in message
        expected = (*mischief.ERRORS, invariants.EXPECTED_IN_A_HANDLER)
        is_ours = message.startswith("A task failed")
        if is_ours or (error and not (is_timeout or isinstance(error, expected))):
            world.find("no task dies", message % arguments, error)

    with mock.patch.object(logging.getLogger("msglife"), "_log", log):
        yield
