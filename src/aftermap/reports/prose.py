"""Sentences from templates. A figure enters a sentence only through a placeholder, which keeps its step."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from aftermap.core.display import is_number
from aftermap.core.text import listing
from aftermap.layers.vocabulary import HEALTH_KINDS
from aftermap.plans.evidence import Evidence, Figure
from aftermap.reports.display import amount, isolated, label, shown
from aftermap.reports.document import Span, Text
from aftermap.reports.summary import Summary

PLACEHOLDER = re.compile(r"\{(\w+)(?:\?([^/}]*)/([^}]*)|(#))?\}")
_CLAUSE = re.compile(r"\[([^\]]*)\]")
# As the steps word them in the evidence.
_THRESHOLD = re.compile(r": affected means (\d[^(,]* MMI[^(,.]*?)(?: \(|,|\.$)")
_OVERSTATED = "cut off is overstated."
_GAPS = "counted as never connected"
# The zone with the most of each figure, by the name that templates know it under.
_LEADING_ZONES = {
    "top_zone": "people_exposed",
    "widest_zone": "affected_area_km2",
    "remote_zone": "people_cut_off",
    "severe_zone": "buildings_severe",
}


@dataclass(frozen=True)
class Fact:
    text: str
    # What it stands for, in our own words.
    meaning: str = ""
    figure: Figure | None = None
    # The step behind numbers that are not one figure.
    step: str | None = None

    @property
    def zero(self) -> bool:
        return self.figure is not None and self.figure.value == 0


@cache
def templates() -> dict[str, Any]:
    return tomllib.loads(files("aftermap.reports").joinpath("templates/prose.toml").read_text(encoding="utf-8"))


def hazard_words(hazard: str) -> dict[str, str]:
    return templates()["hazards"].get(hazard, templates()["hazards"]["other"])


def facts_of(summary: Summary, evidence: Evidence) -> dict[str, Fact]:
    """All that a sentence may cite."""

    def fact(figure: Figure, meaning: str) -> Fact:
        return Fact(amount(figure.value, figure.unit), meaning, figure)

    numbers = {name: figure for name, figure in summary.figures.items() if is_number(figure.value)}
    facts = {name: fact(figure, label(name, summary.hazard)) for name, figure in numbers.items()}
    facts |= {name: Fact(hazard_words(summary.hazard)[name]) for name in ("ground", "extent")}
    facts["destinations"] = Fact(_destinations(evidence), "What those who are cut off can no longer reach")
    for key, name in _LEADING_ZONES.items():
        zones = [zone for zone in summary.named_zones() if name in zone.figures and zone.figures[name].value]
        zones.sort(key=lambda zone: -zone.figures[name].value)
        tied = len(zones) > 1 and zones[0].figures[name].value == zones[1].figures[name].value
        if zones and not tied and len(summary.named_zones()) > 1:
            what = label(name, summary.hazard)
            facts[key] = Fact(isolated(zones[0].name), f"Name of the zone with the most: {what.lower()}")
            facts[f"{key}_{name}"] = fact(zones[0].figures[name], f"{what} in {key}")
    if needs := next((step.arguments for step in evidence.steps if step.id == "needs" and step.arguments), None):
        facts["needs_days"] = Fact(f"{needs['days']:g} day{'' if needs['days'] == 1 else 's'}")
        facts["needs_share"] = Fact("all" if needs["share_pct"] == 100 else f"{needs['share_pct']:g}%")
    return facts | _qualifiers(summary, evidence)


def _qualifiers(summary: Summary, evidence: Evidence) -> dict[str, Fact]:
    """What a reader of the first page alone must know to take its figures rightly."""
    facts = {}
    assumed = (text for step in evidence.steps if step.id == "hazard" for text in step.assumptions)
    if summary.hazard == "earthquake" and (found := next(filter(None, map(_THRESHOLD.search, assumed)), None)):
        facts["least_shaking"] = Fact(found[1])
    if summary.lists_only_damage():
        facts["partial_list"] = Fact("only those that are damaged or possibly so")
    never, cut_off = (summary.figures.get(name) for name in ("people_never_connected", "people_cut_off"))
    if never and cut_off and never.value > cut_off.value and any(_GAPS in x for x in summary.warnings):
        facts["road_gaps"] = Fact("the road map seems to have gaps, and leaves more people unconnected than cut off")
    elif any(warning.endswith(_OVERSTATED) for warning in summary.warnings):
        facts["missing_detours"] = Fact("the mapped roads end with the assessed area, so detours beyond it are missing")
    if (typed := summary.tables.get("typed_buildings_by_kind")) and (rows := [x for x in typed.rows if x["exposed"]]):
        kinds = (f"{str(row['kind']).replace('_', ' ')} ({shown(row['exposed'], 'facilities')})" for row in rows)
        facts["typed_buildings"] = Fact(listing(kinds, limit=12), step=typed.evidence)
    return facts


def _destinations(evidence: Evidence) -> str:
    output = next((step.output for step in evidence.steps if step.id == "destinations"), {})
    kinds = set(output.get("classes", {}).get("kind", ()))
    if kinds and kinds <= set(HEALTH_KINDS):
        return "a health facility"
    return "a shelter" if kinds == {"shelter"} else "the destinations named in the assumptions"


def sentences(group: str, facts: Mapping[str, Fact]) -> list[Text]:
    """Each sentence of a group of templates that these facts can fill."""
    return [text for template in templates()[group].values() if (text := written(template, facts))]


def written(template: str | list[str] | dict[str, Any], facts: Mapping[str, Fact]) -> Text:
    """Empty if a fact is missing."""

    def cited(words: str) -> list[Fact | None]:
        return [facts.get(found[1]) for found in PLACEHOLDER.finditer(words)]

    if isinstance(template, dict):
        items = [item for item in template["items"] if all(x and not x.zero for x in cited(item))]
        return filled(f"{template['lead']}{listing(items)}.", facts) if items else ()
    choices = [template] if isinstance(template, str) else template
    for choice in choices:
        words = _CLAUSE.sub(lambda found: found[1] if all(x and not x.zero for x in cited(found[1])) else "", choice)
        first = next((x for x in cited(words) if x and x.figure), None)
        if all(cited(words)) and (choice is choices[-1] or not (first and first.zero)):
            return filled(words, facts)
    return ()


def filled(words: str, facts: Mapping[str, Fact]) -> Text:
    spans, at = [], 0
    for found in PLACEHOLDER.finditer(words):
        fact, figure = facts[found[1]], facts[found[1]].figure
        spans.append(Span(words[at : found.start()]))
        if found[2] is not None:
            spans.append(Span(found[2] if figure and shown(figure.value, figure.unit) in ("1", "< 1") else found[3]))
        else:
            text = shown(figure.value, figure.unit) if figure and found[4] else fact.text
            spans.append(Span(text, figure.evidence if figure else fact.step, strong=figure is not None))
        at = found.end()
    return tuple(span for span in (*spans, Span(words[at:])) if span.text)


def plain(text: Text) -> str:
    return "".join(span.text for span in text)
