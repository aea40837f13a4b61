"""Three real hosts, under every kind of trouble, judged by what the chats show."""

import asyncio
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import anyio
import campaign_host
import psycopg
from aiohttp import web
from campaign_host import ACCOUNTS, ONE_ACCOUNT, accounts_at, two_parts
from wire import Wire

from msglife_core import Host, StoreError
from msglife_core.testing.campaign._report import tally

TROUBLES = ("kill", "freeze", "drop", "cut", "restart", "crash")
_PATIENCE = 60


class Platform:
    def __init__(self, chance):
        self.shown = defaultdict(list)
        self.owners = {}
        """The process that last began to receive for each account."""
        self.on_work = {}
        """What to do, once, when a process is in the middle of a send or a step."""
        self.steps = defaultdict(list)
        """By turn and name, the processes that began a step."""
        self.plans = defaultdict(set)
        """What each turn's runs got from its first step."""
        self._chance = chance
        self._said = defaultdict(list)
        self._news = defaultdict(asyncio.Event)
        self._posted = {}

    @asynccontextmanager
    async def running(self):
        app = web.Application()
        app.router.add_post("/{account}/{method}", self._handle)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()

    def say(self, account, chat, text):
        self._said[account].append((str(len(self._said[account])), chat, text))
        self._news.pop(account, asyncio.Event()).set()

    async def _handle(self, request):
        account, body = request.match_info["account"], await request.json()
        method = getattr(self, f"_{request.match_info['method']}")
        return web.json_response(await method(account, **body))

    async def _hello(self, account, pid):
        self.owners[account] = pid

    async def _poll(self, account, pid, after):
        if len(self._said[account]) <= after:
            with anyio.move_on_after(5):
                await self._news[account].wait()
        return self._said[account][after:]

    async def _find(self, account, pid, nonce):
        return self._posted.get((account, nonce))

    async def _step(self, account, pid, turn, name):
        self.steps[turn, name].append(pid)
        self.on_work.pop(pid, lambda: None)()

    async def _plan(self, account, pid, turn, plan):
        self.plans[turn].add(plan)

    async def _send(self, account, pid, chat, text, nonce):
        self.on_work.pop(pid, lambda: None)()
        if not (account.startswith("idempotent") and (account, nonce) in self._posted):
            self.shown[f"{account}:{chat}"].append(text)
            self._posted[account, nonce] = f"m{len(self._posted)}"
        await anyio.sleep(self._chance.uniform(0, 0.1))
        return self._posted[account, nonce]


