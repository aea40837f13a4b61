"""A stateful stand-in for Teams' Bot Connector and Microsoft's sign-in, on loopback."""

from ._identity import APP_ID, BOT_ID, TENANT
from ._people import PERSON
from ._server import Request, TeamsSimulator

__all__ = ["APP_ID", "BOT_ID", "PERSON", "TENANT", "Request", "TeamsSimulator"]
