"""A stateful stand-in for Google Chat, Pub/Sub and Google's sign-in, on loopback."""

from ._markdown import read_markdown
from ._people import GoogleChatSimulator
from ._spaces import APP, PERSON

__all__ = ["APP", "PERSON", "GoogleChatSimulator", "read_markdown"]
