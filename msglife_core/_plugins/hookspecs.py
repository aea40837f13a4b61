"""The hooks that channels and observers implement.

An implementation names only the arguments that it wants. Those shown as `async` may also
be plain functions; the others must be.
"""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

import pluggy

from .._model.event import DropReason, Event, Media, Sender
from .._model.message import Message
from .._model.part import Call, Draft, File, Operation, Part, Prepared, Sent, Verdict
from .._model.profile import AccountState, Capability, Identity, Profile, Rate
from .._model.receipt import Receipt, Result
from .._model.richtext import RichText
from .._model.webhook import WebhookRequest, WebhookResponse
from .context import Context, Echoes, EchoKey, Inbox

PROJECT = "msglife"
hookimpl = pluggy.HookimplMarker(PROJECT)
"""Marks a method as a hook. With `optionalhook=True`, a core that lacks the hook ignores it."""
_channel_hook = pluggy.HookspecMarker(PROJECT)(firstresult=True)
_observer_hook = pluggy.HookspecMarker(PROJECT)


class ChannelHooks(Protocol):
    """One platform, for one account. Only `send` is required.

    Core builds the class with its `settings` argument, an attrs class, if it has one.
    The constructor does no I/O.
    """

    # Before storing. These run in any process that accepts a message, where the channel
    # may never be opened and its secrets may be empty. They do no I/O.

    @_channel_hook
    def profile(self) -> Profile:
        """Declare capabilities and limits. Asked once. Default: text only."""

    @_channel_hook
    def lacks(self, conversation: str) -> Collection[Capability]:
        """Name the channel's capabilities that this conversation is known not to have."""

    @_channel_hook
    def resolve_address(self, conversation: str) -> str:
        """Return the one canonical spelling, or raise `AddressError` saying what is expected."""

    @_channel_hook
    def resolve_sender(self, sender: str, is_verified: bool) -> str:
        """Turn an entry of `allow_from`, or of a question's `who`, into a `Sender.id`.

        If no sender can have that id, raise `AddressError` saying what to write. `is_verified`
        is false for an entry that began with `unverified:`. Default: as it is written.
        """

    @_channel_hook
    def mention(self, person: Sender) -> str:
        """Spell a mention as a text holds it, such as `<@U123>`. The `name` may be empty.

        Core lays a `MENTION` span over that spelling, and `encode` must make the span notify
        that person, whatever `mentions` is. Default: `@name` as plain text, with no span.
        """

    @_channel_hook
    def decorate(self, text: RichText, message: Message, conversation: str) -> RichText:
        """Add to a message's text, a signature say. Runs once, before splitting."""

    @_channel_hook
    def encode(self, text: RichText, mentions: bool) -> Any:
        """Turn text into the wire form, which becomes `Call.body`. Default: `text.plain()`.

        Every character is literal, so escape what the platform would interpret, mentions
        too unless `mentions`. It is called again for each attempt, and must give the same.
        """

    @_channel_hook
    def fits(self, body: Any, text: RichText, caption: bool, has_buttons: bool) -> bool:
        """Say whether encoded text fits one message, or one caption. Default: always.

        With `has_buttons`, buttons will stand under it.
        """

    @_channel_hook
    def fits_album(self, files: Sequence[File]) -> bool:
        """Say whether two or more files can go in one call. Default: never."""

    @_channel_hook
    def validate(self, part: Part, conversation: str) -> None:
        """Raise `InvalidMessage` for what the platform is sure to refuse, a long label say."""

    # Lifecycle. These and all below run only in the process that owns the account,
    # except `handle_webhook`.

    @_channel_hook
    def open(self, context: Context) -> AsyncIterator[None]:
        """Set up, `yield` once, and clean up. Runs when there is first something to do.

        It may hold a task group across the `yield`. If it raises, then or later, core
        opens it again after a wait; an `auth` failure or a `ConfigError` pauses the
        account instead. Start nothing that only receiving needs.
        """

    @_channel_hook
    async def identify(self, context: Context) -> Identity:
        """Say whose account this is, after `open`. Another bot's queue is never delivered."""

    @_channel_hook
    async def probe(self, context: Context) -> object:
        """Make a harmless call, and raise if the platform is down. Default: `identify`."""

    @_channel_hook
    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        """Name the limits that such a call counts against. Core does the waiting."""

    # Outbound.

    @_channel_hook
    async def prepare(self, call: Call, context: Context) -> Prepared | None:
        """Make the part's nonce or signed event. It is stored before the call begins.

        Called for every operation, and again only when all earlier attempts are proved not
        to have posted; `call.prepared` and `call.last_failure` are then the previous ones.
        It must not post. As a plain function it saves an idle conversation one commit; it may
        then still return a coroutine, for a part that has to wait.
        """

    @_channel_hook
    async def send(self, call: Call, context: Context) -> Sent:
        """Post one part with one platform call. The attempt is already stored.

        Return only when the message is really there; without an id it is not counted as
        sent. Raise `PlatformError` otherwise. Any other exception means "maybe posted".
        Never retry: core decides whether that is safe.
        """

    @_channel_hook
    async def edit(self, call: Call, context: Context) -> object:
        """Replace the text and buttons of `call.part.target`. "Not modified" is success.

        Core repeats an edit, a delete or a reaction whose outcome is unknown.
        """

    @_channel_hook
    async def delete(self, call: Call, context: Context) -> object:
        """Remove `call.part.target`."""

    @_channel_hook
    async def react(self, call: Call, context: Context) -> object:
        """Put `call.part.emoji` on `call.part.target`."""

    @_channel_hook
    async def typing(self, conversation: str, thread: str | None, context: Context) -> object:
        """Show that the bot is typing. Repeated while a turn runs; a failure blocks nothing."""

    @_channel_hook
    async def draft(self, draft: Draft, context: Context) -> bool:
        """Show an unfinished answer in a form that is no message, and that goes by itself.

        Return True, or False, with no call, where the conversation has no such form. After False
        or a lasting refusal, core previews with `send`, `edit` and `delete`, which the channel
        must have too. The final is an ordinary `send`.
        """

    @_channel_hook
    async def agent_status(self, event: Event, is_working: bool, context: Context) -> object:
        """Mark the event's thread as being worked on, or remove that mark.

        For a status that stays until it is removed; one that fades is `typing`. It is set when a
        turn takes more than a moment, and removed when the run ends or waits for a person.
        """

    @_channel_hook
    async def reconcile_unknown_send(self, call: Call, context: Context) -> Verdict:
        """Find out whether an interrupted send reached the platform. It must never post.

        Called when repeating is not safe, and again after `Unresolved`, which is also what
        raising means. Return `NotSent` only with proof of absence, because core will send
        again, unmarked. Without this hook, `on_unknown` decides.
        """

    @_channel_hook
    def echo_keys(self, call: Call, sent: Sent | None) -> Iterable[EchoKey]:
        """Say what to remember of a send: before the call, with no `sent`, and after it.

        Runs for live, recovered, reconciled and non-durable sends alike. The later keys
        replace the earlier, and a proven refusal removes them.
        """

    @_channel_hook
    async def after_send_success(self, call: Call, sent: Sent, context: Context) -> object:
        """Runs when a part is known to be sent, before its receipt is stored.

        If it raises, the receipt is still stored and the result is `partial_failed`.
        """

    @_channel_hook
    async def after_commit(
        self, conversation: str, parts: Sequence[Part], receipt: Receipt, context: Context
    ) -> object:
        """Runs after a message's last receipt is stored: at least once, whatever crashes.

        Also for recovered and reconciled sends, and for the visible parts of one that
        failed; not for previews. If it raises it is called again later, and meanwhile the
        result is `partial_failed`.
        """

    # Inbound.

    @_channel_hook
    async def receive(self, inbox: Inbox, context: Context) -> None:
        """Feed `inbox` until cancelled. Runs only while the host serves.

        If it raises, core reports why and calls it again after a wait, so it needs no
        reconnecting loop; an `auth` failure or a `ConfigError` pauses the account.
        Returning means that the source has ended. A first start must skip old history.
        """

    @_channel_hook
    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        """Verify the request, `accept` its events, `wait` for the ack, and answer.

        It can run in a process that does not own the account, with the channel unopened
        and `context.state` out of reach. The `state` given to `accept` is stored all the
        same, and the owner has it before it answers those events. If it raises, core
        answers 503.
        """

    @_channel_hook
    async def register_commands(self, commands: Mapping[str, str], context: Context) -> object:
        """Make these the bot's whole menu: names without a slash, and their descriptions.

        Called when serving begins, if `serve` was given `commands`, and again after a failure
        that may pass. A failure is logged, and stops nothing.
        """

    @_channel_hook
    async def toast(self, event: Event, text: str, context: Context) -> object:
        """Show plain `text` to the person who clicked, and to nobody else. Raise if it cannot be.

        A click that has had no toast when its turn ends, or within 3 seconds, gets one call with
        empty text: end the button's spinner then, and show nothing.
        """

    @_channel_hook
    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        """Stream an inbound attachment, when a handler asks for it."""

    @_channel_hook
    def is_echo(self, event: Event, echoes: Echoes, context: Context) -> bool:
        """Say whether an event that is not `is_own` is one of our sends coming back."""

    @_channel_hook
    def is_addressed(self, event: Event, context: Context) -> bool:
        """Say whether a message in a group is meant for the bot. Default: yes."""


class ObserverHooks(Protocol):
    """Watches every account. Except in `message_sending`, an exception is only logged."""

    @_observer_hook
    async def message_sending(self, to: str, message: Message, is_preview: bool) -> Message | None:
        """Return a replacement, or None to leave it, or raise `Suppress` to cancel it.

        Runs once, in the process that accepts the message, before it is stored, and also
        for edits and each preview. Observers are chained in the order given. If one
        raises anything else, nothing goes out and the caller gets the exception.
        """

    @_observer_hook
    async def message_sent(self, result: Result) -> None:
        """Every part's receipt is stored. A crash can skip this."""

    @_observer_hook
    async def message_undelivered(self, result: Result, message: Message) -> None:
        """A message failed, expired or is held. At least once: if it raises, it is called again.

        `message` is what was to go out, with its text as plain words.
        """

    @_observer_hook
    async def inbound_dropped(self, account: str, event: Event, reason: DropReason) -> None:
        """An event is journalled and will not reach the handler."""

    @_observer_hook
    async def account_state_changed(self, account: str, state: AccountState, detail: str) -> None:
        """This process's view of an account has changed."""


class Suppress(Exception):
    """Raise it from `message_sending` to cancel the message. Its result is `suppressed`."""
