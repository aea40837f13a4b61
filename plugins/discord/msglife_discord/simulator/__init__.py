"""A stateful Discord on loopback: one server, one bot, REST and the Gateway."""

from ._markup import visible_text
from ._simulator import DiscordSimulator

__all__ = ["DiscordSimulator", "visible_text"]
