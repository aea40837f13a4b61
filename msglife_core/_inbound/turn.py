"""What a handler is given."""

from __future__ import annotations

import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar, Unpack, overload

from .._model.errors import InvalidMessage, MsglifeError
from .._model.event import ON_REQUEST, Event, Media, Sender
from .._model.jsontype import Json
from .._model.message import Button, Content, Markdown, Message
from .._model.receipt import Result
from .._model.requests import ShowToast
from .._outbound.content import whole_message
from .._outbound.options import SendOptions, check_timeout
from .._outbound.relay import Relay
from .._runtime.clock import Clock
from .._store import inbox, steps
from .._store.leased import LeasedStore
from .._store.steps import StepRecord
from .._store.work import Together, Work
from . import history, pending
from .ask import Answer, Asker
from .grouping import in_sent_order, text_of
from .history import LONGEST_HISTORY, PastMessage
from .received_file import ReceivedFile
from .reply import Replies
from .run import Run
from .steps import Steps, bound
from .thread_state import ThreadState
from .toasts import LONGEST_WAIT_FOR_A_TOAST
from .turn_acks import TurnAcks

T = TypeVar("T")


class Turn:
    """One message to answer, or an album or a burst of them.

    Attributes:
        id: The same on every rerun, so fit to be the idempotency key of your own side effects.
        attempt: 1 on the first run, and one more on each rerun, whatever caused it.
        kind: A message, an edit of one, or a click, whose button's value is then `text`. Or else
            one of the `events` that `serve` asked for.
        text: All that the person wrote, without a leading mention of the bot.
        account: The name of the account that received it.
        message_id: The id of the message, or of the last of several.
        thread: The id of its thread. None in a chat's main line.
        is_group: Others are in the chat too.
        events: Each event that it holds, as the channel gave it.
        address: Where the reply goes, as `Host.send` takes it.
        reply_to: The id of the message that this one answers.
        quoted: The words of that message, or the passage that was quoted.
        raw: The platform's own payload, of its first event.
    """

    def __init__(
        self,
        run: Run,
        replies: Replies,
        steps: Steps,
        asker: Asker,
        state: ThreadState,
        acks: TurnAcks,
        store: LeasedStore,
        clock: Clock,
        open_file: Callable[[str, Media], ReceivedFile],
        relay: Relay,
        *,
        is_whole_chat: bool,
    ) -> None:
        self.events: tuple[Event, ...] = in_sent_order(run.events)
        first = self.events[0]
        self.account = run.claim.thread.account
        self.id = f"{self.account}:{run.events[0].id}"
        self.attempt = run.claim.run
        self.kind = first.kind
        self.text = text_of(self.events)
        self.sender = first.sender
        self.address = run.address
        self.message_id = self.events[-1].message_id
        self.thread = first.thread
        self.is_group = first.is_group
        self.reply_to = first.reply_to
        self.quoted = next((event.quoted for event in self.events if event.quoted), "")
        self.raw: Json = first.raw
        self._run, self._replies, self._steps, self._asker = run, replies, steps, asker
        self._state, self._acks, self._store, self._clock = state, acks, store, clock
        self._open_file, self._is_whole_chat = open_file, is_whole_chat
        self._relay = relay

    def __repr__(self) -> str:
        return f"<Turn {self.id} from {self.sender.id} in {self.address}>"

    @property
    def is_private(self) -> bool:
        """Only the sender saw it, and only they will see what this turn says."""
        return self.events[0].is_private

    @property
    def is_removal(self) -> bool:
        """The reaction was taken back, or the member left."""
        return self.events[0].is_removal

    @property
    def member(self) -> Sender | None:
        """In a `membership` turn, who joined or left. None if it is the bot itself."""
        return self.events[0].member

    @property
    def attachments(self) -> tuple[ReceivedFile, ...]:
        """Nothing is fetched until one is read."""
        return tuple(self._open_file(self.account, m) for e in self.events for m in e.media)

    @property
    def state(self) -> dict[str, Json]:
        """A JSON dict for the thread. It is stored with the reply, and dropped if the run fails."""
        return self._state.value

    @state.setter
    def state(self, value: dict[str, Json]) -> None:
        self._state.value = value

    async def send(
        self, content: Content, *, timeout: float = 30, **options: Unpack[SendOptions]
    ) -> Result:
        """Post a message on the way to the final reply.

        A rerun does not post it again: it is known by `key`, which need only be unique within
        the turn, or else by its content and how often the turn has said that.
        """
        return await self._replies.send(content, check_timeout(timeout), options)

    async def status(self, text: str | Markdown) -> None:
        """Show one progress line, under any text streamed so far. What comes next replaces it."""
        message = whole_message(text, "A status")
        # Once the reply is out, nothing would ever replace the status.
        if not self._run.is_over:
            self._replies.preview.show_status(message)

    async def toast(self, text: str) -> bool:
        """Answer a click with a line that only its sender sees, and say whether it was shown.

        It is neither stored nor repeated. A platform may take only one, in the first 3 seconds.
        """
        if not isinstance(text, str):
            raise InvalidMessage(f"A toast is plain text, not {type(text).__name__}.")
        text = await self._replies.render_toast(text)
        toast = ShowToast(self.events[0], text)
        return bool(text and await self._relay.ask(toast, LONGEST_WAIT_FOR_A_TOAST))

    async def ask(
        self,
        question: str | Markdown,
        choices: Sequence[str | Button] = (),
        *,
        key: str | None = None,
        timeout: float = 600,
        to: str | None = None,
        who: str | int | Iterable[str | int] | None = None,
        free_text: bool = False,
        suspend: bool = False,
    ) -> Answer | None:
        """Put a question, and return the first answer, or None after `timeout` seconds.

        A person clicks a button, or types its label or number. A rerun does not ask again.

        Args:
            key: Says that two wordings are one question, for a rerun that words it differently.
            to: Ask at this address instead. It needs `who`.
            who: The ids of those who may answer, even if `allow_from` does not list them. By
                default, the turn's sender.
            free_text: Take any reply as the answer.
            suspend: Unwind the handler and let the thread move on, and run it again afterwards.
        """
        people = [who] if isinstance(who, str | int) else who
        return await self._asker.ask(
            question,
            choices,
            key=key,
            timeout=check_timeout(timeout),
            to=to,
            who=None if people is None else sorted(map(str, people)),
            free_text=free_text,
            suspend=suspend,
        )

    @overload
    async def step(
        self,
        name: str,
        function: Callable[..., Awaitable[T]],
        /,
        *args: Any,
        repeat: bool = True,
        **kwargs: Any,
    ) -> T: ...

    @overload
    async def step(
        self,
        name: str,
        function: Callable[..., T],
        /,
        *args: Any,
        repeat: bool = True,
        **kwargs: Any,
    ) -> T: ...

    async def step(
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        repeat: bool = True,
        **kwargs: Any,
    ) -> Any:
        """Call `function(*args, **kwargs)` and store its result, which is what a rerun gets.

        A plain function runs in a thread. With `repeat=False` it never runs twice: if it began and
        gave no result, a rerun raises `StepInDoubt` here.

        Raises:
            StepError: The result cannot be stored, or no longer fits the return annotation.
        """
        return await self._steps.run(name, bound(name, function, args, kwargs), repeat=repeat)

    def stream(
        self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> AsyncIterator[Any]:
        """A step that yields a generator's items as they come. Once it ends, reruns replay it."""
        return self._steps.stream(name, bound(name, function, args, kwargs))

    async def sleep(self, seconds: float) -> None:
        """Unwind the handler and let the thread move on, and run it again after `seconds`."""
        if not isinstance(seconds, int | float) or math.isnan(seconds):
            raise MsglifeError(f"turn.sleep takes a number of seconds, not {seconds!r}.")
        # Negative seconds are allowed: a handler that sleeps until a deadline gets them on a rerun.
        until = json.dumps(self._clock.now() + seconds)

        def store(record: StepRecord) -> Together[str]:
            return Together(steps.save(record._replace(result=until)), lambda tx: until)

        wakes_at = json.loads(await self._steps.remember("msglife:sleep", store))
        if wakes_at > self._clock.now():
            await self._steps.suspend(wakes_at)

    def extend(self, seconds: float) -> None:
        """Let this run go on for at least `seconds` from now."""
        self._run.restart_timeout(check_timeout(seconds))

    async def history(self, count: int = 20) -> list[PastMessage]:
        """The thread's last messages before this turn's own, both ways, oldest first."""
        if not (isinstance(count, int) and 0 <= count <= LONGEST_HISTORY):
            raise MsglifeError(f"A history has 0 to {LONGEST_HISTORY:,} messages, not {count!r}.")
        claim = self._run.claim
        read = partial(
            history.read, claim.thread, claim.id, count, is_whole_chat=self._is_whole_chat
        )
        return await self._store.read(read) if count else []

    async def take_pending(self) -> list[Event]:
        """Take the sender's messages that wait behind this turn into it, and return them.

        They get no turn of their own, and are added to `text`, `events` and `attachments`.
        """
        if self.kind in ON_REQUEST or self.is_private:
            return []

        def take(record: StepRecord) -> Work[str]:
            return partial(pending.take, self._run.claim.thread, self.sender, record)

        ids = json.loads(await self._steps.remember("msglife:pending", take))
        if not ids:
            return []
        entries = await self._store.write_until_committed(partial(inbox.by_ids, ids=ids))
        taken = in_sent_order([entry.event for entry in entries])
        self.events += taken
        self.text = text_of(self.events)
        self._run.identities += [event.id for event in taken]
        return list(taken)

    async def ack(self) -> None:
        """Tell the platform that this was received. Needed only under the `manual` ack policy."""
        await self._acks.ack(self._run)

    async def nack(self, error: BaseException) -> None:
        """Refuse the delivery, unless it is acknowledged already.

        The handler goes on. If it then returns no reply, the run counts as failed.
        """
        if await self._acks.nack(self._run, error):
            self._run.nack_error = error


Handler: TypeAlias = Callable[
    [Turn], Awaitable[Content | Result | None] | AsyncIterator[str | Markdown | Message | None]
]
"""What `Host.serve` calls for each turn: an async function, or an async generator."""
