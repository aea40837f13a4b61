"""Making intents."""

import secrets
from typing import Any

from .._model.intent import Intent, Role
from .._model.part import Operation, Part

DEFAULT_TTL = 24 * 60 * 60


def new_intent(
    account: str,
    conversation: str,
    parts: tuple[Part, ...],
    now: float,
    *,
    expires_at: float | None = None,
    **fields: Any,
) -> Intent:
    return Intent(
        token=secrets.token_hex(8),
        account=account,
        conversation=conversation,
        parts=parts,
        created_at=now,
        expires_at=now + DEFAULT_TTL if expires_at is None else expires_at,
        **fields,
    )


def preview_removal(
    account: str,
    conversation: str,
    now: float,
    *,
    key: str | None = None,
    message_id: str | None = None,
    thread: str | None = None,
) -> Intent:
    """Deletes the preview with this key, or with this id."""
    part = Part(operation=Operation.DELETE, target=message_id, thread=thread)
    return new_intent(account, conversation, (part,), now, role=Role.CLEANUP, preview=key)
