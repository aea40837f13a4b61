"""The small view of a platform that tests and the conformance kit work through."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from enum import StrEnum
from typing import Any, ClassVar, Self

import anyio
from anyio.abc import TaskGroup

from ..._model.event import Event
from ..._model.jsontype import Json
from ..._model.webhook import WebhookRequest
from ..._runtime.clock import Clock
from ._chat import ChatMessage, Chats
from ._faults import Fault, Faults


class Speaker(StrEnum):
    """Who writes in a group."""

    PERSON = "person"
    """The one who clicks and replies."""
    SOMEBODY_ELSE = "somebody else"
    IMPOSTOR = "an impostor"
    """Somebody for whose id the platform does not vouch."""
    BOT = "another bot"
    FAILING_BOT = "another bot's failure notice"
    """Another account of this channel, whose message has the origin tag `FAILURE_NOTICE`."""


class Simulator(ABC):
    """A stateful stand-in for a platform. Use it as `async with simulator.running():`.

    What raises `NotImplementedError`, the conformance suite reports as not tried.
    """

    supported_faults: ClassVar[frozenset[Fault]] = frozenset(Fault)
    """Leave out those that the platform has no way to express."""
    native_example: ClassVar[Mapping[str, Json]] = {}
    """`Message.native` options that will show as the same items of `ChatMessage.wire`."""
    other_native_examples: ClassVar[Sequence[Mapping[str, Json]]] = ()
    """More of them. Each is sent, and one message is edited through all of them in turn."""
    mention_example: ClassVar[str] = ""
    """Text that notifies somebody, in a message that allows mentions."""
    always_given: ClassVar[frozenset[str]] = frozenset()
    """What the platform always tells, and so the channel must pass on.

    Any of `message_id`, `sent_at`, `raw`, `size`, `media_id`, `is_verified`,
    `retry_after`, `bot_id`, `click_time`, `echoed_nonce` (a post comes back with its nonce),
    `action_time` (of reactions and the like) and `draft_id` (which draft's button was pressed).
    """
    lacks: ClassVar[frozenset[str]] = frozenset()
    """What the platform cannot show.

    Any of `single_choice_polls`, `replies_without_text`, `silent_files`, `native_edits`,
    `inviters` (who added or removed the bot), `several_reactions` (of one person on a message)
    and `thread_editors` (proof of who edited a message in a thread).
    """
    begins_threads: ClassVar[bool] = False
    """The account answers under the message, so an event's `thread` may be that message's id."""
    deduplicates: ClassVar[bool] = False
    """A prompt repeat of a post shows nothing new, so the channel must declare repeats safe."""
    page_size: int = 100
    """The most messages that one read of the history or the backlog gives."""
    album_bytes: ClassVar[float] = 0
    """The most that one post of several files may hold. It may be `math.inf`. 0 is no albums."""
    poll_seconds: float = 0
    """How long the bot's latest long poll may be held open, if the simulator records that."""
    unanswered_clicks: int = 0
    """How many buttons show a spinner until the bot answers, if the simulator counts them."""
    unanswered_commands: int = 0
    """How many slash commands await an acknowledgement that is no webhook's response."""
    tasks: TaskGroup
    _is_serving = False

    def __init__(self, clock: Clock | None = None) -> None:
        self.clock = clock or Clock()
        self.chats = Chats()
        self.faults = Faults()
        self.acknowledged: set[str] = set()
        """Ids of inbound messages that the bot confirmed, and that will not come again."""
        self.typed_in: list[tuple[str, str | None]] = []
        """The conversation and thread of each sign of typing, if the simulator records them."""
        self.working_in: set[tuple[str, str | None]] = set()
        """The conversations and threads whose status says that the bot is at work."""
        self.toasts: list[tuple[str, str]] = []
        """Each toast that was shown, after the id of the person who saw it."""
        self.menu: dict[str, str] = {}
        """The commands that the bot has registered, and their descriptions."""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        """Serve for the length of the block. Inside another such block, do nothing more."""
        if self._is_serving:
            yield self
            return
        async with anyio.create_task_group() as self.tasks, self.serving():
            self._is_serving = True
            try:
                yield self
            except anyio.get_cancelled_exc_class():
                raise
            except BaseException as error:
                # Carried past the task group, which would wrap it in an ExceptionGroup.
                failure: BaseException | None = error
            else:
                failure = None
            finally:
                self._is_serving = False
            self.tasks.cancel_scope.cancel()
        if failure:
            raise failure

    @abstractmethod
    def serving(self) -> AbstractAsyncContextManager[object]:
        """Listen, on loopback only."""

    @abstractmethod
    def account(self) -> dict[str, Any]:
        """An account's configuration, `plugin` included, that points at this simulator."""

    def other_settings(self) -> dict[str, Any]:
        """Settings, over `account()`, under which the channel encodes or hears text otherwise."""
        raise NotImplementedError

    @abstractmethod
    async def new_conversation(self) -> str:
        """Create a conversation with every feature that the platform has, and return its id."""

    async def new_thread(self, conversation: str) -> str:
        """Create a thread in it, and return what `Message.thread` takes."""
        raise NotImplementedError

    def thread_under(self, message: ChatMessage) -> str:
        """What `Message.thread` takes to begin a thread under `message`. It creates none."""
        raise NotImplementedError

    def remove_thread(self, conversation: str, thread: str) -> None:
        """Delete a thread, and leave its conversation."""
        raise NotImplementedError

    async def new_direct(self) -> str:
        """Return a conversation of the bot with one person."""
        raise NotImplementedError

    async def new_group(self) -> str:
        """Create a conversation of several people, in which the bot must be addressed."""
        raise NotImplementedError

    async def move_group(self, group: str) -> str:
        """Give a group a new id, to which the platform refers the bot, and return it."""
        raise NotImplementedError

    async def say(self, conversation: str, text: str, *, thread: str | None = None) -> ChatMessage:
        """Have a person address `text` to the bot."""
        raise NotImplementedError

    async def say_in_group(
        self, group: str, text: str, *, speaker: Speaker = Speaker.PERSON, addressed: bool = True
    ) -> ChatMessage:
        """Have `speaker` write in a group, to the bot or to the others."""
        raise NotImplementedError

    async def reply(self, message: ChatMessage, text: str) -> ChatMessage:
        """Have the person answer a message of the bot's, with no mention unless one is needed."""
        raise NotImplementedError

    async def paste(self, conversation: str, text: str) -> Sequence[ChatMessage]:
        """Have the person send a long text, if their app would cut it. Return the pieces."""
        raise NotImplementedError

    async def send_files(
        self, conversation: str, files: Mapping[str, bytes], caption: str
    ) -> Sequence[ChatMessage]:
        """Have the person send the bot these files together, with the caption if it can go."""
        raise NotImplementedError

    async def send_other_content(self, conversation: str) -> Sequence[ChatMessage]:
        """Have the person send what else the platform has: stickers, forwards, commands, notices.

        Each one's `text`, `quote` and `files` are what a handler is to be given. One with none
        of those must start no turn.
        """
        raise NotImplementedError

    async def send_unreadable(self, conversation: str) -> WebhookRequest | None:
        """Deliver a payload that the channel cannot read. If by webhook, return the request."""
        raise NotImplementedError

    async def report_unchanged(self, message: ChatMessage) -> WebhookRequest | None:
        """Report a message as updated, as for a pin. If by webhook, return the request."""
        raise NotImplementedError

    async def correct(self, message: ChatMessage, text: str) -> WebhookRequest | None:
        """Have the person edit what they said. If edits come by webhook, return the request."""
        raise NotImplementedError

    async def unsend(self, message: ChatMessage) -> WebhookRequest | None:
        """Have the person delete what they said. If that comes by webhook, return the request."""
        raise NotImplementedError

    def redeliver(self, message: ChatMessage) -> None:
        """Deliver a message again, as if its acknowledgement had been lost."""
        raise NotImplementedError

    async def click(self, message: ChatMessage, label: str) -> WebhookRequest | None:
        """Have the same person click a button. If clicks come by webhook, return the request."""
        raise NotImplementedError

    async def leave_reaction(
        self, message: ChatMessage, emoji: str, *, remove: bool = False
    ) -> WebhookRequest | None:
        """Have the person react, or take that back. If it comes by webhook, return the request."""
        raise NotImplementedError

    async def change_membership(self, group: str, *, remove: bool = False) -> WebhookRequest | None:
        """Have the person add the bot to a group, or remove it. It answers as `click` does."""
        raise NotImplementedError

    async def change_other_member(
        self, group: str, *, remove: bool = False
    ) -> WebhookRequest | None:
        """The same for `Speaker.SOMEBODY_ELSE`, in place of the bot."""
        raise NotImplementedError

    async def report_anonymously(self, conversation: str) -> WebhookRequest | None:
        """Deliver an update that has no neutral form, and names nobody as its cause."""
        raise NotImplementedError

    async def do_something_else(self, conversation: str) -> WebhookRequest | None:
        """Have the person cause an update that has no neutral form. It answers as `click` does."""
        raise NotImplementedError

    async def cause_rare_events(self, group: str) -> Sequence[tuple[Event, WebhookRequest | None]]:
        """Cause the platform's rarer updates, such as a pin or a command with options.

        Return each event that a handler is to get, with its request if it comes by webhook.
        `id`, `sent_at`, `route` and `raw` are not compared. Of a person, only `id` and
        `is_verified` are, and of an attachment only `name`.
        """
        raise NotImplementedError

    async def use_command(
        self, conversation: str, name: str, arguments: str = "", *, private: bool = False
    ) -> WebhookRequest | None:
        """Have the person use a slash command. It answers as `click` does.

        With `private`, nobody else in the group sees it. Without, they do if the platform can.
        """
        raise NotImplementedError

    def direct_with(self, person: str) -> str:
        """The conversation that takes a private reply which can no longer show in place."""
        raise NotImplementedError

    def draft_in(self, conversation: str, thread: str | None = None) -> str | None:
        """The text of the bot's draft, if one shows there now."""
        return None

    async def press_stop(
        self, conversation: str, thread: str | None = None
    ) -> WebhookRequest | None:
        """Have the person press the stop button that shows there. It answers as `click` does."""
        raise NotImplementedError

    def interaction_tokens(self) -> Collection[str]:
        """The credentials that commands and clicks have come with, never to be shown or stored."""
        return ()

    def remove(self, message: ChatMessage) -> None:
        """Delete a message as a moderator would, if the bot can still learn that it was posted."""
        raise NotImplementedError

    def remove_next_post(self) -> None:
        """Delete the bot's next post at once, as a filter does, and say so in the answer."""
        raise NotImplementedError

    def withhold_next_id(self) -> None:
        """Accept the bot's next post, and say so without an id, as when it is only scheduled."""
        raise NotImplementedError

    def limit_rates(self) -> None:
        """From now on refuse the calls that are beyond the platform's rate limits."""
        raise NotImplementedError

    def throttle_reads(self, seconds: float) -> None:
        """For that long, answer each read of a conversation or its history with a rate limit."""
        raise NotImplementedError

    def hide_history(self, conversation: str) -> None:
        """Let the bot post there from now on, but not read what was posted."""
        raise NotImplementedError

    def interruptions(self) -> Iterator[str]:
        """At each step, end the bot's connection in another of the platform's ways, and name it."""
        raise NotImplementedError

    async def go_offline(self) -> None:
        """Drop the bot's connections, and refuse new ones. People can still speak."""
        raise NotImplementedError

    async def come_online(self) -> None:
        """Undo `go_offline`."""
        raise NotImplementedError

    def webhook_for(self, message: ChatMessage) -> WebhookRequest | None:
        """The signed request that delivers `message`, if `account()` receives by webhook."""
        return None
