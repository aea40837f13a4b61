"""Nostr direct messages for msglife."""

from .channel import NostrChannel
from .settings import Settings

__all__ = ["NostrChannel", "Settings"]
