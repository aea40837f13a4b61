"""Kill campaigns: a real bot process under SIGKILL, judged by what its chats show."""

from ._report import Report
from ._run import run_campaign

__all__ = ["Report", "run_campaign"]
