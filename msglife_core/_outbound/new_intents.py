"""Making intents."""

import os
import random
from typing import Any

from .._model.intent import Intent, Role
from .._model.jsontype import Json
from .._model.options import Priority
from .._model.part import Operation, Part

DEFAULT_TTL = 24 * 60 * 60

# A token need only be unique, and asking the system for one costs a hand-over of the GIL.
_tokens = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tokens.seed)


def new_token() -> str:
    return f"{_tokens.getrandbits(64):016x}"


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
        token=new_token(),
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
    route: Json = None,
    priority: Priority = Priority.NORMAL,
) -> Intent:
    """Deletes the preview with this key, or with this id."""
    part = Part(operation=Operation.DELETE, target=message_id, thread=thread, route=route)
    removal = new_intent(
        account, conversation, (part,), now, role=Role.CLEANUP, preview=key, priority=priority
    )
    # The write that stores it may be repeated.
    removal.key = removal_key(conversation, message_id or removal.token)
    return removal


def removal_key(conversation: str, message_id: str) -> str:
    """The key of the intent that is to delete this message, for as long as it has not."""
    return f"msglife-removal:{conversation}:{message_id}"
