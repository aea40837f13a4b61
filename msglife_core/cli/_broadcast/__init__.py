"""`msglife broadcast`."""

from .command import broadcast

__all__ = ["broadcast"]
