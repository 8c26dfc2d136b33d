"""Whether a sound figure answers the question that was asked. These checks are coarse: they object only to what is
plainly another question's answer."""

import re
from collections.abc import Iterator

from aftermap.core.text import fold
from aftermap.core.units import Unit
from aftermap.impact.network import Network
from aftermap.layers.event import Event
from aftermap.layers.table import Features
from aftermap.plans.executor import Run

_UNTOLD = re.compile(
    r"\b(die[ds]?|deaths?|killed|fatalit\w+|casualt\w+|injur\w+|drowned|missing (people|persons)"
    r"|tomorrow|forecast\w*)\b"
)
_ABOUT_TIME = re.compile(
    r"\b(before|after|earl\w+|first|initial\w*|previous\w*|origin\w+|pre|chang\w+|new\w*|gr[eo]w\w*|reced\w+|since|when"
    r"|between|peak|dates?|years?|months?|compar\w+|lost|loss|burn\w*|increas\w+|decreas\w+|still|anomal\w+|drought)\b"
    r"|\d"
)
_COUNTED = {
    "people": "people|persons|residents|inhabitants",
    "buildings": "buildings|houses|homes",
    "facilities": "facilities|hospitals|schools|clinics|doctors",
    "km": "km|kilomet(?:re|er)s|miles",
    "km2": "km2|km²|hectares|acres|square \\w+",
}
_SHARE = re.compile(r"\b(what|which) (share|percent\w*|proportion|fraction)\b")
_REQUEST = re.compile(r"\?$|\b(need|want|give|tell|list|report|show|name|find|count|state|say|work out|calculate)\b")
_HAZARD_WORDS = {"flood": "flood|inundat|under water", "wildfire": "fire|burn", "earthquake": "quake|shak|mmi"}
_CLOSING_ROLES = ("flood", "flood_depth", "sar", "landslide", "lava", "tsunami", "hazard")
_NAMED_ROLES = ("zones", "places", "facilities", "shelters")
# Shorter names are too often ordinary words.
_SHORTEST_NAME = 4


def misfits(question: str, run: Run, event: Event) -> Iterator[tuple[str, str]]:
    """The category and advice of each way in which the run's answer misses the question."""
    asked = fold(question)
    headline = next(iter(run.evidence.answer.values()))
    arguments = fold(" ".join(str(step.args) + str(step.for_each) for step in run.evidence.plan.steps))
    if untold := _UNTOLD.search(asked):
        yield "unanswerable", f"No layer can tell about '{untold[0]}'. Refuse the question."
    is_number = isinstance(headline.value, int | float) and not isinstance(headline.value, bool)
    sentences, units = re.split(r"(?<=[.?!])\s+", asked), [each.unit for each in run.evidence.answer.values()]
    wanted = _wanted_unit(asked)
    if len(sentences) > 1 and len(units) > 1:
        # Several things are asked, and the first field need answer only the first.
        for sought in filter(None, map(_wanted_unit, sentences)):
            if not any(unit and _measures(unit, sought) for unit in units):
                yield "wrong_measure", f"The question asks for {sought}, but no field of the answer is in that unit."
        wanted = _wanted_unit(next(filter(_REQUEST.search, sentences), ""))
    if is_number and headline.unit and wanted and not _measures(headline.unit, wanted):
        yield "wrong_measure", f"The question asks for {wanted}, but the answer's first field is in {headline.unit}."
    if is_number or isinstance(headline.value, bool):
        for name in _names_in(question, event):
            if fold(name) not in arguments:
                yield "unused_condition", f"The question names {name!r}, but no step behind the answer uses that."
    for layer in run.evidence.inputs:
        dates = event.dates(layer.role or layer.name)
        used = {other.date for other in run.evidence.inputs if other.role == layer.role}
        if dates and layer.date and dates[-1] not in used and not _ABOUT_TIME.search(asked):
            yield "wrong_mask", f"The answer rests on the {layer.role} of {layer.date}. The latest is @{layer.role}."
    networks = [value for value in run.values.values() if isinstance(value, Network)]
    mapped = any(map(event.has, _CLOSING_ROLES))
    if (
        mapped
        and networks
        and all(x.hazard is None for x in networks)
        and not re.search(r"\b(before|normal\w*)\b", asked)
    ):
        yield "wrong_mask", "The road network was built without the hazard, so its roads are open. Give it `hazard`."
    hazards = {value.card().role for value in run.values.values() if value.kind == "footprint"} & set(_HAZARD_WORDS)
    meant = {hazard for hazard, words in _HAZARD_WORDS.items() if re.search(words, asked)}
    if hazards and meant and not hazards & meant:
        yield (
            "wrong_mask",
            f"The question is about the {min(meant)}, but the answer rests on the {min(map(str, hazards))}.",
        )


def _wanted_unit(asked: str) -> str | None:
    if _SHARE.search(asked):
        return "%"
    if re.search(r"\bper\b", asked):
        return None
    return next((unit for unit, words in _COUNTED.items() if re.search(rf"\bhow many ({words})\b", asked)), None)


def _measures(unit: str, wanted: str) -> bool:
    # Schools may be counted as buildings, and anything as features.
    alike = {unit, wanted} <= {"buildings", "facilities", "shelters", "features"}
    return alike or Unit.parse(unit).dimensions == Unit.parse(wanted).dimensions


def _names_in(question: str, event: Event) -> list[str]:
    """Written with a capital, as whole words, and not as part of a longer name."""
    layers = [layer for layer in event.layers if layer.role in _NAMED_ROLES and isinstance(layer, Features)]
    names = {name for layer in layers for name in layer.texts("name") if name and len(name) >= _SHORTEST_NAME}
    asked, capitalised = fold(question), {fold(word) for word in re.findall(r"\w+", question) if not word.islower()}
    found = []
    for name in sorted(names, key=lambda name: (-len(name), name)):
        words = re.findall(r"\w+", folded := fold(name))
        if folded in asked and capitalised & set(words) and re.search(rf"\b{re.escape(folded)}\b", asked):
            found.append(name)
            asked = asked.replace(folded, " ")
    return found
