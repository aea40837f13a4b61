"""A typed facade over one account's plugin, with the default of every optional hook."""

from __future__ import annotations

import inspect
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from types import SimpleNamespace
from typing import Any, TypeVar

from .._model.errors import MsglifeError
from .._model.event import Event, Media, Sender
from .._model.failure import FailureKind, PlatformError
from .._model.log import log
from .._model.message import Message
from .._model.options import AckPolicy
from .._model.part import Call, Draft, File, Operation, Part, Prepared, Sent
from .._model.profile import Capability, Identity, Profile, Rate
from .._model.receipt import Receipt
from .._model.richtext import RichText
from .._model.webhook import WebhookRequest, WebhookResponse
from .context import Context, Echoes, EchoKey, Inbox, is_ack_unclaimed
from .guard import Guard
from .hookspecs import ChannelHooks
from .manager import Hook, hooks_of, names_of

T = TypeVar("T")

_FROM_CORE = frozenset({Capability.MESSAGE_SENDING_HOOKS, Capability.BATCH})
_FROM_HOOKS = frozenset(
    capability for capability in Capability if hasattr(ChannelHooks, capability)
)
_PREVIEW_NEEDS = frozenset({Capability.EDIT, Capability.DELETE})
# No platform waits this long, and a late ack policy might wait for ever.
_LONGEST_WEBHOOK = 120


def channel_hooks(plugin: object) -> dict[str, Hook]:
    found = hooks_of(ChannelHooks, [plugin])
    if not found["send"]:
        raise TypeError("it has no `send` hook; write `async def send(self, call)` under @hookimpl")
    return {name: impls[0][1] for name, impls in found.items() if impls}


def receives(hooks: Collection[str]) -> bool:
    return "receive" in hooks or "handle_webhook" in hooks


