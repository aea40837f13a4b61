"""Work within a turn that a rerun does not do again."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from contextlib import aclosing, contextmanager
from contextvars import ContextVar
from functools import partial
from types import GenericAlias
from typing import Any, NoReturn
from weakref import WeakSet

from .._model.errors import MsglifeError, RetryLater, StepError, StepInDoubt
from .._runtime.calling import call_without_blocking
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import crashes, steps
from .._store.leased import LeasedStore
from .._store.steps import StepRecord
from .._store.work import Together, Work
from .._text.clean import clean
from . import step_results
from .round_trip import change_in
from .run import Ending, Run

MOST_STEPS = 10_000
LARGEST_RESULT = 1024 * 1024
_LONGEST_NAME = 200
_ROUNDS_OF_REST = 10
_LONGEST_PAUSE_OF_A_READER = 30

enclosing_step: ContextVar[str] = ContextVar("msglife_enclosing_step", default="")
"""The path of the step that the present code runs in, such as `plan#1/`."""

_raised_by_steps = WeakSet[RetryLater]()

_Key = tuple[str, int]


def bound(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Callable[[], Any]:
    if not callable(function):
        raise StepError(
            f"The step {name!r} takes a function and then its arguments, "
            f"not the {type(function).__name__} that a call gives."
        )
    return partial(function, *args, **kwargs)


class Steps:
    """The steps of one run."""

    def __init__(self, run: Run, store: LeasedStore, clock: Clock) -> None:
        self._run = run
        self._store = store
        self._clock = clock
        self._uses: defaultdict[str, int] = defaultdict(int)
        self._count = 0
        self._stored: dict[_Key, str | None] | None = {} if run.claim.run == 1 else None
        self._in_progress: set[str] = set()
        self._readers: dict[_Key, object] = {}
        """The task that has the latest item of each unfinished stream."""
        self._changed = Wakeup()
        if enclosing_step.get():  # `serve` has itself been called from a step.
            enclosing_step.set("")

    async def run(self, name: str, function: Callable[[], Any], *, repeat: bool) -> Any:
        step = self._run_step(name, self._next_key(name), function, repeat=repeat)
        return await (step if repeat else self._to_its_end(step))

    async def let_finish(self) -> None:
        """Wait for the steps that a handler which has failed left running beside it."""
        await self._changed.until(lambda: not self._in_progress)

    async def _to_its_end(self, step: Coroutine[Any, Any, Any]) -> Any:
        """Shield a `repeat=False` step, which a failure in a task group would leave in doubt."""
        task, run = asyncio.create_task(step), self._run
        run.on_over.append(lambda: run.was_cut and task.cancel())
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if run.is_ending and task.cancel():
                await asyncio.wait([task])
            raise

    async def _run_step(
        self, name: str, key: _Key, function: Callable[[], Any], *, repeat: bool
    ) -> Any:
        kind = step_results.result_type(function)
        with self._working_on(key):
            stored = await self._load()
            if (text := stored.get(key)) is not None:
                return _decode(name, text, kind, "no longer fits its type")
            if key in stored or (not repeat and steps.RESTORED in stored):
                raise StepInDoubt(name)
            if not repeat:
                await self._save(key, None)
            try:
                value = await call_without_blocking(function)
            except RetryLater as later:
                # A `RetryLater` from a nested step does not show that this step has done nothing.
                if not repeat and later not in _raised_by_steps:
                    await self._store.write_until_committed(
                        lambda tx: steps.forget(tx, self._run.claim.id, *key)
                    )
                raise
            text, value = _round_trip(name, value, kind)
            # Once the run is over, a rerun may have called the function again and used that result.
            if not (repeat and self._run.is_over):
                await self._finish(key, text)
            return value

    def stream(self, name: str, function: Callable[[], Any]) -> AsyncIterator[Any]:
        return self._stream(name, self._next_key(name), function)

    async def remember(self, name: str, work: Callable[[StepRecord], Work[str]]) -> str:
        """A step of our own, whose `work` stores its result in the same commit as its effect."""
        key = self._next_key(name)
        if (text := (await self._load()).get(key)) is None:
            record = StepRecord(self._run.claim.id, *key, None, self._clock.now())
            text = await self._store.write_until_committed(work(record))
        return text

    async def suspend(self, until: float, question: str | None = None) -> NoReturn:
        """Unwind the handler, once the steps beside this wait have finished."""
        run, within = self._run, enclosing_step.get()
        run.wakes_at = min(run.wakes_at, until)
        run.awaits += (question,) if question else ()
        self._in_progress -= {path for path in self._in_progress if within.startswith(path)}
        task = asyncio.current_task()
        self._readers = {key: reader for key, reader in self._readers.items() if reader is not task}
        self._changed.notify()
        with self._clock.activity.waiting():
            await self._until_at_rest()
            run.cancel(Ending.SUSPENDED)
            run.on_over.append(self._changed.notify)
            await self._changed.until(lambda: run.is_over)
        raise asyncio.CancelledError

    @contextmanager
    def holding_off_suspension(self, path: str) -> Iterator[None]:
        self._in_progress.add(path)
        try:
            yield
        finally:
            self._in_progress.discard(path)
            self._changed.notify()

    async def _stream(
        self, name: str, key: _Key, function: Callable[[], Any]
    ) -> AsyncIterator[Any]:
        kind = step_results.result_type(function, is_stream=True)
        if (text := (await self._load()).get(key)) is not None:
            for item in _decode(name, text, GenericAlias(list, kind), "no longer fits its type"):
                yield item
            return
        texts, size = [], 1
        async with aclosing(_iterate(name, function())) as source:
            while True:
                with self._working_on(key):
                    item = await anext(source, _END)
                if item is _END:
                    break
                text, item = _round_trip(name, item, kind)
                texts.append(text)
                size += len(text) + 1
                _check_size(name, size)
                with self._being_read(key):
                    yield item
        with self._working_on(key):
            if not self._run.is_over:
                await self._finish(key, f"[{','.join(texts)}]")

    async def _until_at_rest(self) -> None:
        """Let the handler's other tasks run until none has begun a step for several rounds."""
        rounds = 0
        while rounds < _ROUNDS_OF_REST:
            await asyncio.sleep(0)
            rounds += 1
            if self._in_progress or self._readers:
                await self._changed.until(lambda: not (self._in_progress or self._readers))
                rounds = 0

    @contextmanager
    def _being_read(self, key: _Key) -> Iterator[None]:
        """A stream holds off a suspension between its items too, unless its reader has stopped."""

        def release() -> None:
            self._readers.pop(key, None)
            self._changed.notify()

        self._readers[key] = asyncio.current_task()
        timer = self._clock.call_later(_LONGEST_PAUSE_OF_A_READER, release)
        try:
            yield
        finally:
            timer.cancel()
            release()

    def _next_key(self, name: str) -> _Key:
        if not (isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and clean(name) == name):
            raise StepError(
                f"A step's name is a string of 1 to {_LONGEST_NAME} ordinary characters, "
                f"not {ascii(name)[:60]}."
            )
        if self._run.is_over:
            raise MsglifeError(f"This turn is over, so the step {name!r} cannot run.")
        self._count += 1
        if self._count > MOST_STEPS:
            raise StepError(f"The step {name!r} is past the limit of {MOST_STEPS:,} in one turn.")
        # A rerun does not enter a finished step, so the steps inside it are counted apart.
        path = enclosing_step.get() + name
        self._uses[path] += 1
        return path, self._uses[path]

    @contextmanager
    def _working_on(self, key: _Key) -> Iterator[None]:
        path = "{}#{}/".format(*key)
        token = enclosing_step.set(path)
        try:
            with self.holding_off_suspension(path):
                yield
        except RetryLater as later:
            _raised_by_steps.add(later)
            raise
        finally:
            enclosing_step.reset(token)

    async def _load(self) -> dict[_Key, str | None]:
        if self._stored is None:
            of_turn = partial(steps.of_turn, turn=self._run.claim.id)
            self._stored = await self._store.write_until_committed(of_turn)
        return self._stored

    async def _finish(self, key: _Key, text: str) -> None:
        await self._save(key, text)
        self._run.restart_timeout()

    async def _save(self, key: _Key, text: str | None) -> None:
        claim = self._run.claim
        work: Work[None] = steps.save(StepRecord(claim.id, *key, text, self._clock.now()))
        if text is not None and (claim.crashes or claim.strikes):
            claim.crashes = claim.strikes = 0
            work = Together(partial(crashes.note_progress, turn=claim.id), work)
        await self._store.write_until_committed(work)


