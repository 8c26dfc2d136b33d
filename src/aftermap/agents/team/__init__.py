"""An orchestrator and its specialists, under contracts."""

from aftermap.agents.episode import Episode
from aftermap.agents.team import orchestrator
from aftermap.agents.team.terse import team
from aftermap.llm.model import is_terse

__all__ = ["solve"]


def solve(episode: Episode) -> None:
    board = orchestrator.open_board(episode)
    (team.solve if is_terse(episode.model) else orchestrator.solve)(board)
