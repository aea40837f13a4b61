"""One check: which steps run, in what order, and what came of each."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Self

import anyio

from .. import MsglifeError
from .._host.probing import ProbingHost
from .._model.secret import Redactor
from ..sdk import Capability, Json
from ._account import CheckedAccount
from ._chat import Chat
from ._outcomes import OWNED_ELSEWHERE, CheckOutcome, CheckRow, Failed, Skipped
from ._person import Person
from ._steps import Samples, Step, Steps


class LiveCheck(anyio.AsyncContextManagerMixin):
    """Posts about 20 messages in a chat. Leaving its `async with` deletes them where it can.

    It takes the account only if no process has it, and gives it up to a bot that starts.

    Args:
        config: As for `Host.from_config`.
        attachment: A path or a URL, in place of a small picture.
        thread: A thread's id, for a chat where no message can start one.
        native: The platform's own options, for the step that tries them.
        timeout: Seconds for each message.
        wait: Seconds for the person's reply, and for their click.
        tell: Is given each line of progress, and each request to the person.
        keyboard: Enter, on standard input, skips a wait for the person.
    """

    def __init__(
        self,
        address: str,
        config: str | os.PathLike[str] | None = None,
        *,
        attachment: str | None = None,
        thread: str | None = None,
        native: Mapping[str, Json] | None = None,
        timeout: float = 60,
        wait: float = 90,
        tell: Callable[[str], object] = print,
        keyboard: bool = False,
    ) -> None:
        self._new_host = partial(ProbingHost.from_config, config, worker=False, drain=0)
        host = self._host = self._new_host()
        account = self._account = CheckedAccount(host, address)
        self._chat = Chat(host, account.address, timeout)
        self._steps = Steps(account, self._chat, Samples(attachment, thread, native or {}), timeout)
        self._person = Person(account, self._chat, wait, tell, keyboard)
        self._tell = tell
        # A chat's name may be somebody's phone number, and a link may be signed.
        self._hide_names = Redactor([account.watch.conversation, attachment or ""])
        self.address: str = account.address
        """As results spell it."""
        self.plugin: str = account.plugin_name
        """The channel's name."""
        self.receives: bool = account.receives
        """The channel can receive."""
        self.rows: list[CheckRow] = []
        """The steps so far."""
        self.is_finished: bool = False
        """`run` came to its end."""

    @property
    def other_events(self) -> int:
        """How many events came for the bot meanwhile. The store keeps them for its next start."""
        return len(self._account.watch.others)

    async def has_served(self) -> bool:
        """Whether a bot has received for the account from this store. Ask before `async with`."""
        async with self._new_host() as host:
            return await host.serving_since(self._account.name) is not None

    @asynccontextmanager
    async def __asynccontextmanager__(self) -> AsyncIterator[Self]:
        # An open `sending` keeps the account with this process from one step to the next.
        async with self._host as host, host.sending(self.address):
            try:
                yield self
            finally:
                if not self.is_finished:
                    self._tell("Cleaning up. A second Ctrl-C would leave messages in the chat.")
                can_delete = self._account.can(Capability.DELETE)
                with anyio.CancelScope(shield=True):
                    await self._try("delete", partial(self._chat.clean_up, can_delete=can_delete))

    async def run(self, *, receive: bool | None = None) -> None:
        """Try each capability that the channel declares.

        `receive` also asks the person for a reply and a click. By default it does so only if a bot
        has received from this store, since a bot with another store would lose events meanwhile.
        """
        await self._try_all(receive)
        self.is_finished = True

    async def _try_all(self, may_receive: bool | None) -> None:
        account = self._account
        if await self._try(Capability.TEXT, self._steps.text) is not CheckOutcome.OK:
            await self._note_state()
            return
        if may_receive is None:
            # Only now, since the first send shows whether these are the same bot's credentials.
            may_receive = await account.serving_since() is not None
        hindrance = self._hindrance_to_receiving(may_receive)
        # From the start, so that the source is connected by the time that the person answers.
        async with nullcontext() if hindrance else account.receiving():
            for capability, step in self._steps.after_text().items():
                if capability in account.declared:
                    await self._try(capability, step, self._lack_of(capability))
            if not account.receives:
                return
            if await self._ask("receive", self._person.reply, hindrance) is CheckOutcome.FAILED:
                await self._note_state()
            if Capability.BUTTONS in account.declared:
                lack = self._lack_of(Capability.BUTTONS)
                await self._ask("click", self._person.click, hindrance or lack)

    async def _ask(self, name: str, step: Step, hindrance: str | None) -> CheckOutcome:
        """Never beside a bot, which would get the answer, and reply to it."""
        return await self._try(
            name, step, hindrance if self._account.is_owned_here else OWNED_ELSEWHERE
        )

    async def _try(self, name: str, step: Step, hindrance: str | None = None) -> CheckOutcome:
        began = anyio.current_time()
        try:
            if hindrance:
                raise Skipped(hindrance)
            self._tell(f"Trying {name}.")
            outcome, detail = CheckOutcome.OK, await step() or ""
        except Skipped as why:
            outcome, detail = CheckOutcome.SKIPPED, str(why)
        except (Failed, MsglifeError) as why:
            outcome, detail = CheckOutcome.FAILED, str(why)
        except TimeoutError:
            outcome, detail = CheckOutcome.FAILED, "The platform did not accept it in time."
        seconds = (
            None if outcome is CheckOutcome.SKIPPED else round(anyio.current_time() - began, 2)
        )
        self._add_row(name, outcome, detail, seconds)
        return outcome

    def _add_row(
        self, step: str, outcome: CheckOutcome, detail: str, seconds: float | None = None
    ) -> None:
        detail = self._hide_names(self._account.redact(detail))
        self.rows.append(CheckRow(step, outcome, detail, seconds))

    async def _note_state(self) -> None:
        """A refused token or a broken connection is the account's trouble, and no message's."""
        [status] = await self._host.operator.status(self._account.name)
        if status.state in ("paused", "unreachable", "frozen"):
            detail = f"It is {status.state}: {status.detail}".rstrip(": .")
            self._add_row("account", CheckOutcome.FAILED, f"{detail}.")

    def _lack_of(self, capability: Capability) -> str | None:
        return None if self._account.can(capability) else "This chat does not have it."

    def _hindrance_to_receiving(self, may_receive: bool) -> str | None:
        if not self._account.is_owned_here:
            return OWNED_ELSEWHERE
        if not may_receive:
            return "Unless a bot runs on this account from another store, add --receive."
        if self._account.needs_another_server:
            return "Its webhooks go to a server of yours; set `listen` to check this."
        return None
