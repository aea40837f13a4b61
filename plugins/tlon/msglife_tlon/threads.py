"""The group threads that the bot has spoken in, where it needs no mention."""

from collections.abc import MutableMapping

from msglife_core.sdk import Json

from .ids import is_dm

MOST_THREADS = 2000
_PREFIX = "thread:"


def record(state: MutableMapping[str, Json], conversation: str, thread: str, at: float) -> None:
    """Remember a thread, and beyond `MOST_THREADS` forget the one that the bot left first."""
    if is_dm(conversation):
        return
    is_new = not has_joined(state, conversation, thread)
    state[_key(conversation, thread)] = at
    if is_new and len(state) > MOST_THREADS:
        keys = [key for key in state if key.startswith(_PREFIX)]
        if len(keys) > MOST_THREADS:
            del state[min(keys, key=state.__getitem__)]


def has_joined(state: MutableMapping[str, Json], conversation: str, thread: str) -> bool:
    return _key(conversation, thread) in state


def _key(conversation: str, thread: str) -> str:
    return f"{_PREFIX}{conversation}:{thread}"
