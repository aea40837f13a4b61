"""Matrix for msglife."""

from .channel import MatrixChannel
from .settings import Settings

__all__ = ["MatrixChannel", "Settings"]
