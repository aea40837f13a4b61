"""A stateful stand-in for the Bot API, on loopback.

It shares no code or constants with the channel, so that it can catch the channel's mistakes.
"""

from ._simulator import TelegramSimulator

__all__ = ["TelegramSimulator"]
