"""How far a broadcast has come, or would have to go."""

from enum import StrEnum

from attrs import frozen


class BroadcastState(StrEnum):
    """What its sender has decided. One that has reached everybody is still `running`."""

    RUNNING = "running"
    PAUSED = "paused"
    CANCELLED = "cancelled"


@frozen(kw_only=True)
class BroadcastProgress:
    """A broadcast's recipients, counted at one moment. The other five counts add up to `total`."""

    key: str
    state: BroadcastState
    created_at: float
    accounts: tuple[str, ...]
    total: int
    queued: int
    sent: int
    failed: int
    held: int
    """They may have it, and nothing can tell."""
    cancelled: int


@frozen(kw_only=True)
class BroadcastEstimate:
    """What a broadcast would take, if its accounts had nothing else to send."""

    total: int
    """Its recipients. One who is listed twice counts once."""
    seconds: float
    is_paced: bool
    """A published limit decides `seconds`. If not, it assumes a quarter of a second for a call."""
