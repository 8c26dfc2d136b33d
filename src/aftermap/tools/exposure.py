"""Tools that measure a footprint and what lies in it."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from aftermap.grid.frames import EARTH
from aftermap.impact.breakdown import STATE_FIELDS, breakdown
from aftermap.impact.exposure import (
    BuildingRule,
    exposed_features,
    exposed_ground,
    exposed_lines,
    exposed_people,
    moved_aside,
)
from aftermap.impact.overlap import missing_the_hazard, require_near
from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record
from aftermap.layers.vocabulary import VEHICLE_ROAD_CLASSES
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.plans.workspace import Workspace
from aftermap.spatial import regions
from aftermap.spatial.footprint import STATES, Footprint
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, Zones, zones_of
from aftermap.tools.parameters import Hazard, RoadClasses, ZoneLayer

_ALSO_AT_SEA = ("earthquake", "air pollution")
_SEA_COUNTS = "Areas include any sea or lake that the map covers. To count land alone, give the land as the area layer."
_COUNTED_ROLES = ("buildings", "facilities", "shelters", "places")


def _foresee_breakdown(rows: Card, hazard: Card, zones: Card | None, measure: str, unit: str) -> Card:
    number = Column("number", unit)
    added = {"state": Column("text", levels=STATES), "band": Column("text", levels=hazard.legend, ordered=True)}
    if zones:
        added["zone"] = Column("text", levels=None if zones.labels is None else (*zones.labels, OUTSIDE, UNLOCATED))
    own = {new: rows.columns[old] for old, new in moved_aside(rows.columns).items()}
    rows = replace(rows, columns=own | added | {measure: number}, measure=measure, labels=None)
    states = dict.fromkeys(STATE_FIELDS.values(), number)
    tables = {"by_band": {"band": added["band"], "exposed": number}}
    if "kind" in own:
        tables["by_kind"] = {"kind": own["kind"], **states}
    if zones:
        observed = {"observed_pct": Column("number", "%")} if measure == "area_km2" else {}
        tables["by_zone"] = {
            "zone": added["zone"],
            "name": Column("text"),
            "code": Column("text"),
            **states,
            **observed,
        }
    fields = dict.fromkeys([*states, "total"], Card(kind="figure", unit=unit)) | {"rows": rows}
    fields |= {name: Card(kind="table", columns=columns, measure="exposed") for name, columns in tables.items()}
    return Card(kind="record", fields=fields)


def _zones(layer: Features | None, hazard: Footprint) -> Zones | None:
    if layer is None:
        return None
    require_near(layer, hazard)
    return zones_of(layer, area=hazard.area)


def _zone_doubts(layer: Features | None, hazard: Footprint) -> list[str]:
    return [] if layer is None else missing_the_hazard(layer, hazard)


def _foresee_area(hazard: Card, zones: Card | None) -> Card:
    return _foresee_breakdown(Card(kind="table"), hazard, zones, "area_km2", "km2")


@tool(foresee=_foresee_area)
def hazard_area(workspace: Workspace, hazard: Hazard, zones: ZoneLayer = None) -> Record:
    """The ground that a hazard covers, in km2. Gives the figures `exposed`, `unexposed`, `unobserved` and `total`,
    the tables `by_band` and `by_zone`, and `rows` to filter and group by state, band and zone."""
    split = _zones(zones, hazard)
    zone_km2 = None if split is None else hazard.metric.areas(split.shapes) / 1e6
    ground = exposed_ground(hazard, zones=split, runner=workspace.runner)
    at_sea = [_SEA_COUNTS] if hazard.hazard in _ALSO_AT_SEA else []
    return breakdown(ground, split, zone_km2=zone_km2).noting(assumptions=at_sea, warnings=_zone_doubts(zones, hazard))


def _measure_of(layer: Card) -> tuple[str, str]:
    if layer.role == "population":
        return "people", "people"
    if layer.kind == "raster":
        raise Mistake(
            f"of rasters, only a population can be exposed, and `layer` is {layer.role or 'of no known role'}."
        )
    if layer.role == "roads" or (layer.geometry == "line" and layer.role not in _COUNTED_ROLES):
        return "length_km", "km"
    return "count", layer.role if layer.role in _COUNTED_ROLES else "features"


def _foresee_exposure(hazard: Card, layer: Card, zones: Card | None, **_: Any) -> Card:
    gridded = layer.role == "population" and layer.geometry != "point"
    return _foresee_breakdown(Card(kind="table") if gridded else layer, hazard, zones, *_measure_of(layer))


@tool(foresee=_foresee_exposure)
def exposure(
    workspace: Workspace,
    hazard: Hazard,
    layer: Annotated[Raster | Features, Takes("People, buildings, facilities, places, roads or other features.")],
    zones: ZoneLayer = None,
    building_rule: Annotated[
        BuildingRule,
        Field(description="Whether a polygon is exposed when it touches the hazard, or when its centroid is in it."),
        Setting("Aftermap's choice: water at one wall gets in."),
    ] = "touch",
    road_classes: RoadClasses = list(VEHICLE_ROAD_CLASSES),
) -> Record:
    """How much of a layer lies in a hazard: people, a count of features, or km of lines. Gives the figures `exposed`,
    `unexposed`, `unobserved` and `total`, the tables `by_band`, `by_zone` and `by_kind`, and `rows` to filter and
    group by state, band, zone and the layer's own columns."""
    require_near(layer, hazard)
    split = _zones(zones, hazard)
    measure, unit = _measure_of(layer.card())
    rows: Table
    if isinstance(layer, Raster) or measure == "people":
        rows = exposed_people(layer, hazard, zones=split, runner=workspace.runner)
    elif measure == "length_km":
        classes = road_classes if layer.role == "roads" else None
        rows = exposed_lines(layer, hazard, zones=split, road_classes=classes, runner=workspace.runner)
    else:
        rows = exposed_features(layer, hazard, noun=unit, zones=split, rule=building_rule, runner=workspace.runner)
    return breakdown(rows, split).noting(warnings=_zone_doubts(zones, hazard))


def _foresee_patches(hazard: Card, **_: Any) -> Card:
    numbers = {name: Column("number", unit) for name, unit in regions.patch_units(hazard.frame or EARTH).items()}
    columns = {"name": Column("text")} | numbers
    rows = Card(kind="features", frame=hazard.frame, geometry="polygon", columns=columns, measure="area_km2")
    figures = {"count": Card(kind="figure", unit="patches"), "largest": Card(kind="figure", unit="km2")}
    return Card(kind="record", fields=figures | {"rows": rows})


@tool(foresee=_foresee_patches)
def patches(workspace: Workspace, hazard: Hazard) -> Record:
    """The separate pieces of affected ground. Gives `count`, `largest` in km2, and `rows`, largest first, each
    with its area, perimeter, centroid and bounding box."""
    found = regions.patches(hazard, runner=workspace.runner)
    largest = float(found.rows["area_km2"].max()) if len(found) else None
    figures = {
        "count": Quantity(value=len(found), unit="patches"),
        "largest": Quantity(value=largest, unit="km2", reason=None if len(found) else "Nothing is affected."),
    }
    return Record(fields={**figures, "rows": found})
