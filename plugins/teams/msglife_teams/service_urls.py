"""Where to call Teams about a conversation, as verified webhooks have said.

A reply has its own event's URL. For other calls, the channel's state holds a table of a fixed
size, in which a conversation replaces any other that has its slot. One that is not there gets
the organisation's latest URL, or else the configured one, which serves every region.
"""

from collections.abc import Mapping
from zlib import crc32

from msglife_core.sdk import Json

from .settings import Settings
from .verify import Origin

SLOTS = 512


def to_remember(conversation: str, origin: Origin, settings: Settings) -> dict[str, Json]:
    """The state that a webhook stores with its event."""
    state: dict[str, Json] = {_slot(conversation): [conversation, origin.service_url]}
    if origin.tenant == settings.tenant_id.lower():
        state[_latest(settings)] = origin.service_url
    return state


def find(conversation: str, state: Mapping[str, Json], settings: Settings) -> str:
    match state.get(_slot(conversation)):
        case [holder, str(url)] if holder == conversation:
            return url
    # A conversation's id does not say whose it is.
    latest = None if settings.other_tenants else state.get(_latest(settings))
    return latest or settings.service_url


def _slot(conversation: str) -> str:
    return f"service_url:{crc32(conversation.encode(errors='replace')) % SLOTS}"


def _latest(settings: Settings) -> str:
    return f"service_url:{settings.tenant_id.lower()}"