class Channel:
    """Every hook runs inside the guard, so one that fails raises `HookFailed`."""

    def __init__(self, plugin: object, guard: Guard, *, ack: AckPolicy | None = None) -> None:
        self.plugin = plugin
        self.guard = guard
        self.hooks = channel_hooks(plugin)
        """Those that the plugin implements."""
        self.receives = receives(self.hooks)
        profile = self.hooks.get("profile", Profile)()
        self.profile: Profile = Profile() if profile is None else profile
        if not isinstance(self.profile, Profile):
            raise TypeError("`profile` gave something else; write `return Profile(...)`")
        self._is_ack_unclaimed = not (ack or self.profile.declares_ack_policies)
        declared = self.profile.capabilities - _FROM_HOOKS - {Capability.PREVIEW}
        derived = {capability for capability in _FROM_HOOKS if capability in self.hooks}
        if derived >= _PREVIEW_NEEDS and self.profile.previews:
            derived.add(Capability.PREVIEW)
        self.capabilities = declared | derived | _FROM_CORE
        self._reported: set[str] = set()
        self._plain = SimpleNamespace(**dict.fromkeys(names_of(ChannelHooks), _nothing))
        vars(self._plain).update({name: guard.around(hook) for name, hook in self.hooks.items()})

    # Before storing.

    def capabilities_in(self, conversation: str) -> frozenset[Capability]:
        if "lacks" not in self.hooks:
            return self.capabilities
        left = self.capabilities.difference(self._advice("lacks", conversation=conversation))
        return left if left >= _PREVIEW_NEEDS else left - {Capability.PREVIEW}

    def resolve_address(self, conversation: str) -> str:
        return self._plain.resolve_address(conversation=conversation) or conversation

    def resolve_sender(self, sender: str, *, is_verified: bool = True) -> str:
        return self._plain.resolve_sender(sender=sender, is_verified=is_verified) or sender

    def mention(self, person: Sender) -> str:
        return self._plain.mention(person=person) or f"@{(person.name or person.id).lstrip('@')}"

    def decorate(self, text: RichText, message: Message, conversation: str) -> RichText:
        return self._plain.decorate(text=text, message=message, conversation=conversation) or text

    def encode(self, text: RichText, mentions: bool) -> Any:
        if "encode" not in self.hooks:
            return text.plain()
        return self._plain.encode(text=text, mentions=mentions)

    def fits(
        self, text: RichText, *, mentions: bool, caption: bool = False, has_buttons: bool = False
    ) -> bool:
        if "fits" not in self.hooks:
            return True
        body = self.encode(text, mentions)
        return bool(
            self._plain.fits(body=body, text=text, caption=caption, has_buttons=has_buttons)
        )

    def fits_album(self, files: Sequence[File]) -> bool:
        return bool(self._plain.fits_album(files=files))

    def validate(self, part: Part, conversation: str) -> None:
        self._plain.validate(part=part, conversation=conversation)

    # Lifecycle.

    @asynccontextmanager
    async def open(self, context: Context) -> AsyncIterator[None]:
        if (opened := self._plain.open(context=context)) is None:
            yield
            return
        manager = asynccontextmanager(lambda: opened)() if inspect.isasyncgen(opened) else opened
        await self._wait(context, manager.__aenter__)
        try:
            yield
        except BaseException as error:
            ending = type(error), error, error.__traceback__
            if not await self._wait(context, lambda: manager.__aexit__(*ending)):
                raise
        else:
            await self._wait(context, lambda: manager.__aexit__(None, None, None))

    async def identify(self, context: Context) -> Identity | None:
        identity = await self._run("identify", context)
        return identity if isinstance(identity, Identity) else None

    async def probe(self, context: Context) -> None:
        await self._run("probe" if "probe" in self.hooks else "identify", context)

    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        return self._advice("rates", operation=operation, conversation=conversation)

    # Outbound.

    def prepare_now(self, call: Call, context: Context) -> Prepared | Awaitable[Any] | None:
        """Begin `prepare`. If the answer has to be awaited, it is closed unused."""
        answer = self._plain.prepare(call=call, context=context)
        if inspect.iscoroutine(answer):
            answer.close()
        return answer  # type: ignore[no-any-return]

    async def prepare(self, call: Call, context: Context) -> Prepared | None:
        prepared = await self._run("prepare", context, call=call)
        if not isinstance(prepared, Prepared | None):
            why = f"`prepare` must answer with a Prepared, not a {type(prepared).__name__}"
            raise PlatformError(FailureKind.UNKNOWN, why)
        return prepared

    def perform(self, call: Call, context: Context) -> Awaitable[object]:
        """Call `send`, `edit`, `delete` or `react`."""
        hook, timeout = self.hooks.get(call.part.operation, _nothing), self.profile.call_timeout
        return self.guard.run(context.clock, timeout, hook, context=context, call=call)

    async def typing(self, conversation: str, thread: str | None, context: Context) -> None:
        await self._run("typing", context, conversation=conversation, thread=thread)

    async def draft(self, draft: Draft, context: Context) -> bool:
        return bool(await self._run("draft", context, draft=draft))

    async def agent_status(self, event: Event, is_working: bool, context: Context) -> None:
        await self._run("agent_status", context, event=event, is_working=is_working)

    async def reconcile(self, call: Call, context: Context) -> object:
        return await self._run("reconcile_unknown_send", context, call=call)

    def echo_keys(self, call: Call, sent: Sent | None) -> Sequence[EchoKey]:
        return self._advice("echo_keys", call=call, sent=sent)

    async def after_send_success(self, call: Call, sent: Sent, context: Context) -> None:
        await self._run("after_send_success", context, call=call, sent=sent)

    async def after_commit(
        self, conversation: str, parts: Sequence[Part], receipt: Receipt, context: Context
    ) -> None:
        await self._run(
            "after_commit", context, conversation=conversation, parts=parts, receipt=receipt
        )

    # Inbound.

    async def receive(self, inbox: Inbox, context: Context) -> None:
        await self._listen("receive", math.inf, context, inbox=inbox)

    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        before = is_ack_unclaimed.get()
        is_ack_unclaimed.set(self._is_ack_unclaimed)
        try:
            answer = await self._listen(
                "handle_webhook", _LONGEST_WEBHOOK, context, request=request, inbox=inbox
            )
        finally:
            is_ack_unclaimed.set(before)
        return answer if isinstance(answer, WebhookResponse) else WebhookResponse(404)

    async def register_commands(self, commands: Mapping[str, str], context: Context) -> None:
        await self._run("register_commands", context, commands=commands)

    async def toast(self, event: Event, text: str, context: Context) -> None:
        await self._run("toast", context, event=event, text=text)

    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        """It is read inside a handler, whose guard covers it."""
        chunks: AsyncIterator[bytes] = self._plain.fetch_media(media=media, context=context)
        return chunks

    def is_echo(self, event: Event, echoes: Echoes, context: Context) -> bool:
        return bool(self._plain.is_echo(event=event, echoes=echoes, context=context))

    def is_addressed(self, event: Event, context: Context) -> bool:
        if "is_addressed" not in self.hooks:
            return True
        return bool(self._plain.is_addressed(event=event, context=context))

    def _advice(self, name: str, /, **arguments: object) -> Sequence[Any]:
        """For a hook that gives a list, and without which a message can still go."""
        hook = self.hooks.get(name)
        try:
            return self.guard.around(lambda: tuple(hook(**arguments) or ()))() if hook else ()
        except MsglifeError as error:
            if name not in self._reported:
                self._reported.add(name)
                plugin = type(self.plugin).__name__
                log.error("%s.%s failed, so it is passed over: %s", plugin, name, error)
            return ()

    def _run(self, name: str, context: Context, /, **arguments: object) -> Awaitable[Any]:
        hook, timeout = self.hooks.get(name, _nothing), self.profile.call_timeout
        return self.guard.run(context.clock, timeout, hook, context=context, **arguments)

    def _wait(self, context: Context, step: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        return self.guard.run(context.clock, self.profile.call_timeout, step)

    async def _listen(self, name: str, timeout: float, context: Context, **more: object) -> object:
        """For a hook that lasts as long as there is nothing to hear, and so is not work."""

        async def listen() -> object:
            with context.clock.activity.waiting():
                answer = self.hooks.get(name, _nothing)(context=context, **more)
                return await answer if inspect.isawaitable(answer) else answer

        return await self.guard.run(context.clock, timeout, listen)


def _nothing(**_: object) -> None:
    """Stands for a hook that the plugin does not have."""
