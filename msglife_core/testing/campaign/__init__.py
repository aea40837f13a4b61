"""Kill campaigns: a real bot process under SIGKILL, judged by what its chats show."""

from ._agent import run_agent_campaign
from ._agent_report import AgentReport
from ._broadcast import run_broadcast_campaign
from ._broadcast_report import BroadcastReport
from ._report import Report
from ._run import run_campaign

__all__ = [
    "AgentReport",
    "BroadcastReport",
    "Report",
    "run_agent_campaign",
    "run_broadcast_campaign",
    "run_campaign",
]
