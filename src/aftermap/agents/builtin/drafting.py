"""A plan under construction, on top of the flood workflow's own steps."""

import re
from collections.abc import Iterator
from typing import Any

from aftermap.plans.executor import Executor
from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import NAME, is_reference
from aftermap.plans.settings import parse_settings
from aftermap.workflows.loader import load_plan


class Draft:
    def __init__(self, executor: Executor) -> None:
        self.event = executor.event
        self.answer: dict[str, str] = {}
        self._defaults = executor.toolset.settings
        self._settings = parse_settings(executor.settings, executor.toolset, {})
        self._steps = {step.id: step for step in load_plan("flood").steps}

    def setting(self, name: str) -> Any:
        return self._settings.get(name, self._defaults[name].default)

    def amend(self, step_id: str, /, **args: Any) -> None:
        step = self._steps[step_id]
        self._steps[step_id] = step.model_copy(update={"args": step.args | args})

    def add(self, step_id: str, tool: str, /, **args: Any) -> str:
        """The reference to a new step. It is optional, so that what it lacks becomes the reason for a refusal."""
        given = {name: value for name, value in args.items() if value is not None and value != []}
        self._steps[step_id] = Step(id=step_id, tool=tool, args=given, optional=True)
        return f"${step_id}"

    def plan(self) -> Plan:
        """Only the steps that the answer needs, each after those it refers to."""
        needed: dict[str, Step] = {}

        def require(value: Any) -> None:
            for name in _step_names(value):
                if name not in needed:
                    require(self._steps[name].args)
                    needed[name] = self._steps[name]

        require(self.answer)
        return Plan(name="ask", steps=list(needed.values()), answer=self.answer)


def _step_names(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _step_names(item)
    elif is_reference(value):
        yield from re.findall(rf"(?:^|\|)\$({NAME})", value)
