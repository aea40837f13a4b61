"""A ship on loopback: Eyre, the %chat and %channels agents, and the people at the other end."""

from ._simulator import BOT, HOST, PERSON, TlonSimulator

__all__ = ["BOT", "HOST", "PERSON", "TlonSimulator"]
