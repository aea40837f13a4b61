"""What `msglife dev` runs: a chat platform on loopback, with the bot in a process of its own."""

from .app import running
from .bot_process import bot_host

__all__ = ["bot_host", "running"]
