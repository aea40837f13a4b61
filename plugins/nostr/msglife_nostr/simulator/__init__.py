"""Real relays on loopback, behind a proxy that misbehaves, and people who use them."""

from ._blossom import BlossomServer
from ._network import NostrSimulator
from ._person import Person
from ._relay import ProxiedRelay

__all__ = ["BlossomServer", "NostrSimulator", "Person", "ProxiedRelay"]
