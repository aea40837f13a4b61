"""The Telegram channel for msglife."""

from .channel import TelegramChannel
from .settings import Settings

__all__ = ["Settings", "TelegramChannel"]
