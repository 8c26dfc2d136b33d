"""Several plans as one."""

import re
from collections.abc import Sequence
from typing import Any

from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import NAME, is_reference


def combine(plans: Sequence[Plan]) -> Plan:
    """Named after the first. A step that two plans have alike is kept once, and the first answer field of a name."""
    steps: list[Step] = []
    for plan in plans:
        steps += [step for step in plan.steps if step not in steps]
    answer: dict[str, str] = {}
    parameters: dict[str, Any] = {}
    for plan in plans:
        answer |= {name: text for name, text in plan.answer.items() if name not in answer}
        parameters = plan.parameters | parameters
    return Plan(name=plans[0].name, parameters=parameters, steps=steps, answer=answer)


def optional(plan: Plan) -> Plan:
    return plan.model_copy(update={"steps": [step.model_copy(update={"optional": True}) for step in plan.steps]})


def prefixed(plan: Plan, prefix: str) -> Plan:
    """With `prefix` before the id of each step and the name of each answer field, to stand beside another."""
    ids = {step.id for step in plan.steps}

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: renamed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [renamed(item) for item in value]
        if not is_reference(value):
            return value
        return re.sub(rf"\$({NAME})", lambda found: f"${prefix}{found[1]}" if found[1] in ids else found[0], value)

    steps = [Step(**renamed(step.model_dump()) | {"id": prefix + step.id}) for step in plan.steps]
    answer = {name if name.startswith(prefix) else prefix + name: renamed(text) for name, text in plan.answer.items()}
    return plan.model_copy(update={"steps": steps, "answer": answer})