_END: Any = object()


async def _iterate(name: str, source: Any) -> Any:
    if inspect.isawaitable(source):
        source = await source
    if inspect.isasyncgen(source):
        async with aclosing(source):
            async for item in source:
                yield item
    elif hasattr(source, "__aiter__"):
        async for item in source:
            yield item
    elif isinstance(source, Iterable):
        items = iter(source)
        while (item := await call_without_blocking(partial(next, items, _END))) is not _END:
            yield item
    else:
        raise StepError(f"The step {name!r} must give a stream, not {type(source).__name__}.")


def _round_trip(name: str, value: object, kind: Any) -> tuple[str, Any]:
    """The JSON to store, and what a rerun would get from it, so that the two cannot differ."""
    try:
        text = step_results.encode(value, kind)
    except Exception as error:
        why = step_results.in_words(error)
        raise StepError(
            f"The result of the step {name!r} cannot be stored: {why}. "
            "Return JSON, or annotate the function with a dataclass, attrs or pydantic type."
        ) from error
    _check_size(name, len(text))
    read = _decode(name, text, kind, "does not fit its function's return annotation")
    if change := change_in(value, read, "result"):
        raise StepError(f"The result of the step {name!r} cannot be stored: {change}.")
    return text, read


def _decode(name: str, text: str, kind: Any, complaint: str) -> Any:
    try:
        return step_results.decode(text, kind)
    except Exception as error:
        why = step_results.in_words(error)
        raise StepError(f"The result of the step {name!r} {complaint}: {why}.") from error


def _check_size(name: str, characters: int) -> None:
    if characters > LARGEST_RESULT:
        raise StepError(
            f"The result of the step {name!r} is longer than {LARGEST_RESULT:,} characters; "
            "keep it elsewhere, and return a reference."
        )
