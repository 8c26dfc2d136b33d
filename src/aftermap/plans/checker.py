"""Finding every mistake in a plan before any of it runs."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from aftermap.core.errors import NotApplicableError, PlanError
from aftermap.core.limits import require
from aftermap.layers.cards import Card
from aftermap.layers.event import Event
from aftermap.plans.binding import Mistakes, bind
from aftermap.plans.each import foresee_table, items_of
from aftermap.plans.plan import Plan, Step
from aftermap.plans.references import is_reference
from aftermap.plans.scope import ITEM, Handle, Scope, SkippedError, Unchecked
from aftermap.plans.tool import Mistake, Toolset

_ANSWER_KINDS = ("figure", "table", "features", "record")


def new_scope(plan: Plan, event: Event, settings: Mapping[str, Any]) -> Scope:
    parameters = {name: settings.get(name, default) for name, default in plan.parameters.items()}
    return Scope(event, parameters, tuple(step.id for step in plan.steps))


def check(plan: Plan, event: Event, toolset: Toolset, settings: Mapping[str, Any]) -> dict[str, Card]:
    """The card of each step that will run. Raises PlanError with all the mistakes found."""
    return check_in(new_scope(plan, event, settings), plan, toolset, settings)


def check_in(scope: Scope, plan: Plan, toolset: Toolset, settings: Mapping[str, Any]) -> dict[str, Card]:
    """As `check`, in a scope that may already hold results. The scope is filled with what is foreseen."""
    require("plan_steps", len(plan.steps), "The plan")
    names = Counter([*scope.step_ids, *plan.parameters, ITEM])
    problems = [
        f"The name '{name}' is taken. Give each step and parameter its own." for name, n in names.items() if n > 1
    ]
    for step in plan.steps:
        place = f"Step '{step.id}' ({step.tool})"
        try:
            scope.results[step.id] = foresee_step(step, toolset, scope, settings)
            continue
        except Mistakes as mistakes:
            problems += [f"{place}: {message}" for message in mistakes.messages]
        except Mistake as mistake:
            problems.append(f"{place}: {mistake}")
        except NotApplicableError as absent:
            if step.optional or isinstance(absent, SkippedError):
                scope.skipped[step.id] = str(absent)
                continue
            problems.append(f"{place}: {absent}")
        except Unchecked:
            pass
        scope.results[step.id] = None
    problems += _answer_problems(plan, scope)
    if problems:
        raise PlanError(problems)
    return {name: handle.card for name, handle in scope.results.items() if handle}


def skip_if_needless(step: Step, scope: Scope) -> None:
    if step.unless is None:
        return
    if not is_reference(step.unless):
        raise Mistake("`unless` takes a reference, such as @flood.")
    if handle := scope.follow(step.unless.removesuffix("?") + "?"):
        raise SkippedError(f"Not needed: there is {handle.reference}.")


def foresee_step(step: Step, toolset: Toolset, scope: Scope, settings: Mapping[str, Any]) -> Handle:
    skip_if_needless(step, scope)
    if step.for_each is None:
        return Handle(f"${step.id}", foreseen=bind(step, toolset, scope, settings).foresee())
    members = []
    try:
        for label, item in items_of(step.for_each, scope):
            scope.results[ITEM] = item
            card = bind(step, toolset, scope, settings).foresee()
            members.append((str(label), Handle(f"${step.id}[{label}]", foreseen=card)))
    finally:
        scope.results.pop(ITEM, None)
    if not members:
        raise NotApplicableError("`for_each` has no items.")
    return Handle(f"${step.id}", foreseen=foresee_table(members[0][1].card), members=members)


def _answer_problems(plan: Plan, scope: Scope) -> list[str]:
    problems, absences, found = [], [], False
    for name, text in plan.answer.items():
        try:
            if not is_reference(text) or not text.startswith("$"):
                raise Mistake(f"must refer to a step, as $id or $id.field, not {text!r}: only steps make figures.")
            handle = scope.follow(text)
            found = found or handle is not None
            if handle and handle.card.kind not in _ANSWER_KINDS:
                raise Mistake(f"{handle.reference} is a {handle.card.kind}. Add a step that measures it.")
        except Mistake as mistake:
            problems.append(f"Answer '{name}': {mistake}")
        except SkippedError as absent:
            absences.append(str(absent))
        except NotApplicableError as absent:
            problems.append(f"Answer '{name}': {absent} End the reference with ? if it may be absent.")
        except Unchecked:
            found = True
    if plan.answer and not (found or problems):
        problems.append(" ".join(["Nothing can be answered.", *list(dict.fromkeys(absences))[:3]]))
    return problems
