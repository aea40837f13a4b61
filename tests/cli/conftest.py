import asyncio
import json
import os
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path

import anyio
import pytest
from attrs import define

PATIENCE = 60


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def _until(predicate):
    with anyio.fail_after(PATIENCE):
        while not predicate():
            await anyio.sleep(0.01)


@pytest.fixture
def until():
    return _until


class Platform:
    """What `site/loopback.py` talks to."""

    def __init__(self):
        self.token = "first-secret-token"
        self.rooms = defaultdict(list)
        self.files = {}
        self.refusals = {}
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        self.latency = 0
        self._said = []
        self._calls = set()

    def say(self, text, room="room", sender="ann", name=""):
        self._said.append((len(self._said) + 1, room, sender, name, text))

    async def serve(self, reader, writer):
        self._calls.add(asyncio.current_task())
        try:
            if line := await reader.readline():
                token, verb, arguments = json.loads(line)
                refusal = {"refused": "auth", "why": "Unauthorized"}
                answer = await getattr(self, verb)(**arguments) if token == self.token else refusal
                writer.write(json.dumps(answer).encode() + b"\n" if answer else b"")
        except asyncio.CancelledError:
            pass
        finally:
            writer.close()

    def hang_up_on_all(self):
        for call in self._calls:
            call.cancel()

    async def name(self):
        return {"ok": "@loop_bot"}

    async def poll(self, after):
        while not self._said[after:]:
            await anyio.sleep(0.01)
        return {"ok": self._said[after:]}

    async def edit(self, id, text):
        room, _, number = id.rpartition("-")
        self.rooms[room][int(number) - 1] = text
        return {"ok": id}

    async def post(self, room, text, files):
        if room == "gone":
            return {"refused": "not_found", "why": f"no such room for {text}"}
        if room in self.refusals:
            return self.refusals[room]
        if room == "flaky" and room not in self.rooms:
            self.rooms[room] = []
            return None
        self.rooms[room].append(text)
        self.files |= files
        await anyio.sleep(self.latency)
        await self.may_answer.wait()
        return {"ok": f"{room}-{len(self.rooms[room])}"}


@define
class Process:
    process: asyncio.subprocess.Process
    folder: Path
    name: str

    @property
    def out(self):
        return (self.folder / f"{self.name}.out").read_bytes().decode()

    @property
    def err(self):
        return (self.folder / f"{self.name}.err").read_bytes().decode()

    @property
    def code(self):
        return self.process.returncode

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def suggested(self, words):
        """The arguments of the command that it printed on the first line with these words."""
        [line, *_] = [line for line in (self.out + self.err).splitlines() if words in line]
        return shlex.split(re.findall(r"`msglife ([^`]*)`", line)[-1])

    async def ended(self):
        with anyio.fail_after(PATIENCE):
            await self.process.wait()
        return self

    async def stop(self):
        self.process.terminate()
        return await self.ended()


class Shell:
    """Runs real `msglife` processes in a folder of their own."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment
        self.started = []

    async def start(self, *arguments, stdin=b"", python=("-m", "msglife_core"), **environment):
        name = f"process{len(self.started)}"
        (self.folder / f"{name}.in").write_bytes(stdin)
        with (
            (self.folder / f"{name}.in").open("rb") as source,
            (self.folder / f"{name}.out").open("wb") as out,
            (self.folder / f"{name}.err").open("wb") as err,
        ):
            process = await asyncio.create_subprocess_exec(
                # As the installed command runs: without the working folder on the path.
                *(sys.executable, "-P", *python, *map(str, arguments)),
                cwd=self.folder,
                env=self.environment | environment,
                stdin=source,
                stdout=out,
                stderr=err,
            )
        self.started.append(Process(process, self.folder, name))
        return self.started[-1]

    async def __call__(self, *arguments, **options):
        return await (await self.start(*arguments, **options)).ended()

    async def bot(self, *arguments, **options):
        bot = await self.start(*arguments or ["run"], **options)
        await _until(lambda: "is ready" in bot.err or bot.code is not None)
        assert bot.code is None, bot.err
        return bot

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture
async def msglife(tmp_path, bytecode):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MSGLIFE_", "PYTHON"))}
    shell = Shell(
        tmp_path,
        inherited
        | {
            "MSGLIFE_STORE": "bot.db",
            "PYTHONPATH": str(Path(__file__).with_name("site")),
            "PYTHONPYCACHEPREFIX": str(bytecode),
        },
    )
    yield shell
    for started in shell.started:
        if started.code is None:
            started.process.kill()
            await started.ended()


@pytest.fixture
async def platform(msglife):
    """It is the account "bot" in the folder's msglife.toml."""
    platform = Platform()
    async with await asyncio.start_server(platform.serve, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        msglife.write(
            "msglife.toml",
            f'[channels.bot]\nplugin = "loopback"\nport = {port}\n'
            f'token = "{platform.token}"\nallow_from = ["ann"]\n',
        )
        yield platform
        platform.hang_up_on_all()


@pytest.fixture
def numbered(msglife, platform):
    """The platform, through the channel whose rooms are numbers."""
    config = msglife.folder / "msglife.toml"
    config.write_text(config.read_text().replace('"loopback"', '"numbered"'))
    return platform
