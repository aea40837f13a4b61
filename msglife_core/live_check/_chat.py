"""The check's messages: sending them, and leaving none in the chat or in the queue."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias

import anyio

from .. import Content, Host, Posted, Result, Sending, Status
from ..operations import Refused
from ._outcomes import Failed, Skipped

Action: TypeAlias = Callable[[Sending], Awaitable[Result]]


class Chat:
    """It knows each message by its id in the store before it waits, so Ctrl-C loses none."""

    def __init__(self, host: Host, address: str, timeout: float) -> None:
        self._host = host
        self._address = address
        self._timeout = timeout
        self._stored: list[int] = []

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[Sending]:
        """If the check is killed, its messages expire instead of surprising somebody later."""
        async with self._host.sending(
            self._address,
            timeout=0,
            ttl=2 * self._timeout,
            on_unknown="hold",
            durability="required",
        ) as sending:
            yield sending

    async def send(self, content: Content) -> Result:
        return await self.do(lambda sending: sending.send(content))

    async def do(self, action: Action) -> Result:
        async with self.sending() as sending:
            return await self.finish(sending, action)

    async def finish(self, sending: Sending, action: Action) -> Result:
        """Raises `Failed` unless the platform accepts it in time."""
        with anyio.CancelScope(shield=True):
            result = await action(sending)
        if result.id is None:
            raise Failed("An observer suppressed it.")
        self._stored.append(result.id)
        result = await self._host.result(result.id, wait=self._timeout)
        if result.status is not Status.SENT:
            # Or the chat's later messages would wait behind it.
            await self._give_up(result)
            raise Failed(_trouble_with(result))
        return result

    async def clean_up(self, *, can_delete: bool) -> str:
        posted, in_doubt = await self._withdraw()
        doubt = f" {in_doubt} more may be in the chat." if in_doubt else ""
        if not (posted and can_delete):
            raise Skipped(f"Messages left in the chat: {len(posted)}.{doubt}")
        # Those in a thread go before the message that it hangs from.
        queued = [
            await self._host.delete(
                self._address, id, thread=thread, timeout=0, durability="required"
            )
            for id, thread in reversed(posted.items())
        ]
        troubles = []
        for result in await self._settled([result.id for result in queued if result.id]):
            if result.status is not Status.SENT:
                troubles.append(_trouble_with(result))
            if result.status is Status.FAILED:
                await self._give_up(result)
        if troubles:
            raise Failed(f"Messages left in the chat: {len(troubles)}.{doubt} {troubles[0]}")
        return f"Messages deleted: {len(posted)}.{doubt}"

    async def _withdraw(self) -> tuple[dict[str, str | None], int]:
        """Cancel what waits. Return each posted id with its thread, and how many are in doubt."""
        for id in self._stored:
            await self._give_up(await self._host.result(id))
        posted, in_doubt = dict[str, str | None](), 0
        for result in await self._settled(self._stored):
            await self._give_up(result)
            for part in result.receipt.parts:
                posted |= dict.fromkeys(part.platform_message_ids, part.thread_id)
            may_have_posted = result.failure and result.failure.posted is Posted.MAYBE
            in_doubt += bool(may_have_posted or result.status is Status.QUEUED)
        return posted, in_doubt

    async def _settled(self, ids: list[int]) -> list[Result]:
        """As they stand once all have settled, or one has not in time."""
        results, wait = [], self._timeout
        for id in ids:
            results.append(await self._host.result(id, wait=wait))
            if results[-1].status is Status.QUEUED:
                wait = 0
        return results

    async def _give_up(self, result: Result) -> None:
        """A failed or held message would otherwise wait for an operator, or for a new token."""
        if result.id and result.status is not Status.SENT:
            with suppress(Refused):
                await self._host.operator.outbox.cancel(result.id)


def _trouble_with(result: Result) -> str:
    state = (
        "It was not sent in time" if result.status is Status.QUEUED else f"It is {result.status}"
    )
    return f"{state}: {result.failure}." if result.failure else f"{state}."
