"""How far a broadcast has come."""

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
    total: int
    queued: int
    sent: int
    failed: int
    held: int
    """They may have it, and nothing can tell."""
    cancelled: int
