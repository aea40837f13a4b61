"""The Tlon (Urbit) channel for msglife."""

from .channel import TlonChannel
from .settings import Settings

__all__ = ["Settings", "TlonChannel"]
