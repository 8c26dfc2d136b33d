"""Whether an earlier scene may stand for the ground before a flood."""

from aftermap.layers.event import Event
from aftermap.plans.plan import Plan

_ROLES = {f"@{role}@before?": role for role in ("sar", "optical")}


def without_doubtful_reference(plan: Plan, event: Event, *, date: str | None = None) -> tuple[Plan, list[str]]:
    """The plan, and what must be said of it. `date` is that of the flood, where one was named.

    The first scene of a series may be flooded itself, and its water would then pass for permanent.
    """
    doubtful = [text for text, role in _ROLES.items() if _is_doubtful(event.dates(role), date)]
    steps, notes = list(plan.steps), []
    for n, step in enumerate(steps):
        if step.tool != "map_water" or step.args.get("before") not in doubtful:
            continue
        args = {name: value for name, value in step.args.items() if name not in ("before", "clouds_before")}
        steps[n] = step.model_copy(update={"args": args})
        if not any(event.has(layer.removeprefix("@")) for layer in (step.unless or "").split("|")):
            notes = [
                "no earlier scene is known to be dry, so all water counts as flood, less any permanent_water layer; "
                f"state a dry scene with --layer {_ROLES[step.args['before']]}@before=PATH"
            ]
    return plan.model_copy(update={"steps": steps}), notes


def series_warnings(notes: list[str]) -> list[str]:
    return [f"In this series, {note}." for note in notes]


def _is_doubtful(dates: list[str], named: str | None) -> bool:
    if "before" in dates:
        return named == "before"
    return len(dates) > (1 if named else 2)
