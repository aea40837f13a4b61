"""The Google Chat channel for msglife."""

from .channel import GoogleChatChannel
from .settings import Settings

__all__ = ["GoogleChatChannel", "Settings"]
