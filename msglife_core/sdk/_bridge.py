"""A channel made of plain send functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from attrs import define

from .._model.errors import ConfigError, InvalidMessage
from .._model.failure import FailureKind, PlatformError
from .._model.message import Attachment
from .._model.options import Durability
from .._model.part import Call, Part, Sent
from .._model.profile import Capability, Profile
from .._plugins.context import Context
from .._plugins.hookspecs import hookimpl
from .._runtime.calling import call_without_blocking
from ._refusals import before_posting

_Function: TypeAlias = Callable[..., object]
# Each is named as the field of `Part` that holds it.
_OPTIONS = (Capability.REPLY_TO, Capability.THREAD, Capability.SILENT)


def bridge(
    *,
    durability: Durability | str,
    send_text: _Function | None = None,
    send_media: _Function | None = None,
    send_payload: _Function | None = None,
    send_poll: _Function | None = None,
    text_limit: int | None = None,
) -> object:
    """Wrap send functions as a channel, to give as an account's `plugin`.

    Each function may be async, or plain and then runs in a thread. It makes one platform
    call and returns the message's id. It may raise `PlatformError`; any other exception
    means that the message may have posted. If all of them name a parameter `reply_to`,
    `thread` or `silent`, the channel has that capability.

    Args:
        durability: The account's default. Choose `required` only if the functions never
            retry and can deliver a stored message after a restart, which no bridge can tell.
        send_text: Takes the conversation and the text.
        send_media: Takes the conversation and an `Attachment` whose `source` is bytes.
        send_payload: Takes the conversation, the text and `Message.native`.
        send_poll: Takes the conversation and a `Poll`.
        text_limit: Longer text is split into messages of at most this many characters.
    """
    given = {
        Capability.TEXT: send_text,
        Capability.MEDIA: send_media,
        Capability.PAYLOAD: send_payload,
        Capability.POLL: send_poll,
    }
    functions = {flag: function for flag, function in given.items() if function is not None}
    if not functions:
        raise ConfigError("A bridge needs send_text, send_media, send_payload or send_poll.")
    for flag, function in functions.items():
        if not callable(function):
            raise ConfigError(f"send_{flag} must be a function, not {type(function).__name__}.")
    if durability not in tuple(Durability):
        raise ConfigError(f"durability is one of {', '.join(Durability)}, not {durability!r}.")
    if text_limit is not None and text_limit < 1:
        raise ConfigError(f"text_limit must be positive, not {text_limit}.")
    options = [name for name in _OPTIONS if all(_takes(f, name) for f in functions.values())]
    return _Bridge(functions, options, Durability(durability), text_limit)


@define(eq=False)
class _Bridge:
    """The channel that `bridge` makes of plain functions."""

    functions: Mapping[Capability, _Function]
    options: list[Capability]
    durability: Durability
    text_limit: int | None

    @hookimpl
    def profile(self) -> Profile:
        flags = {*self.functions, *self.options}
        if Capability.PAYLOAD in flags:
            flags.add(Capability.TEXT)
        return Profile(capabilities=flags, durability=self.durability)

    @hookimpl
    def fits(self, body: Any) -> bool:
        return self.text_limit is None or len(body) <= self.text_limit

    @hookimpl
    def validate(self, part: Part) -> None:
        if part.native and (part.files or part.poll):
            raise InvalidMessage("A bridge can send native options with text only.")

    @hookimpl
    async def send(self, call: Call, context: Context) -> Sent:
        flag, arguments = await self._arguments(call, context)
        options = {str(name): getattr(call.part, name) for name in self.options}
        send = partial(self.functions[flag], call.conversation, *arguments, **options)
        answer = await call_without_blocking(send)
        if isinstance(answer, Sent):
            return answer
        if isinstance(answer, bool) or not isinstance(answer, str | int):
            detail = f"send_{flag} returned {type(answer).__name__}, not the message's id"
            raise PlatformError(FailureKind.UNKNOWN, detail, may_resend=False)
        return Sent(answer)

    async def _arguments(self, call: Call, context: Context) -> tuple[Capability, list[object]]:
        part = call.part
        if part.files:
            (file,) = part.files
            with before_posting():
                content = b"".join([chunk async for chunk in context.read(file)])
            media = Attachment(content, name=file.name, kind=file.kind, media_type=file.media_type)
            return Capability.MEDIA, [media]
        if part.poll:
            return Capability.POLL, [part.poll]
        if part.native or Capability.TEXT not in self.functions:
            return Capability.PAYLOAD, [call.body, dict(part.native)]
        return Capability.TEXT, [call.body]


def _takes(function: _Function, name: str) -> bool:
    try:
        return name in inspect.signature(function).parameters
    except ValueError:
        return False
