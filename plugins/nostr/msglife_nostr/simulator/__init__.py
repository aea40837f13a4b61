"""Real relays on loopback, behind a proxy that misbehaves, and people who use them."""

from ._network import NostrSimulator
from ._person import Person
from ._relay import ProxiedRelay

__all__ = ["NostrSimulator", "Person", "ProxiedRelay"]
