"""The model-driven agents by name. Each module has `solve(episode)`, which ends by raising Stop."""

import importlib
from collections.abc import Callable

from aftermap.agents.episode import Episode

MODEL_AGENTS = ("plan", "react", "team")


def agent_named(name: str) -> Callable[[Episode], None]:
    return importlib.import_module(f"aftermap.agents.{name}").solve
