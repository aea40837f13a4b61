"""A Slack workspace on loopback: the Web API, Socket Mode and signed HTTP events."""

from ._simulator import SlackSimulator
from ._workspace import BOT, OTHER_BOT, PERSON

__all__ = ["BOT", "OTHER_BOT", "PERSON", "SlackSimulator"]
