"""A stateful stand-in for the WhatsApp Business Cloud API, on loopback."""

from ._people import PHONE_NUMBER_ID, Person
from ._server import WhatsAppSimulator

__all__ = ["PHONE_NUMBER_ID", "Person", "WhatsAppSimulator"]
