"""From the run of an assessment's workflow to its summary and its scene."""

from pathlib import Path
from typing import Any

import shapely

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.frames import EARTH, Frame
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record
from aftermap.plans.evidence import Figure
from aftermap.plans.executor import Run
from aftermap.plans.references import StepTarget, parse_reference
from aftermap.reports.placing import placed_image
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Credit, ResultTable, Summary, ZoneRow
from aftermap.spatial.footprint import Footprint

# Where a workflow's steps leave what is drawn: the first of these that ran.
_DRAWN = {
    "patches": ("patches.rows",),
    "roads": ("roads.rows",),
    "buildings": ("buildings.rows",),
    "facilities": ("facilities.rows",),
    "access": ("people_access.rows", "places_access.rows"),
    "damage": ("damage.rows", "damage_by_mask.rows"),
    "closed_roads": ("closures.closed_roads",),
    "unverified_bridges": ("closures.unverified_bridges",),
}
# Roles that are drawn as they were loaded, each with its place in the scene.
_BACKDROPS: dict[str, tuple[str, type[Raster] | type[Features]]] = {
    "zones": ("zones", Features),
    "places": ("places", Features),
    "shelters": ("shelters", Features),
    "dem": ("dem", Raster),
    "optical": ("imagery", Raster),
    "sar": ("imagery", Raster),
}


def summarise(run: Run, warnings: list[str]) -> Summary:
    evidence, footprint = run.evidence, run.values.get("hazard")
    figures = {name: figure for name, figure in evidence.answer.items() if isinstance(run.answer[name], Quantity)}
    tables = {
        name: ResultTable(
            evidence=evidence.answer[name].evidence,
            units=dict(table.units),
            rows=_placed(table, evidence.answer[name].value),
        )
        for name, table in run.answer.items()
        if isinstance(table, Table)
    }
    # A table that is missing needs no excuse of its own: the figures beside it carry the reason.
    omitted = {
        name: reason for name, reason in run.omitted.items() if "_by_" not in name and not name.endswith("_list")
    }
    # A second hazard lacks the same layers as the first.
    omitted = {
        name: why
        for name, why in omitted.items()
        if not any(name.endswith(f"_{x}") and why == y for x, y in omitted.items())
    }
    unknown = [name for name in omitted if name in run.answer and name.endswith("_exposed")]
    return Summary(
        event=evidence.event,
        hazard=footprint.hazard if isinstance(footprint, Footprint) else evidence.plan.name.replace("_", " "),
        synthetic=evidence.synthetic,
        figures=figures,
        zones=_zone_rows(run),
        tables=tables,
        omitted=omitted,
        observed=_observed(run),
        assumptions=run.assumptions,
        warnings=list(
            dict.fromkeys([*run.warnings, *(f"{name} is left out. {omitted[name]}" for name in unknown), *warnings])
        ),
        sources=[
            Credit(
                name=layer.name,
                role=layer.role,
                files=[Path(source["path"]).name for source in layer.sources],
                date=layer.date,
                credit=layer.credit,
            )
            for layer in evidence.inputs
        ],
    )


def _observed(run: Run) -> str | None:
    if isinstance(footprint := run.values.get("hazard"), Footprint):
        return footprint.date
    dates = [
        x.date for x in run.evidence.inputs if x.role in ("buildings", "damage") and x.date and x.date[0].isdigit()
    ]
    return max(dates, default=None)


def unused_layers(run: Run, event: Event) -> list[str]:
    used = {source["path"] for layer in run.evidence.inputs for source in layer.sources}
    unused = [
        f"{layer.title} ({layer.role})"
        for layer in event.layers
        # Of several layers with one role, an assumption already says which was used.
        if layer.role not in (None, *_BACKDROPS, *(each.role for each in run.evidence.inputs))
        and not any(source.path in used for source in layer.sources)
    ]
    return [f"Read, but not used in any figure: {listing(unused, limit=6)}."] if unused else []


def scene_of(run: Run, event: Event) -> Scene:
    drawn: dict[str, Any] = {"footprint": run.values.get("hazard"), "destinations": run.values.get("destinations")}
    for name, places in _DRAWN.items():
        found = (_field(run, *place.split(".")) for place in places)
        drawn[name] = next((each for each in found if isinstance(each, Features)), None)
    frames = [each.frame for each in drawn.values() if each is not None]
    changes = {name: _field(run, "change", name) for name in ("new", "persistent", "receded")}
    drawn["change"] = {name: ground for name, ground in changes.items() if isinstance(ground, Footprint)}
    drawn |= backdrops(event, frames)
    return Scene(**drawn)


def backdrops(event: Event, frames: list[Frame], *, also: tuple[str, ...] = ()) -> dict[str, Raster | Features]:
    """By their place in the scene. `also` names more roles of features."""
    found: dict[str, Raster | Features] = {}
    for role, (name, kind) in (_BACKDROPS | {role: (role, Features) for role in also}).items():
        try:
            layer = event.find(role)
            if isinstance(layer, Raster) and name == "imagery" and layer.frame.pixels and EARTH in frames:
                buildings = event.find("buildings")
                layer = placed_image(layer, buildings) if isinstance(buildings, Features) else None
        except InputError:  # No figure depends on a backdrop, so an unclear one is simply not drawn.
            continue
        if isinstance(layer, kind) and all(layer.frame.matches(frame) for frame in frames):
            found.setdefault(name, layer)
    return found


def _placed(table: Table, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With a position for each feature, so that one without a name can still be found."""
    if not isinstance(table, Features) or table.frame.pixels:
        return rows
    points = shapely.point_on_surface(table.geometries)
    return [row | ({"longitude": at.x, "latitude": at.y} if at else {}) for row, at in zip(rows, points, strict=True)]


def _field(run: Run, step: str, name: str) -> object:
    value = run.values.get(step)
    return value.fields.get(name) if isinstance(value, Record) else None


def _zone_rows(run: Run) -> list[ZoneRow]:
    """A figure that is a field of its step is also a column of that step's `by_zone` table."""
    places = {
        name: (target.name, ".".join(target.path))
        for name, figure in run.evidence.answer.items()
        for target in parse_reference(run.evidence.plan.answer[name]).targets
        if isinstance(target, StepTarget) and target.name == figure.evidence
    }
    rows: dict[str, ZoneRow] = {}
    for name, (step, column) in (places | {"observed_pct": ("area", "observed_pct")}).items():
        table = _field(run, step, "by_zone")
        if not isinstance(table, Table) or column not in table.header:
            continue
        for cells in table.records():
            row = rows.setdefault(cells["zone"], ZoneRow(name=cells["name"], code=cells["code"], figures={}))
            if cells[column] is not None:
                row.figures[name] = Figure(value=cells[column], unit=table.units.get(column), evidence=step)
    return list(rows.values())
