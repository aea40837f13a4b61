"""Slack for msglife."""

from .channel import SlackChannel
from .settings import Settings

__all__ = ["Settings", "SlackChannel"]
