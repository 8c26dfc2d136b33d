"""A plan under construction, on top of the steps of the hazard's own workflow."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from aftermap.agents.builtin.dates import Period, dates_in
from aftermap.agents.builtin.hazards import NO_HAZARD, Hazard, hazards_of, shows, why_not_shown
from aftermap.agents.builtin.names import levels_of
from aftermap.agents.builtin.query import Refusal
from aftermap.core.text import listing
from aftermap.layers.cards import Card
from aftermap.plans.checker import check
from aftermap.plans.executor import Executor
from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import NAME, is_reference, literal
from aftermap.plans.settings import parse_settings
from aftermap.workflows.dry_reference import without_doubtful_reference
from aftermap.workflows.loader import load_plan

# A layer without a date, among the alternatives of a reference.
_LAYER = re.compile(rf"(?:^|(?<=\|))@({NAME})(?=$|[|?])")
Where: TypeAlias = list[dict[str, Any]]


def condition(column: str, value: Any, op: str = "=") -> dict[str, Any]:
    if isinstance(value, tuple | list):
        value = [literal(each) for each in value]
    return {"column": column, "op": op, "value": literal(value) if isinstance(value, str) else value}


class Draft:
    def __init__(self, executor: Executor) -> None:
        self.event = executor.event
        self.answer: dict[str, str] = {}
        # Fields that follow those of the answer.
        self.answer_later: dict[str, str] = {}
        self.hazard = NO_HAZARD
        # False where the hazard only bounds the ground that is counted.
        self.about_hazard = True
        # Layers are taken at this date.
        self.period: Period | None = None
        # A reference that takes the place of the zones layer.
        self.zones: str | None = None
        # The canopy from which ground is forest, if the question says: ">" or ">=", and per cent.
        self.canopy: tuple[str, float] | None = None
        # Interpretations that the reading must own up to.
        self.notes: list[str] = []
        self._toolset = executor.toolset
        self._settings = parse_settings(executor.settings, executor.toolset, {})
        self._steps: dict[str, Step] = {}
        self._parameters: dict[str, Any] = {}

    def focus(self, hazard: Hazard) -> None:
        workflow = load_plan(hazard.workflow)
        self.hazard, self._parameters = hazard, workflow.parameters
        self._steps = {step.id: step for step in workflow.steps}
        if hazard.workflow == "hazard" and hazard.key in hazard.roles:
            in_images = hazard.key == "landslide" and not self.event.has(hazard.key) and shows(self.event, hazard)
            self.amend("hazard", layer="$candidates" if in_images else f"@{hazard.key}")
        for step in workflow.steps if self.canopy else ():
            if "tree_cover" in step.args:
                self.amend(step.id, min_canopy_pct=self.least_canopy())

    def least_canopy(self) -> float | None:
        # The tools count from a value on, so 'over' begins a hair above it.
        return min(self.canopy[1] + 1e-4 * (self.canopy[0] == ">"), 100) if self.canopy else None

    def canopy_words(self, setting: str) -> str:
        sign, pct = self.canopy or (">=", self.setting(setting))
        return f"a canopy of {'more than' if sign == '>' else 'at least'} {pct:g} %"

    def borrow(self, hazard: Hazard) -> None:
        """Any hazard's steps, for a question that needs only the assessed area."""
        own = self._steps
        self.focus(hazard)
        self._steps |= {name: step for name, step in own.items() if name not in self._steps}

    def road_classes(self) -> list[str]:
        return [name for name in levels_of(self.event, "roads", "road_class") if name in self.setting("road_classes")]

    def setting(self, name: str) -> Any:
        return self._settings.get(name, self._toolset.settings[name].default)

    def step(self, step_id: str) -> Step:
        return self._steps[step_id]

    def amend(self, step_id: str, /, **args: Any) -> None:
        step = self._steps[step_id]
        given = {name: value for name, value in (step.args | args).items() if value is not None}
        self._steps[step_id] = step.model_copy(update={"args": given})

    def add(self, step_id: str, tool: str, /, *, for_each: str | list[Any] | None = None, **args: Any) -> str:
        """The reference to a new step. It is optional, so that what it lacks becomes the reason for a refusal."""
        given = {name: value for name, value in args.items() if value is not None and value != []}
        self._steps[step_id] = Step(id=step_id, tool=tool, args=given, optional=True, for_each=for_each)
        return f"${step_id}"

    def hazard_at(self, date: str, suffix: str) -> str:
        """A copy of the steps that give the hazard, on the layers of one date."""
        return self.at_date("$hazard", date, suffix)

    def at_date(self, figure: str, date: str, suffix: str) -> str:
        def dated(text: str) -> str:
            return _LAYER.sub(lambda x: x[0] + f"@{date}" * (date in self.event.dates(x[1])), text)

        return self._copy(figure, self._needed(figure), suffix, dated)

    def as_it_stands(self, figure: str, suffix: str) -> str:
        """A copy of the steps that give a figure, which later amendments leave alone."""
        return self._copy(figure, self._needed(figure), suffix, str)

    def on_ground(self, figure: str, footprint: str, suffix: str) -> str:
        """A copy of the steps that give a figure, with another footprint in the hazard's place."""
        below = self._needed("$hazard")
        steps = {name: step for name, step in self._needed(figure).items() if name not in below}
        return self._copy(figure, steps, suffix, lambda text: re.sub(r"\$hazard\b", footprint, text))

    def _copy(self, root: str, steps: dict[str, Step], suffix: str, change: Callable[[str], str]) -> str:
        def moved(text: str) -> str:
            return change(re.sub(rf"\$({NAME})", lambda x: x[0] + suffix * (x[1] in steps), text))

        for name, step in steps.items():
            self._steps[name + suffix] = _rewritten(step, moved).model_copy(update={"id": name + suffix})
        return moved(root)

    def mapped_by_year(self) -> bool:
        return any(layer.role in self.hazard.roles and _holds_years(layer.card()) for layer in self.event.layers)

    def legend(self) -> tuple[str, ...]:
        """The hazard's classes, from least to worst."""
        return self.card("hazard").legend

    def card(self, step_id: str) -> Card:
        """What a step will give. Raises PlanError if the layers cannot feed it."""
        self.add("foreseen", "hazard_area", hazard="$hazard")
        answer = {"value": "$foreseen" if step_id == "hazard" else f"${step_id}"}
        return check(self._plan(answer), self.event, self._toolset, self._settings)[step_id]

    def plan(self) -> Plan:
        date = self.period.moment if self.period else None
        plan, notes = without_doubtful_reference(self._plan(self.answer | self.answer_later), self.event, date=date)
        self.notes += notes
        return self._dated(plan, self.period) if self.period else plan

    def _plan(self, answer: dict[str, str]) -> Plan:
        """Only the steps that the answer needs, each after those it refers to."""
        steps = self._needed(answer)
        if "hazard" in steps:
            self.require_hazard()
        return Plan(name="ask", parameters=self._parameters, steps=list(steps.values()), answer=answer)

    def _needed(self, root: Any) -> dict[str, Step]:
        needed: dict[str, Step] = {}

        def require(value: Any) -> None:
            for name in (name for text in _references(value) for name in re.findall(rf"(?:^|\|)\$({NAME})", text)):
                if name in self._steps and name not in needed:
                    step = self._steps[name]
                    if self.zones and step.args.get("zones") in ("@zones", "@zones?"):
                        step = step.model_copy(update={"args": step.args | {"zones": self.zones}})
                    require([step.args, step.unless, step.for_each])
                    needed[name] = step

        require(root)
        return needed

    def require_hazard(self) -> None:
        held = [hazard.noun for hazard in hazards_of(self.event)]
        if self.hazard is NO_HAZARD and held:
            raise Refusal(f"The layers show {listing(held)}. Say which is meant.")
        if self.hazard is NO_HAZARD:
            raise Refusal("No layer maps a hazard. Name the one that images show, or give one with --layer ROLE=PATH.")
        if not shows(self.event, self.hazard):
            raise Refusal(why_not_shown(self.event, self.hazard))

    def _dated(self, plan: Plan, period: Period) -> Plan:
        used = dict.fromkeys(key for step in plan.steps for x in _references(step.args) for key in _LAYER.findall(x))
        chosen = {}
        for key in filter(self.event.has, used):
            held = self.event.dates(key)
            essential = (self.about_hazard and key in self.hazard.roles) or len(held) > 1
            if essential or any(map(period.holds, held)):
                chosen[key], *others = dates_in(self.event, key, period)
                if others or not period.moment:
                    raise Refusal(f"Name one date of the {key} layer: {listing(held, limit=24, joiner='or')}.")
        if not chosen:
            raise Refusal(f"The layers for this question have no date, so I cannot tell how it was {period}.")

        def dated(text: str) -> str:
            return _LAYER.sub(lambda found: f"{found[0]}@{chosen[found[1]]}" if found[1] in chosen else found[0], text)

        return plan.model_copy(update={"steps": [_rewritten(step, dated) for step in plan.steps]})


def _holds_years(card: Card) -> bool:
    return card.unit == "year" or any(name.lower() == "year" for name in card.columns)


def _rewritten(step: Step, change: Callable[[str], str]) -> Step:
    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        return change(value) if is_reference(value) else value

    return step.model_copy(update={name: walk(getattr(step, name)) for name in ("args", "unless", "for_each")})


def _references(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references(item)
    elif is_reference(value):
        yield value
