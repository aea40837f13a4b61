"""The Zalo channel for msglife."""

from .channel import ZaloChannel
from .settings import Settings

__all__ = ["Settings", "ZaloChannel"]
