"""A Mac with Messages and imsg, for tests. It is written from imsg's source and documentation."""

from ._messages import Quirks
from ._simulator import IMessageSimulator

__all__ = ["IMessageSimulator", "Quirks"]
