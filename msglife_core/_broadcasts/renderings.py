"""A broadcast's content, rendered once for each kind of chat that it goes to."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress

from attrs import Factory, define

from .._model.message import Message
from .._model.options import OnUnknown
from .._model.part import File
from .._model.profile import Capability
from .._outbound.compose import Composer
from .._outbound.content import digest_of
from .._outbound.options import SendOptions, policy_for
from .._outbound.render import NO_ENVELOPE
from .._plugins.account import Account
from .._plugins.hookspecs import Suppress
from .._store import codec


@define(eq=False)
class Rendering:
    """What an audience gets, but for those of it whose text an observer or the channel changes."""

    account: str
    variant: str
    """Tells it from the broadcast's other renderings for the account."""
    on_unknown: OnUnknown
    messages: Sequence[Message] = ()
    parts: str = ""
    """As JSON. Empty if the store has them already."""
    blobs: set[str] = Factory(set)


class Renderings:
    """Of one broadcast.

    Args:
        stored: The account and the variant of each that an earlier call with its key has stored.
    """

    def __init__(
        self, messages: Sequence[Message], options: SendOptions, stored: Collection[tuple[str, str]]
    ) -> None:
        self.digest = digest_of(messages)
        self._messages = messages
        self._options = options
        self._stored = stored
        self._made: dict[tuple[str, frozenset[Capability]], Rendering] = {}
        # The files of the caller's own attachments, which every rendering shares.
        self._kept: dict[int, File | None] = {id(a): None for m in messages for a in m.attachments}

    async def for_chat(
        self, account: Account, composer: Composer, conversation: str
    ) -> tuple[Rendering, str | None] | None:
        """The chat's rendering, and its own parts if they differ. None if it is suppressed."""
        capabilities, messages = account.channel.capabilities_in(conversation), self._messages
        is_decorated = "decorate" in account.channel.hooks
        if composer.is_observed and not (messages := await self._observed(composer, conversation)):
            return None
        shared = self._made.get((account.name, capabilities))
        if shared and not is_decorated and messages == shared.messages:
            return shared, None

        lacks = sorted(account.channel.capabilities - capabilities)
        policy = policy_for(account, self._options)
        own = Rendering(account.name, " ".join((self.digest, *lacks)), policy.on_unknown, messages)
        may_differ = composer.is_observed or is_decorated
        if may_differ or (own.account, own.variant) not in self._stored:
            rendered = await composer.compose(
                conversation, messages, policy, NO_ENVELOPE, is_observed=True, kept=self._kept
            )
            own.parts = codec.dump(rendered.parts)
            own.blobs = {file.blob for file, _ in rendered.sources if file.blob}
        if shared:
            shared.blobs |= own.blobs
            return shared, None if own.parts == shared.parts else own.parts
        if may_differ:
            own.variant += " " + hashlib.sha256(own.parts.encode()).hexdigest()[:32]
        self._made[account.name, capabilities] = own
        return own, None

    async def _observed(self, composer: Composer, conversation: str) -> list[Message]:
        observed = []
        for message in self._messages:
            with suppress(Suppress):
                observed.append(await composer.observe(conversation, message, is_preview=False))
        return observed
