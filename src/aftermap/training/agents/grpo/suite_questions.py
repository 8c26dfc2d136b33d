"""A suite's training tasks, played by our own team."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

from aftermap.agents.episode import Episode, Limits
from aftermap.agents.gateway import Gateway
from aftermap.agents.team import solve
from aftermap.agents.team.turns import turns_of
from aftermap.benchmarks.suite.playing import executor_of
from aftermap.benchmarks.suite.tasks import Task, read_tasks
from aftermap.core.errors import InputError
from aftermap.plans.cache import Cache
from aftermap.training.agents.grpo.rollouts import Rollout, Voice
from aftermap.training.agents.grpo.team_moves import rollout_of

# The voice limits the turns.
_LIMITS = Limits(max_steps=sys.maxsize, max_seconds=math.inf)


@dataclass(frozen=True)
class SuiteQuestion:
    task: Task
    folder: Path

    @property
    def id(self) -> str:
        return self.task.id

    @property
    def text(self) -> str:
        return self.task.question

    def check(self) -> None:
        if not (scene := self.folder / self.task.scene).exists():
            raise InputError(f"{scene}: is missing, and the task '{self.id}' needs it.")

    def play(self, voice: Voice, scratch: Path) -> Rollout:
        executor = executor_of(self.task, self.folder, cache=Cache(scratch))
        episode = Episode(self.text, Gateway(executor), voice, _LIMITS)
        reply = episode.play("team", solve)
        return rollout_of(self.task, reply, turns_of(episode), voice.said)


def suite_questions(folder: Path) -> list[SuiteQuestion]:
    return [SuiteQuestion(task, folder) for task in read_tasks(folder) if task.split == "train"]
