"""One task, played by one agent."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from aftermap.agents.answer import Reply
from aftermap.agents.catalogue import agent_named
from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.api.loading import load
from aftermap.benchmarks.suite.faults import with_fault
from aftermap.benchmarks.suite.tasks import Fault, Task
from aftermap.layers.event import Event
from aftermap.llm.model import Model
from aftermap.plans.cache import Cache
from aftermap.plans.evidence import StepRecord
from aftermap.plans.executor import Executor
from aftermap.plans.plan import Step
from aftermap.plans.scope import Scope
from aftermap.tools.native import native_toolset

# Episodes in threads share their events, and GDAL and GEOS objects are not safe to share. Only the models overlap.
_COMPUTING = threading.RLock()
_SCENES_KEPT = 256


@dataclass(frozen=True)
class Asked:
    """All that a player may know of a task."""

    id: str
    scene: str
    question: str
    fault: Fault | None = None

    @classmethod
    def of(cls, task: Task) -> "Asked":
        return cls(task.id, task.scene, task.question, task.fault)


def play(
    task: Task | Asked,
    folder: Path,
    agent: str,
    model: Model | None = None,
    *,
    limits: Limits | None = None,
    settings: Mapping[str, Any] | None = None,
    cache: Cache | None = None,
) -> Reply:
    """Safe to call from several threads. `folder` is the suite's. Without a model, the built-in planner answers."""
    executor = executor_of(task, folder, settings=settings, cache=cache)
    if model is None:
        from aftermap.agents.builtin.agent import answer

        with _COMPUTING:
            return answer(task.question, executor)
    return Episode(task.question, Gateway(executor), model, limits or Limits()).play(agent, agent_named(agent))


def executor_of(
    task: Task | Asked, folder: Path, *, settings: Mapping[str, Any] | None = None, cache: Cache | None = None
) -> Executor:
    """For one episode, with the task's fault."""
    with _COMPUTING:
        event, toolset = _event((folder / task.scene).absolute()), native_toolset()
    return _InTurn(event, with_fault(toolset, task.fault), cache or Cache.default(), settings or {})


@lru_cache(maxsize=_SCENES_KEPT)
def _event(path: Path) -> Event:
    return load(path)


class _InTurn(Executor):
    def run_step(self, step: Step, scope: Scope, settings: Mapping[str, Any]) -> StepRecord:
        with _COMPUTING:
            return super().run_step(step, scope, settings)
