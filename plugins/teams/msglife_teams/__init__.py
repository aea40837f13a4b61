"""The Microsoft Teams channel for msglife."""

from .channel import TeamsChannel
from .settings import Settings

__all__ = ["Settings", "TeamsChannel"]
