"""iMessage for msglife, through `imsg rpc` on a Mac."""

from .channel import IMessageChannel
from .settings import Settings

__all__ = ["IMessageChannel", "Settings"]
