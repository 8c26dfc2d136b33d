"""An orchestrator and its specialists, under contracts."""

from aftermap.agents.team.orchestrator import solve

__all__ = ["solve"]
