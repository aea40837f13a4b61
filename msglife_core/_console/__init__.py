"""The built-in channel: a chat on standard input and output, with no token."""

from .channel import ConsoleChannel

__all__ = ["ConsoleChannel"]
