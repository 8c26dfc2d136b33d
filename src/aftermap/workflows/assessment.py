"""The plan that `assess` runs: the workflow of each hazard that the layers show, then damage and change."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from aftermap.core.errors import InputError, NotApplicableError, PlanError
from aftermap.core.text import listing, suggest
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.plans.combining import combine, optional, prefixed
from aftermap.plans.plan import Plan
from aftermap.workflows.dry_reference import series_warnings, without_doubtful_reference
from aftermap.workflows.loader import load_plan, plan_from

# Each workflow with the roles that call for it. The first that applies leads the assessment.
HAZARD_ROLES = {
    "flood": ("flood", "flood_depth"),
    "earthquake": ("shaking",),
    "hazard": ("landslide", "lava", "tsunami", "hazard"),
    "wildfire": ("burn",),
    "forest_loss": ("forest_loss",),
    "drought": ("drought", "vegetation"),
    "air_pollution": ("no2",),
    "urban_growth": ("built_up",),
}
# Without a map of a hazard, these are read for one. Tree cover beside them points to forest loss instead.
_IMAGERY = ("sar", "optical")
# For the commonest change in optical images: the workflow, and what is said of the choice.
_READINGS = {
    "water": ("flood", "a flood."),
    "burnt": ("wildfire", "a wildfire. Clearing and harvest can look like one too."),
    "bared": ("forest_loss", "a loss of vegetation. With a DEM they would be read for landslides."),
    "slid": ("hazard", "landslides. Clearing on slopes looks like them too."),
}
# With damage but no footprint, grades alone close roads.
_ACCESS_BY_GRADE = [{"id": "network", "tool": "road_network", "args": {"roads": "@roads"}}, {"include": "access"}]
# Hazards that can drive people from their homes at once, so that relief needs are worth reckoning.
_SUDDEN = ("flood", "earthquake", "hazard", "wildfire")
_CHOOSE = "--set hazard=NAME"


@dataclass(frozen=True)
class Assessing:
    plan: Plan
    warnings: tuple[str, ...] = ()


def assessment_plan(event: Event, check: Callable[[Plan], object], *, hazard: str | None = None) -> Assessing:
    """`check` raises PlanError for a workflow that these layers cannot feed. `hazard` states the one to assess."""
    asked = hazard
    if hazard is not None and hazard not in HAZARD_ROLES:
        workflows = [name for name, roles in HAZARD_ROLES.items() if hazard in roles]
        if not workflows:
            raise InputError(f"--set hazard={hazard}: there is no such hazard. {suggest(hazard, HAZARD_ROLES)}")
        hazard = workflows[0]
    names, warnings = ([hazard], []) if hazard else _hazards_shown(event)
    plans, refusals = [], []
    for name in names:
        try:
            check(plan := load_plan(name))
            plans.append(plan)
        except PlanError as error:
            refusals.append(_refusal(event, name, asked, error))
    if len(plans) > 1:
        others = listing(f"{plan.name}_" for plan in plans[1:])
        warnings.append(
            f"The layers show several hazards. Figures are for {_spoken(plans[0].name)}, except those whose names "
            f"begin with {others}. Choose one with {_CHOOSE}."
        )
        plans[1:] = [optional(prefixed(plan, f"{plan.name}_")) for plan in plans[1:]]
    if plans and plans[0].name in _SUDDEN:
        plans.append(plan_from({"steps": [{"include": "needs"}]}, "needs"))
    if plans and _shows_change(event, plans[0].name):
        plans.append(optional(load_plan("change")))
    if _shows_damage(event) and not (hazard and refusals):
        plans.append(optional(load_plan("damage")) if plans else load_plan("damage"))
        if len(plans) == 1 and _graded(event, "roads"):
            plans.append(optional(plan_from({"steps": _ACCESS_BY_GRADE}, "damage")))
    if not plans:
        raise InputError(" ".join(refusals) or _no_hazard(event))
    plan, notes = without_doubtful_reference(combine(plans), event)
    return Assessing(plan, (*warnings, *series_warnings(notes), *refusals))


def _refusal(event: Event, workflow: str, asked: str | None, error: PlanError) -> str:
    """Without the missing layers that would not help: those of other hazards, and those that are optional."""
    reasons, roles = " ".join(error.problems).replace("Nothing can be answered. ", ""), HAZARD_ROLES[workflow]
    one = asked if workflow == "hazard" and asked != workflow else None
    if not any(map(event.has, roles)):
        idle = ["dem", "roads", *(role for role in roles if one and role != one)]
        reasons = re.sub(rf"There is no ({'|'.join(idle)}) layer\. Give one with \S+ \S+ ?", "", reasons)
    return f"The layers cannot show {f'the {one}' if one else _spoken(workflow)}. {reasons}".strip()


def _hazards_shown(event: Event) -> tuple[list[str], list[str]]:
    names = [name for name, roles in HAZARD_ROLES.items() if any(map(event.has, roles))]
    if names or not (roles := [role for role in _IMAGERY if event.has(role)]):
        return names, []
    if event.has("tree_cover"):
        return ["forest_loss"], []
    if roles[0] == "sar":
        return ["flood"], []
    if _shows_damage(event):
        return [], []
    workflow, reading = _READINGS[_commonest_change(event)]
    note = f"No layer says what happened, so the images are read for {reading} Choose another hazard with {_CHOOSE}."
    return [workflow], [note]


def _commonest_change(event: Event) -> str:
    from aftermap.perception.optical_change import changes_seen

    try:
        image, before = event.find("optical"), event.find("optical", "before")
    except InputError:
        # The check of the workflow says which layers are in doubt.
        return "burnt"
    if not isinstance(image, Raster) or not isinstance(before, Raster):
        # One image can show only water.
        return "water" if isinstance(image, Raster) and _shows_water(image) else "burnt"
    seen = changes_seen(image, before)
    commonest = seen.most_common(1)[0][0] if seen else "burnt"
    if commonest == "burnt" and "swir2" not in image.card().bands and _shows_water(image):
        return "water"
    return "slid" if commonest == "bared" and event.has("dem") else commonest


def _shows_water(image: Raster) -> bool:
    from aftermap.perception.optical_water import water_index

    try:
        return bool(water_index(image.card()))
    except NotApplicableError:
        return False


def _shows_change(event: Event, workflow: str) -> bool:
    """A radar pair is one flood and its reference; it takes three scenes to make a series."""
    roles = HAZARD_ROLES[workflow] if workflow in ("flood", "hazard", "wildfire") else ()
    mapped = [len(event.dates(role)) for role in roles if event.has(role)]
    return max(mapped) > 1 if mapped else workflow == "flood" and len(event.dates("sar")) > 2


def _shows_damage(event: Event) -> bool:
    return event.has("damage") or _graded(event, "buildings")


def _graded(event: Event, role: str) -> bool:
    layers = (x for x in event.layers if x.role == role and isinstance(x, Features) and "grade" in x.header)
    return any(layer.column("grade").notna().any() for layer in layers)


def _spoken(workflow: str) -> str:
    return "the mapped hazard" if workflow == "hazard" else workflow.replace("_", " ")


def _no_hazard(event: Event) -> str:
    read = listing(f"{layer.title} ({layer.role or 'no role'})" for layer in event.layers)
    roles = [role for roles in HAZARD_ROLES.values() for role in roles]
    return (
        f"No layer shows a flood, another hazard or damage. What was read: {read}. State which does with "
        f"--layer ROLE=PATH, where ROLE is {listing([*roles, 'sar', 'damage'], limit=20, joiner='or')}."
    )
