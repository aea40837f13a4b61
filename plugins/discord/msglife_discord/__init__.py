"""Discord for msglife."""

from .channel import DiscordChannel
from .settings import Settings

__all__ = ["DiscordChannel", "Settings"]
