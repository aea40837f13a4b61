"""The delivery layer under chat bots and AI agents."""
