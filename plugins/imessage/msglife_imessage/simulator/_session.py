"""What one `imsg rpc` process does: framing, the mutation lane, subscriptions and faults."""

import json
from contextlib import suppress
from itertools import count

import anyio
from anyio.abc import SocketStream, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from msglife_core.sdk import Json, Operation
from msglife_core.sdk.simulator import Fault, Injection

from . import _protocol as protocol
from . import _reads as reads
from ._machine import Machine
from ._mutations import OPERATIONS, Mutation
from ._protocol import RpcError

_MOST_OUTSTANDING = 128
_MOST_SUBSCRIPTIONS = 64
_LONGEST_LINE = 16 * 1024 * 1024


class Session:
    """The life of one process."""

    def __init__(self, simulator: Machine, stream: SocketStream) -> None:
        self._simulator = simulator
        self._mac = simulator.messages
        self._stream = stream
        self._writing = anyio.Lock(fast_acquire=True)
        self._queue, self._lane = anyio.create_memory_object_stream[Json](_MOST_OUTSTANDING - 1)
        self._is_blocked = False
        self._input_ended = anyio.Event()
        self._numbers = count(1)
        self._watches: dict[int, anyio.CancelScope] = {}
        self._life = anyio.CancelScope()

    async def run(self) -> None:
        with self._life, self._queue, self._lane:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._run_lane)
                await self._read(tasks)
                # The end of input stops the watches, and accepted sends still run.
                self._input_ended.set()
                self._queue.close()
                for watch in self._watches.values():
                    watch.cancel()

    @property
    def is_watching(self) -> bool:
        return bool(self._watches) and not self._input_ended.is_set()

    def exit(self) -> None:
        self._life.cancel()

    async def print(self, line: bytes) -> None:
        # Shielded, so that ending a watch never leaves half a line.
        with anyio.move_on_after(5, shield=True), suppress(anyio.BrokenResourceError):
            async with self._writing:
                await self._stream.send(line + b"\n")

    async def fail_watches(self, *, silently: bool = False) -> None:
        for number in list(self._watches):
            self._watches.pop(number).cancel()
            if not silently:
                await self._notify("error", subscription=number, error={"message": "I/O error"})

    async def _read(self, tasks: TaskGroup) -> None:
        lines = BufferedByteReceiveStream(self._stream)
        with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
            while True:
                line = await lines.receive_until(b"\n", _LONGEST_LINE)
                self._simulator.lines.append(line)
                try:
                    request = json.loads(line)
                    json.dumps(request, ensure_ascii=False).encode()
                except ValueError:
                    error = RpcError(-32700, "Parse error", "invalid JSON")
                    await self._answer({"id": None}, error=error.wire)
                    continue
                try:
                    await self._admit(request, tasks)
                except RpcError as error:
                    known = request if isinstance(request, dict) else {"id": None}
                    await self._answer(known, error=error.wire)

    async def _admit(self, request: Json, tasks: TaskGroup) -> None:
        protocol.check_request(request)
        method, params = request["method"], request.get("params", {})
        if error := self._mac.quirks.errors.get(method):
            raise RpcError(error["code"], error.get("message", ""), error.get("data"))
        if method in protocol.READS:
            reads.require_database(self._mac)
        if method in protocol.MUTATIONS:
            try:
                self._queue.send_nowait(request)
            except anyio.WouldBlock:
                raise RpcError(-32000, "Server busy", "too many requests") from None
        elif method == "watch.subscribe":
            await self._subscribe(request, params, tasks)
        elif method == "watch.unsubscribe":
            if watch := self._watches.pop(params.get("subscription"), None):
                watch.cancel()
            await self._answer(request, result={"ok": True})
        else:
            await self._answer(request, result=reads.ANSWERS[method](self._mac, params))

    async def _subscribe(self, request: Json, params: Json, tasks: TaskGroup) -> None:
        if len(self._watches) >= _MOST_SUBSCRIPTIONS:
            raise RpcError(-32000, "Server busy", "too many subscriptions")
        number, limit = next(self._numbers), params.get("buffer_limit", 256)
        rows = self._mac.rows
        since = params.get("since_rowid") or (rows[-1].id if rows else 0)
        scope = self._watches[number] = anyio.CancelScope()
        await self._answer(request, result={"subscription": number, "buffer_limit": limit})

        async def watch(cursor: int) -> None:
            with scope:
                while True:
                    changed = self._mac.changed
                    waiting = [
                        r for r in reads.rows_after(rows, cursor) if reads.is_shown(r, params)
                    ]
                    room = self._mac.quirks.watch_buffer or limit
                    for row in waiting[:room]:
                        wire = self._mac.wire(row, attachments=params.get("attachments", False))
                        if row.message.from_bot and self._mac.quirks.misflags_own_rows:
                            wire["is_from_me"] = False
                        await self._notify("message", subscription=number, message=wire)
                        cursor = row.id
                    if len(waiting) > room:
                        # Earlier than it need be, as imsg allows, so that rows come twice.
                        await self._overflow(number, waiting[max(room - 2, 0)].id)
                        return
                    await changed.wait()

        tasks.start_soon(watch, since)

    async def _overflow(self, number: int, resume_after: int) -> None:
        self._watches.pop(number, None)
        await self._notify(
            "watch.overflow",
            subscription=number,
            resume_after_rowid=resume_after,
            reason="buffer_limit_exceeded",
            terminal=True,
        )

    async def _run_lane(self) -> None:
        async for request in self._lane:
            try:
                outcome = {"result": await self._mutate(request)}
            except RpcError as error:
                self._is_blocked |= error.disposition == "still_in_flight"
                outcome = {"error": error.wire}
            await self._simulator.answers.passing()
            await self._answer(request, **outcome)

    async def _mutate(self, request: Json) -> Json:
        method, params = request["method"], request.get("params", {})
        simulator = self._simulator
        if self._is_blocked:
            earlier = protocol.delivery_failure("still_in_flight", "A prior send.", bridge=True)
            raise RpcError(-32004, "Mutation lane blocked", earlier.wire["data"])
        mutation = Mutation(self._mac, simulator.tasks, method, params)
        operation = OPERATIONS[method]
        if operation is Operation.SEND:
            await simulator.sends.passing()
            if scripted := self._mac.quirks.disposition:
                self._mac.quirks.disposition = None
                disposition, posts = scripted
                if posts:
                    mutation.apply()
                raise protocol.delivery_failure(disposition, "Timed out.", bridge=True)
        if params.get("typing") is False:
            return mutation.apply()
        if injection := simulator.faults.draw(operation, mutation.conversation):
            await self._fail(mutation, injection)
        return mutation.apply()

    async def _fail(self, mutation: Mutation, injection: Injection) -> None:
        fault = injection.fault
        if fault.posts_first:
            mutation.apply()
        match fault:
            case Fault.AUTH:
                raise protocol.applescript_refusal(-1743)
            case Fault.NOT_FOUND:
                raise protocol.applescript_refusal(-1728)
            case Fault.INVALID_PAYLOAD:
                raise protocol.invalid_params("invalid text_formatting")
            case Fault.RATE_LIMIT | Fault.PERMISSION:
                raise RpcError(-32000, "Server busy", "too many requests")
            case Fault.ERROR | Fault.POST_THEN_ERROR:
                raise protocol.internal_error("Messages reported an error")
            case Fault.LAND_LATE:
                self._simulator.tasks.start_soon(self._land_late, mutation, injection.seconds)
            case Fault.STALL | Fault.POST_THEN_STALL:
                await self._input_ended.wait()
        self.exit()
        await anyio.sleep_forever()

    async def _land_late(self, mutation: Mutation, seconds: float) -> None:
        await self._simulator.clock.sleep(seconds)
        with suppress(RpcError):
            mutation.apply()

    async def _answer(self, request: Json, **outcome: Json) -> None:
        if "id" in request:
            await self._emit({"id": request["id"], **outcome})

    async def _notify(self, method: str, **params: Json) -> None:
        await self._emit({"method": method, "params": params})

    async def _emit(self, message: Json) -> None:
        await self.print(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode())
