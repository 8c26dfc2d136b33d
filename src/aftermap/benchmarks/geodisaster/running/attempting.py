"""One task in one worker. An `Assignment` is all that the worker knows, and it holds no gold."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aftermap.agents.episode import Limits
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.running.baseline import play_template
from aftermap.benchmarks.geodisaster.running.cast import SINGLE
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.outcome import Played
from aftermap.benchmarks.geodisaster.running.single import play_single
from aftermap.benchmarks.speakers import AgentSettings, ModelConfig, open_speaker

TEMPLATE = "template"
PUBLISHED = {"single": play_single, "multi": play_multi}
# Of the task's time: our agents stop by themselves a little sooner than they would be stopped.
_OWN_SHARE = 0.95


@dataclass(frozen=True)
class Assignment:
    task: Task
    root: Path
    # For the files that the tools generate.
    folder: Path
    agent: str
    # By role.
    configs: Mapping[str, ModelConfig]

    @property
    def time_limit_s(self) -> float:
        settings = [config.agent for config in self.configs.values()] or [AgentSettings()]
        return max(each.question_timeout_s for each in settings)

    def __call__(self, worker: int) -> Played:
        models = {role: open_speaker(config) for role, config in self.configs.items()}
        # An earlier attempt's files must not be found by this one.
        shutil.rmtree(self.folder, ignore_errors=True)
        desk = Desk(self.task, self.root, self.folder)
        if self.agent == TEMPLATE:
            return play_template(desk)
        if self.agent in PUBLISHED:
            return PUBLISHED[self.agent](desk, models)
        from aftermap.benchmarks.geodisaster.running.ours import play_ours

        steps = self.configs[SINGLE].agent.recursion_limit
        limits = Limits(max_steps=steps, max_seconds=_OWN_SHARE * self.time_limit_s)
        return play_ours(desk, self.agent, models[SINGLE], limits)