class Machine:
    def __init__(self, wire, platform, accounts, log):
        self.wire, self._log = wire, log
        self._command = [sys.executable, campaign_host.__file__, platform.url, *accounts]
        self.start()

    def start(self):
        environment = {**os.environ, "STORE": self.wire.url}
        self.process = subprocess.Popen(self._command, env=environment, stderr=self._log)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Campaign:
    """The hosts share 30 accounts."""

    accounts = ACCOUNTS

    def __init__(self, cluster, store, seed):
        self.takeovers = defaultdict(list)
        """For each kind of trouble, the seconds until others had all of its victim's work."""
        self._cluster, self._store = cluster, store
        self._chance = random.Random(seed)
        self._platform = Platform(random.Random(seed))
        self._asked = defaultdict(list)
        self._machines = []
        self._is_talking = True

    async def run(self, troubles, log):
        async with AsyncExitStack() as stack:
            platform = await stack.enter_async_context(self._platform.running())
            for _ in range(3):
                wire = await stack.enter_async_context(Wire(self._store))
                self._machines.append(Machine(wire, platform, self.accounts, log))
                stack.callback(self._machines[-1].kill)
            shop = Host(self._store, accounts_at(platform.url, self.accounts), worker=False)
            await stack.enter_async_context(shop)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._ask)
                tasks.start_soon(self._take_orders, shop)
                await self._until_all_work()
                for trouble in troubles:
                    await anyio.sleep(self._chance.uniform(0.2, 1))
                    await self._cause(trouble, self._chance.choice(self._machines))
                    await self._until_all_work()
                self._is_talking = False
            with anyio.move_on_after(_PATIENCE):
                while self._report(troubles).lost or self._queued():
                    await anyio.sleep(0.5)
            return self._report(troubles)

    def _report(self, troubles):
        return tally(len(troubles), self._asked, self._platform.shown, held=())

    def _queued(self):
        return self._select("SELECT 1 FROM msglife_intents WHERE status = 'queued'")

    def _select(self, sql):
        schema = self._store.partition("schema=")[2].partition("&")[0]
        with psycopg.connect(self._cluster.url, options=f"-csearch_path={schema}") as connection:
            return connection.execute(sql).fetchall()

    def _has_lost_its_work(self, pid):
        return pid not in self._platform.owners.values()

    async def _cause(self, trouble, victim):
        process, wire, cluster = victim.process, victim.wire, self._cluster
        if trouble in ("restart", "crash"):
            await anyio.to_thread.run_sync(lambda: cluster.stop(crash=trouble == "crash"))
            await anyio.sleep(self._chance.uniform(0, 2))
            await anyio.to_thread.run_sync(cluster.start)
            return
        strike, recover = {
            "kill": (victim.kill, victim.start),
            "freeze": (
                lambda: process.send_signal(signal.SIGSTOP),
                lambda: process.send_signal(signal.SIGCONT),
            ),
            "cut": (wire.cut, wire.mend),
            "drop": (wire.drop, None),
        }[trouble]
        struck = asyncio.get_running_loop().create_future()

        def strike_now():
            struck.set_result(time.monotonic())
            strike()

        self._platform.on_work[process.pid] = strike_now
        await self._until(struck.done)
        if recover:
            await self._until(lambda: self._has_lost_its_work(process.pid))
            self.takeovers[trouble].append(time.monotonic() - struck.result())
            recover()

    async def _until_all_work(self):
        even = {machine.process.pid: len(ACCOUNTS) // 3 for machine in self._machines}
        await self._until(lambda: Counter(self._platform.owners.values()) == even)

    async def _until(self, predicate):
        with anyio.fail_after(_PATIENCE):
            while not predicate():
                for machine in self._machines:
                    assert machine.process.poll() in (None, -signal.SIGKILL), "A host has crashed."
                await anyio.sleep(0.02)

    def _next_in(self, address):
        self._asked[address].append(len(self._asked[address]) + 1)
        return self._asked[address][-1]

    async def _ask(self):
        while self._is_talking:
            account = self._chance.choice(ACCOUNTS)
            self._platform.say(account, "talk", str(self._next_in(f"{account}:talk")))
            await anyio.sleep(0.05)

    async def _take_orders(self, shop):
        """As an application would: with a key, again and again until it is accepted."""
        while self._is_talking:
            address = f"{self._chance.choice(self.accounts)}:orders"
            number = self._next_in(address)
            order = address, two_parts(number), f"order-{number}"
            while not await self._is_accepted(shop, *order):
                await anyio.sleep(0.1)
            await anyio.sleep(0.05)

    async def _is_accepted(self, shop, address, parts, key):
        with suppress(StoreError, psycopg.OperationalError):
            if self._chance.random() < 0.8:
                return await shop.enqueue(address, parts, key=key)
            async with await psycopg.AsyncConnection.connect(self._cluster.url) as connection:
                # If this were delivered, the order would show in two wordings.
                await shop.enqueue(address, two_parts(key[6:]), connection=connection)
                await connection.rollback()
                return await shop.enqueue(address, parts, key=key, connection=connection)
        return None


class CampaignOnOneAccount(Campaign):
    """Each host runs two turns at once, and more chats than that wait for an answer."""

    accounts = (ONE_ACCOUNT,)
    _CHATS = 12

    def mistakes_in_steps(self):
        platform = self._platform
        return [
            *(f"turn {turn} had two plans" for turn, got in platform.plans.items() if len(got) > 1),
            *(f"turn {turn} paid twice" for turn, name in self.steps_cut() if name == "pay"),
        ]

    def steps_cut(self):
        return [step for step, pids in self._platform.steps.items() if len(pids) > 1]

    def _has_lost_its_work(self, pid):
        holders = self._select(f"SELECT 1 FROM msglife_holders WHERE pid = {pid}")
        return not holders and super()._has_lost_its_work(pid)

    async def _until_all_work(self):
        steps, pids = self._platform.steps, {machine.process.pid for machine in self._machines}
        earlier = len(steps)
        await self._until(lambda: pids <= {began[0] for began in [*steps.values()][earlier:]})

    async def _ask(self):
        while self._is_talking:
            chat = f"talk{self._chance.randrange(self._CHATS)}"
            address = f"{ONE_ACCOUNT}:{chat}"
            # Each answer has two parts.
            if len(self._asked[address]) - len(self._platform.shown[address]) / 2 < 3:
                self._platform.say(ONE_ACCOUNT, chat, str(self._next_in(address)))
            await anyio.sleep(0.01)

    async def _take_orders(self, shop):
        """None, since one chat could not keep up with them."""
