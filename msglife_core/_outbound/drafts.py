"""Making the call that shows one of a platform's own drafts."""

from attrs import evolve

from .._model.part import Draft, Operation
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._previews.native import Showing
from .._rules.outcomes import PERMANENT
from .limits import CallLimiter, Permit


async def show_draft(
    draft: Draft, channel: Channel, context: Context, limits: CallLimiter
) -> Showing:
    """It is paced like any call, but never waits, and nothing of it is stored."""
    permit = limits.ask(Operation.DRAFT, draft.conversation, spare=True)
    if not isinstance(permit, Permit):
        return Showing.FAILED
    try:
        body = channel.encode(draft.part.text, False)
        if not await channel.draft(evolve(draft, body=body), context):
            return Showing.REFUSED
        limits.use(permit)
        return Showing.SHOWN
    except HookFailed as failed:
        limits.use(permit)
        limits.apply_failure(failed.failure, draft.conversation)
        return Showing.REFUSED if failed.failure.kind in PERMANENT else Showing.FAILED
    finally:
        limits.release(permit)
