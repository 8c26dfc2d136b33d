"""A finished run as the page shows it: each figure with its step, and each step with its inputs and maps."""

from collections.abc import Iterator
from pathlib import Path

from aftermap.api.context import announce
from aftermap.api.workbench.home import Setup
from aftermap.api.workbench.maps.packing import pack
from aftermap.api.workbench.replies import Outcome, ResultMap, ShownFigure, ShownStep
from aftermap.layers.values import Quantity, Record, Value
from aftermap.plans.evidence import Figure
from aftermap.plans.executor import Run
from aftermap.reports.display import label, shown, unit_sign
from aftermap.spatial.footprint import Footprint
from aftermap.tools.native import native_toolset

# The field of a step's result that shows a figure best, by a word in the figure's name.
_SHOWN_BY = {"bridges": "unverified_bridges", "closed": "closed_roads"}
_LABELS = {"value": "Answer", "whole": "Out of", "km": "Distance", "minutes": "Time"}
_LABELS |= {"km_in_water": "Through water", "km_unobserved": "On ground not observed"}
_LABELS |= {"km_before": "Distance before the event", "minutes_before": "Time before the event"}


def outcome_of(setup: Setup, run: Run) -> Outcome:
    announce("Preparing the map")
    steps, tools = dict[str, ShownStep](), native_toolset().tools
    files = {x.hash: [Path(source["path"]).name for source in x.sources] for x in run.evidence.inputs}
    # Each step's maps by field; for one without, those of the nearest step that it rests on.
    drawn: dict[str, dict[str, str]] = {}
    for record in run.evidence.steps:
        named = (reference[1:].split(".")[0].split("[")[0] for reference in record.inputs if reference[0] == "$")
        uses = [name for name in dict.fromkeys(named) if name in steps]
        inputs = [name for digest in record.inputs.values() for name in files.get(digest, ())]
        maps = {}
        for field, value in _parts(run.values.get(record.id)):
            title = label(record.id if field in ("", "rows", "line") else field)
            if name := pack(setup.home, f"{record.hash}.{field}", value, title):
                maps[field] = ResultMap(id=name, title=title)
        drawn[record.id] = {field: each.id for field, each in maps.items()} or _inherited(record.inputs, uses, drawn)
        steps[record.id] = ShownStep(
            **record.model_dump(mode="json", exclude={"inputs", "hash"}),
            description=" ".join(tools[record.tool].description.split()).partition(". ")[0].rstrip(".") + ".",
            uses=uses,
            inputs=list(dict.fromkeys([*inputs, *(file for name in uses for file in steps[name].inputs)])),
            maps=list(maps.values()),
        )
    footprint = run.values.get("hazard")
    hazard = footprint.hazard if isinstance(footprint, Footprint) else ""
    figures = [
        _figure(name, figure, hazard, drawn.get(figure.evidence, {}))
        for name, figure in run.evidence.answer.items()
        if isinstance(run.answer.get(name), Quantity)
    ]
    answering = (drawn.get(figure.evidence) for figure in run.evidence.answer.values())
    first = next((figure.map for figure in figures if figure.map), None)
    first = first or next((name for maps in answering if maps for name in maps.values()), None)
    return Outcome(figures=figures, steps=list(steps.values()), map=first)


def _parts(value: Value | None, name: str = "") -> Iterator[tuple[str, Value]]:
    if isinstance(value, Record):
        for key in sorted(value.fields, key=lambda key: key != "rows"):
            yield from _parts(value.fields[key], f"{name}_{key}" if name else key)
    elif value is not None:
        yield name, value


def _inherited(references: dict[str, str], uses: list[str], drawn: dict[str, dict[str, str]]) -> dict[str, str]:
    for reference in references:
        step, _, field = reference[1:].partition(".")
        if step in uses and drawn[step]:
            return {field: drawn[step][field]} if field in drawn[step] else drawn[step]
    return {}


def _figure(name: str, figure: Figure, hazard: str, maps: dict[str, str]) -> ShownFigure:
    fields = [field for word, field in _SHOWN_BY.items() if word in name.split("_") and field in maps]
    return ShownFigure(
        name=name,
        label=_LABELS.get(name) or label(name, hazard),
        value=figure.value,
        unit=figure.unit,
        text=f"{shown(figure.value, figure.unit)} {unit_sign(figure.unit)}".strip(),
        step=figure.evidence,
        map=maps[fields[0]] if fields else next(iter(maps.values()), None),
    )
