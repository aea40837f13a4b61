"""Rendering a message for the addresses that it falls back to, and following it there."""

from collections.abc import Sequence

from attrs import evolve

from .._model.intent import Fallback
from .._model.message import Message
from .._model.receipt import Result, Status
from .destination import Destination
from .layout import markable
from .new_intents import new_token
from .options import Policy
from .render import NO_ENVELOPE
from .submit import Submitter


async def render_fallbacks(
    account: str, messages: Sequence[Message], policy: Policy, destinations: Sequence[Destination]
) -> tuple[Fallback, ...]:
    """An address for which an observer suppresses the message is left out."""
    fallbacks = []
    for submitter, composer, conversation in destinations:
        other = submitter.account
        moved = [_for_another_chat(message, other.name == account) for message in messages]
        theirs = evolve(policy, on_unknown=other.on_unknown, may_be_marked=True)
        if parts := (await composer.compose(conversation, moved, theirs, NO_ENVELOPE)).parts:
            serials = markable(parts, other.channel, conversation)
            fallbacks.append(
                Fallback(
                    new_token(),
                    other.name,
                    conversation,
                    parts,
                    serials,
                    other.on_unknown,
                    policy.ttl,
                )
            )
    return tuple(fallbacks)


async def with_fallback(
    result: Result, submitter: Submitter, awaited: Sequence[Destination] = (), until: float = 0
) -> Result:
    """The same, with what has come of its next addresses. `until` is on the monotonic clock."""
    if result.status in (Status.SENT, Status.QUEUED) or not (
        successor := await submitter.successor_of(result)
    ):
        return result
    outcome = successor.result()
    for theirs, *_ in awaited:
        if theirs.account.name == successor.account:
            outcome = await theirs.result_of(successor, max(until - theirs.clock.monotonic(), 0))
            break
    return evolve(result, fallback=await with_fallback(outcome, submitter, awaited, until))


def _for_another_chat(message: Message, is_same_account: bool) -> Message:
    """Without the ids and the options that mean nothing there."""
    message = evolve(message, reply_to=None, quote=None, thread=None)
    return (
        message
        if is_same_account
        else evolve(message, native={}, mentions=message.mentions is True)
    )
