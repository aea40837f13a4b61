"""A stateful stand-in for LINE's Messaging API, on loopback."""

from ._people import BOT_ID, PERSON
from ._server import LineSimulator, Request

__all__ = ["BOT_ID", "PERSON", "LineSimulator", "Request"]
