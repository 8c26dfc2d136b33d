"""Requests for a map or a chart: the question inside is answered as any other, and a last step draws it."""

import re
from dataclasses import dataclass

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.hazards import hazards_of
from aftermap.agents.builtin.query import Query, Refusal, Task, Trip
from aftermap.agents.builtin.reading import figure_of
from aftermap.core.errors import InputError
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.plans.executor import Run
from aftermap.plans.plan import Plan
from aftermap.plans.references import literal

_POLITE = r"(?:(?:please|can you|could you|would you)[ ,]+)*"
_VERB = r"(?:(?:show|draw|make|give|create|produce|plot|generate|i need|i want|i would like)(?: me| us)? )?"
_FORM = r"(?P<form>map|chart|graph|plot)"
_END = r"(?:,? please)?[ .?!]*"
_REQUESTS = tuple(
    re.compile(_POLITE + pattern + _END, re.IGNORECASE)
    for pattern in (
        rf"{_VERB}(?:an? |the )?(?:bar |line )?{_FORM} (?:of|showing|that shows|with|for) (?P<about>.+?)",
        rf"(?:show|draw|put|plot)(?: me| us)? (?P<about>.+?) (?:on|in|as) (?:a|the) {_FORM}",
        rf"{_VERB}(?:an?|the) (?P<about>[\w -]{{1,40}}?) {_FORM}",
        rf"{_FORM} (?P<about>(?:the|all) .+?)",
    )
)
# Subjects that are no question by themselves.
_SUBJECTS = {
    r"(?:building )?damage(?: to buildings| grades)?": "the damage",
    r"(?:road )?access(?: by road)?|who is cut off|(?:road )?closures": "closed roads",
    r"(?:flood|water) depths?|depth of the (?:flood|water)|flooding": "the flood",
    r"changes?|what (?:has )?changed": "the change in the affected area",
    r"extent|exposure|event|situation|hazard": "the affected area",
}
_DRAWN = ("hazard_area", "exposure", "damage", "access", "road_closures", "route", "compare_footprints")
_AROUND = (("places",), ("zones",), ("roads",), ("optical", "sar", "dem"))


@dataclass(frozen=True)
class Wish:
    # "map" or "chart": also the id of the step, and so the name of the file.
    form: str
    question: str


def wish_in(question: str) -> Wish | None:
    text = " ".join(question.split())
    if len(text) > 500 or not (found := next(filter(None, (x.fullmatch(text) for x in _REQUESTS)), None)):
        return None
    about, form = found["about"], "map" if found["form"].lower() == "map" else "chart"
    # 'The number of people on the flood map' is a question, not a request.
    if found.re is _REQUESTS[2] and re.search(r"\b(?:on|in|of|from|by|to)\b", about):
        return None
    known = (new for old, new in _SUBJECTS.items() if re.fullmatch(f"(?:the )?(?:{old})", about, re.IGNORECASE))
    return Wish(form, next(known, about))


def with_drawing(wish: Wish, query: Query | Trip | Task, plan: Plan, draft: Draft) -> Plan:
    ids = {step.id for step in plan.steps}
    # Copies of a step, for other dates or ground, belong on another map.
    show = [
        f"${step.id}?"
        for step in plan.steps
        if step.tool in _DRAWN and step.args.get("hazard", "$hazard") == "$hazard"
        if step.args.get("network", "$network") == "$network" and step.for_each is None
    ]
    compared = [step.id for step in plan.steps if step.tool == "compare_footprints"]
    show = [f"${compared[-1]}"] if compared else ["$hazard"] * ("hazard" in ids) + show
    if "hazard" not in ids and show and not compared and not draft.period and draft.hazard in hazards_of(draft.event):
        # For the assessed area, and the ground that was not observed.
        show.append("$hazard?")
    show += ["$network"] * ("route" in ids and "network" in ids)
    tables = [reference for name, reference in plan.answer.items() if name.startswith("by_") or name == "series"]
    theme, title = "auto", None
    if "by_zone" in plan.answer or (wish.form == "chart" and tables):
        table = plan.answer.get("by_zone", tables[0])
        show = [table, *["$hazard"] * ("hazard" in ids)]
        theme = "zones" if wish.form == "map" else "ranking" if "by_zone" in plan.answer else "auto"
        title = figure_of(query) if isinstance(query, Query) else query.reading if isinstance(query, Task) else None
    elif wish.form == "chart":
        if not compared:
            raise Refusal("A chart needs a figure by zone or over dates, as in 'a chart of the flooded area by zone'.")
        theme = "series"
    elif not show:
        raise Refusal("That has no map. Ask for a map of the hazard, damage, access, a route or a figure by zone.")
    elif not isinstance(query, Trip):
        draft.notes.append("the map shows all that was assessed, and the figure only what was asked")
    around = [*filter(None, [draft.zones]), *_around(draft)]
    title = title and literal((title[:1].upper() + title[1:])[:200])
    draft.answer_later[wish.form] = draft.add(wish.form, "draw", show=show, around=around, theme=theme, heading=title)
    return draft.plan()


def drawn(wish: Wish, run: Run) -> str:
    if wish.form not in run.values:
        return f"No {wish.form} was drawn. {run.omitted.get(wish.form, '')}".strip()
    return f"{run.evidence.answer[wish.form].value} is drawn: -o DIR saves it as {wish.form}.png."


def _around(draft: Draft) -> list[str]:
    frames = {layer.frame.pixels for layer in draft.event.layers if isinstance(layer, Features | Raster)}

    def is_clear(role: str) -> bool:
        try:
            return draft.event.find(role) is not None
        except InputError:  # No figure depends on it, so an unclear one is simply not drawn.
            return False

    roles = [next(filter(is_clear, options), None) for options in _AROUND] if len(frames) == 1 else []
    return [f"@{role}" for role in roles if role]
