"""The intent that takes an undelivered message to its next address."""

from collections.abc import Sequence

from attrs import evolve

from .._model.intent import Fallback, Intent, Progress, State
from .._model.part import Part


def successor_of(
    undelivered: Intent, progress: Progress, fallbacks: Sequence[Fallback], now: float
) -> Intent:
    # A marked copy that has failed late says nothing of its original.
    if progress.state is State.HELD or any(part.is_copy for part in undelivered.parts):
        fallbacks = [evolve(fallback, is_copy=True) for fallback in fallbacks]
    first, *rest = fallbacks
    return Intent(
        token=first.token,
        account=first.account,
        conversation=first.conversation,
        parts=as_copy(first.parts, first.markable) if first.is_copy else first.parts,
        created_at=now,
        expires_at=now + first.ttl,
        on_unknown=first.on_unknown,
        priority=undelivered.priority,
        fallbacks=tuple(rest),
    )


def as_copy(parts: Sequence[Part], markable: Sequence[int]) -> tuple[Part, ...]:
    """If no part can carry the mark, it goes first, alone."""
    if not markable:
        return Part(serial=len(parts), thread=parts[0].thread, is_copy=True), *parts
    return tuple(evolve(part, is_copy=part.serial in markable) for part in parts)
