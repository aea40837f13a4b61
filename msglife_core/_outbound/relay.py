"""Taking a request to an account's owner: by a call if that is this process, else by a signal."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import get_args

from .._model.errors import StoreError
from .._model.jsontype import Json
from .._model.requests import Request
from .._runtime.clock import Clock
from .._runtime.slot import Slot
from .._store import codec, signals, state
from .._store.signals import Signal, Topic
from .._store.state import Kind
from .._store.store import Store
from .new_intents import new_token

_KINDS = {kind.__name__: kind for kind in get_args(Request)}
# A signal is lost if the account moves, or if the commit that takes it is cut.
_SECONDS_BETWEEN_REPEATS = 2


def request_in(signal: Signal) -> tuple[Request, str | None]:
    """Also the key under which its response is awaited, if it is."""
    kind, request, key = json.loads(signal.body)
    return codec.load(request, _KINDS[kind]), key


class Relay:
    """It never raises for the store's sake: a request that cannot be passed on has no response."""

    def __init__(self, account: str, store: Store, clock: Clock) -> None:
        self.perform = Slot[Callable[[Request], Awaitable[Json]]]()
        """Held while this process owns the account."""
        self._account = account
        self._store = store
        self._clock = clock

    async def tell(self, request: Request) -> None:
        if perform := self.perform.value:
            await perform(request)
        else:
            with suppress(StoreError):
                await self._signal(request, None)

    async def ask(self, request: Request, seconds: float) -> Json:
        """The response, or None if another process has not given it within `seconds`."""
        clock, key = self._clock, new_token()
        give_up_at = clock.monotonic() + seconds
        while not (perform := self.perform.value):
            if (left := give_up_at - clock.monotonic()) <= 0:
                return None
            with clock.timeout(min(left, _SECONDS_BETWEEN_REPEATS)):
                with suppress(StoreError):
                    await self._signal(request, key)
                    return await self._response(key)
                await clock.sleep(left)
        return await perform(request)

    async def _signal(self, request: Request, key: str | None) -> None:
        body = codec.to_json([type(request).__name__, codec.dump(request), key])
        await self._store.write(signals.add([Signal(self._account, Topic.REQUEST, body=body)]))

    async def _response(self, key: str) -> Json:
        look_up = partial(state.get, account=self._account, kind=Kind.RESPONSE, key=key)
        [response] = await self._store.watch(look_up)
        return response
