"""A summary as plain tables of unrounded values, which the workbook and the CSV files both hold."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from aftermap.plans.evidence import Evidence
from aftermap.reports.display import label, unit_of
from aftermap.reports.exports.zone_totals import zone_totals
from aftermap.reports.method import applied_arguments
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Comparison, ResultTable, Summary

KEY_FIGURES, ZONES = "key_figures", "zones"
_LONGEST_STEM = 60


@dataclass(frozen=True)
class Heading:
    name: str
    unit: str | None = None
    step: str | None = None


@dataclass(frozen=True)
class Listing:
    # Safe as a file's name, and distinct.
    name: str
    title: str
    headings: list[Heading]
    rows: list[dict[str, Any]]
    total: dict[str, Any] | None = None


def file_stem(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:_LONGEST_STEM] or "unnamed"


def listings(summary: Summary, evidence: Evidence, scene: Scene) -> list[Listing]:
    first = [_key_figures(summary), *([_zones(summary, scene)] if summary.zones else [])]
    results = [_result(name, table) for name, table in summary.tables.items() if table.rows]
    if summary.since and summary.since.figures:
        results.append(_changes(summary.since))
    distinct: dict[str, Listing] = {}
    for table in (*first, *results, _sources(summary), _notes(summary), _method(evidence)):
        name = f"{table.name}_{len(distinct)}" if table.name in distinct else table.name
        distinct[name] = replace(table, name=name)
    return list(distinct.values())


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _plain(name: str, columns: str, rows: list[tuple[Any, ...]]) -> Listing:
    names = columns.split()
    return Listing(name, label(name), [Heading(x) for x in names], [dict(zip(names, x, strict=True)) for x in rows])


def _key_figures(summary: Summary) -> Listing:
    rows = [
        (label(name, summary.hazard), figure.value, figure.unit, figure.evidence, name)
        for name, figure in summary.figures.items()
    ]
    return _plain(KEY_FIGURES, "figure value unit step name", rows)


def _zones(summary: Summary, scene: Scene) -> Listing:
    totals = zone_totals(summary, scene)
    steps = {name: figure.evidence for zone in summary.zones for name, figure in zone.figures.items()}
    headings = [Heading("code"), Heading("name"), *(Heading(x, unit, steps.get(x)) for x, unit in totals.units.items())]
    return Listing(ZONES, "By zone", headings, totals.rows, totals.total)


def _result(name: str, table: ResultTable) -> Listing:
    columns = dict.fromkeys(column for row in table.rows for column in row)
    headings = [Heading(x, table.units.get(x) or unit_of(x), table.evidence) for x in columns]
    return Listing(file_stem(name), label(name), headings, table.rows)


def _changes(since: Comparison) -> Listing:
    places = [(None, "Total", since.figures), *((zone.code, zone.name, zone.figures) for zone in since.zones)]
    rows = [
        (code, zone, name, x.earlier.value, x.now.value, x.difference, x.now.unit, x.now.evidence, x.withheld)
        for code, zone, figures in places
        for name, x in figures.items()
    ]
    return _plain("changes", "code zone name earlier now difference unit step not_compared", rows)


def _sources(summary: Summary) -> Listing:
    rows = [(x.name, x.role, x.files, x.date or "not stated", x.credit or "not stated") for x in summary.sources]
    return _plain("sources", "layer role files date credit", rows)


def _notes(summary: Summary) -> Listing:
    rows = [("Synthetic", "This event is generated, and describes no real place.")] if summary.synthetic else []
    rows += [("Status", "Preliminary, not checked on the ground. Exposed does not mean harmed or displaced.")]
    rows += [("Status", "A zero says nothing of ground that was not observed.")]
    rows += [("Warning", text) for text in summary.warnings]
    rows += [("No data", f"{label(name, summary.hazard)}: {why}") for name, why in summary.omitted.items()]
    rows += [("Assumption", text) for text in summary.assumptions]
    return _plain("notes", "kind note", [*rows])


def _method(evidence: Evidence) -> Listing:
    rows = [
        (step.id, step.tool, [f"{name} = {as_text(x)}" for name, x in applied_arguments(step).items()])
        for step in evidence.steps
        if step.status == "done"
    ]
    return _plain("method", "step tool arguments", [*rows])
