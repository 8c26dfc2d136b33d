"""The baseline that copies the plan of the nearest training question."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from aftermap.agents.answer import Reply
from aftermap.benchmarks.suite.tasks import Task
from aftermap.core.errors import AftermapError, InputError
from aftermap.plans.executor import Executor
from aftermap.plans.plan import Plan
from aftermap.plans.scope import Scope
from aftermap.plans.tool import Mistake

_WHOLE_EVENT = "event.toml"


@dataclass(frozen=True)
class Neighbour:
    id: str
    # None for a question that was to be refused.
    plan: Plan | None
    layers: frozenset[str]


class Neighbours:
    """The training questions, as TF-IDF vectors of their words."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = [task for task in tasks if task.split == "train" and (task.plan or not task.truth)]
        if not self._tasks:
            raise InputError("--agent nearest copies from the split 'train', and the suite has no such task.")
        self._neighbours = [Neighbour(task.id, task.plan, _layers(task.plan)) for task in self._tasks]
        spread = Counter(word for task in self._tasks for word in _words(task.question))
        self._columns = {word: at for at, word in enumerate(spread)}
        self._rarity = 1 + np.log((1 + len(self._tasks)) / (1 + np.array(list(spread.values()))))
        self._vectors = np.array([self._vector(task.question) for task in self._tasks])

    def cosines(self, question: str) -> np.ndarray:
        return self._vectors @ self._vector(question)

    def of(self, task: Task) -> list[Neighbour]:
        """Nearest first, one for each set of layers. A training task is not its own neighbour."""
        best: dict[frozenset[str], Neighbour] = {}
        for at in np.argsort(-self.cosines(task.question), kind="stable"):
            other, neighbour = self._tasks[at], self._neighbours[at]
            # A refusal for want of a layer says nothing about a scene that has it.
            fair = other.plan or PurePath(other.scene).name in (_WHOLE_EVENT, PurePath(task.scene).name)
            if fair and other.id != task.id:
                best.setdefault(neighbour.layers, neighbour)
                if not neighbour.layers:
                    break
        return list(best.values())

    def _vector(self, question: str) -> np.ndarray:
        vector = np.zeros(len(self._columns), dtype=np.float32)
        for word, count in _words(question).items():
            if (at := self._columns.get(word)) is not None:
                vector[at] = count * self._rarity[at]
        return vector / (np.linalg.norm(vector) or 1)


def copy_plan(neighbours: Sequence[Neighbour], executor: Executor) -> Reply:
    scope = Scope(executor.event, {}, ())
    nearest = next((each for each in neighbours if all(_has(scope, layer) for layer in each.layers)), None)
    if nearest is None:
        return Reply(status="refused", reading="", text="No training plan fits these layers.")
    text = f"Copied from task {nearest.id}."
    if nearest.plan is None:
        return Reply(status="refused", reading="", text=text)
    try:
        run = executor.run(nearest.plan)
    except AftermapError as error:
        return Reply(status="failed", reading="", text=f"{text} {error}", failure="agent")
    return Reply(status="answered", reading="", text=text, headline=next(iter(nearest.plan.answer), None), run=run)


def _words(question: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", question.casefold()))


def _layers(plan: Plan | None) -> frozenset[str]:
    found = re.findall(r'"(@[^"]+)"', plan.model_dump_json(include={"steps"})) if plan else []
    return frozenset(layer for layer in found if "$" not in layer)


def _has(scope: Scope, layer: str) -> bool:
    try:
        scope.follow(layer)
    except (AftermapError, Mistake):
        return False
    return True
