"""A real Synapse on loopback, behind a proxy that injects faults. It needs `matrix-synapse`."""

from ._simulator import MatrixSimulator
from ._synapse import Synapse
from ._user import User

__all__ = ["MatrixSimulator", "Synapse", "User"]
