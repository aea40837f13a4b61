"""A typed facade over one account's plugin, with the default of every optional hook."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

from .._model.event import Event, Media
from .._model.message import Message
from .._model.part import Call, File, Operation, Part, Prepared, Sent
from .._model.profile import Capability, Identity, Profile, Rate
from .._model.receipt import Receipt
from .._model.richtext import RichText
from .._model.webhook import WebhookRequest, WebhookResponse
from .context import Context, Echoes, EchoKey, Inbox
from .hookspecs import ChannelHooks
from .manager import direct, manager_for, settled

_FROM_CORE = frozenset({Capability.MESSAGE_SENDING_HOOKS, Capability.BATCH})
_FROM_HOOKS = frozenset(
    capability for capability in Capability if hasattr(ChannelHooks, capability)
)
_PREVIEW_NEEDS = frozenset({Capability.EDIT, Capability.DELETE})


class Channel:
    def __init__(self, plugin: object) -> None:
        self.plugin = plugin
        callers = vars(manager_for(ChannelHooks, [plugin]).hook)
        self._hook = SimpleNamespace(**{name: direct(hook) for name, hook in callers.items()})
        self.hooks = frozenset(name for name, hook in callers.items() if hook.get_hookimpls())
        """The names of the hooks that the plugin implements."""
        self.receives = not self.hooks.isdisjoint({"receive", "handle_webhook"})
        if "send" not in self.hooks:
            raise TypeError("it has no `send` hook; mark that method with @hookimpl")
        self.profile: Profile = self._hook.profile() or Profile()
        declared = self.profile.capabilities - _FROM_HOOKS - {Capability.PREVIEW}
        derived = {capability for capability in _FROM_HOOKS if capability in self.hooks}
        if derived >= _PREVIEW_NEEDS and self.profile.previews:
            derived.add(Capability.PREVIEW)
        self.capabilities = declared | derived | _FROM_CORE
        self.prepares_at_once = not any(
            inspect.iscoroutinefunction(impl.function)
            for impl in callers["prepare"].get_hookimpls()
        )

    def capabilities_in(self, conversation: str) -> frozenset[Capability]:
        if "lacks" not in self.hooks:
            return self.capabilities
        lacking: Collection[Capability] = self._hook.lacks(conversation=conversation) or ()
        left = self.capabilities.difference(lacking)
        return left if left >= _PREVIEW_NEEDS else left - {Capability.PREVIEW}

    def resolve_address(self, conversation: str) -> str:
        return self._hook.resolve_address(conversation=conversation) or conversation

    def decorate(self, text: RichText, message: Message, conversation: str) -> RichText:
        if "decorate" not in self.hooks:
            return text
        return self._hook.decorate(text=text, message=message, conversation=conversation) or text

    def encode(self, text: RichText, mentions: bool) -> Any:
        if "encode" not in self.hooks:
            return text.plain()
        return self._hook.encode(text=text, mentions=mentions)

    def fits(self, text: RichText, *, mentions: bool, caption: bool = False) -> bool:
        if "fits" not in self.hooks:
            return True
        return bool(self._hook.fits(body=self.encode(text, mentions), text=text, caption=caption))

    def fits_album(self, files: Sequence[File]) -> bool:
        return bool(self._hook.fits_album(files=files))

    def validate(self, part: Part, conversation: str) -> None:
        self._hook.validate(part=part, conversation=conversation)

    def open(self, context: Context) -> AbstractAsyncContextManager[object]:
        if "open" not in self.hooks:
            return nullcontext()
        opened = self._hook.open(context=context)
        return asynccontextmanager(lambda: opened)() if inspect.isasyncgen(opened) else opened

    async def identify(self, context: Context) -> Identity | None:
        identity: Identity | None = await settled(self._hook.identify(context=context))
        return identity

    async def probe(self, context: Context) -> None:
        hook = self._hook.probe if "probe" in self.hooks else self._hook.identify
        await settled(hook(context=context))

    def rates(self, operation: Operation, conversation: str) -> Sequence[Rate]:
        return self._hook.rates(operation=operation, conversation=conversation) or ()

    def prepare_at_once(self, call: Call, context: Context) -> Prepared | None:
        prepared: Prepared | None = self._hook.prepare(call=call, context=context)
        if inspect.iscoroutine(prepared):
            prepared.close()
            raise BlockingIOError("this part cannot be prepared without waiting")
        return prepared

    async def prepare(self, call: Call, context: Context) -> Prepared | None:
        prepared: Prepared | None = await settled(self._hook.prepare(call=call, context=context))
        return prepared

    async def perform(self, call: Call, context: Context) -> object:
        """Call `send`, `edit`, `delete` or `react`."""
        answer = getattr(self._hook, call.part.operation)(call=call, context=context)
        return await answer if inspect.isawaitable(answer) else answer

    async def typing(self, conversation: str, thread: str | None, context: Context) -> None:
        await settled(self._hook.typing(conversation=conversation, thread=thread, context=context))

    async def reconcile(self, call: Call, context: Context) -> object:
        return await settled(self._hook.reconcile_unknown_send(call=call, context=context))

    def echo_keys(self, call: Call, sent: Sent | None) -> Iterable[EchoKey]:
        return self._hook.echo_keys(call=call, sent=sent) or ()

    async def after_send_success(self, call: Call, sent: Sent, context: Context) -> None:
        await settled(self._hook.after_send_success(call=call, sent=sent, context=context))

    async def after_commit(
        self, conversation: str, parts: Sequence[Part], receipt: Receipt, context: Context
    ) -> None:
        hook = self._hook.after_commit
        await settled(
            hook(conversation=conversation, parts=parts, receipt=receipt, context=context)
        )

    async def receive(self, inbox: Inbox, context: Context) -> None:
        await settled(self._hook.receive(inbox=inbox, context=context))

    async def handle_webhook(
        self, request: WebhookRequest, inbox: Inbox, context: Context
    ) -> WebhookResponse:
        hook = self._hook.handle_webhook
        answer = await settled(hook(request=request, inbox=inbox, context=context))
        return answer or WebhookResponse(404)

    def fetch_media(self, media: Media, context: Context) -> AsyncIterator[bytes]:
        chunks: AsyncIterator[bytes] = self._hook.fetch_media(media=media, context=context)
        return chunks

    def is_echo(self, event: Event, echoes: Echoes, context: Context) -> bool:
        return bool(self._hook.is_echo(event=event, echoes=echoes, context=context))

    def is_addressed(self, event: Event, context: Context) -> bool:
        if "is_addressed" not in self.hooks:
            return True
        return bool(self._hook.is_addressed(event=event, context=context))
