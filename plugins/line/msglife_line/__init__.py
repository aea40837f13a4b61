"""The LINE channel for msglife."""

from .channel import LineChannel
from .settings import Settings

__all__ = ["LineChannel", "Settings"]
