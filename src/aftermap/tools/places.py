"""Tools that find places, measure distance, and make new ground out of old."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from aftermap.grid.frames import EARTH
from aftermap.impact.proximity import distances_to, measure_of
from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Record
from aftermap.plans.tool import Mistake, Setting, Takes, tool
from aftermap.spatial import zoning
from aftermap.spatial.combining import AREA, BUFFER, INSIDE, WITHIN, Overlay, buffer_of, footprint_of_shapes, overlay_of
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of, find_in, place_at, require_position_near
from aftermap.tables.columns import card_with_columns, noun_of

_Position: TypeAlias = Annotated[list[Annotated[float, Field(allow_inf_nan=False)]], Field(min_length=2, max_length=2)]
_Ground: TypeAlias = Annotated[Footprint | Features, Takes("A footprint, or polygons.", geometry="polygon")]
_Side: TypeAlias = Annotated[int, Field(ge=1, le=300, description="For a grid without `cell_m`.")]
_TEXT, _NUMBER = Column("text"), Column("number")


def _foresee_place(layers: list[Card] | None, **_: Any) -> Card:
    frame = (layers[0].frame if layers else None) or EARTH
    columns = dict.fromkeys(("name", "code", "layer"), _TEXT) | dict.fromkeys(axes_of(frame), _NUMBER)
    return Card(kind="features", role="places", frame=frame, geometry="mixed", columns=columns)


@tool(foresee=_foresee_place)
def find_place(
    name: Annotated[
        str, Field(min_length=1, max_length=300, description="A name, a code, or 'longitude, latitude' in degrees.")
    ],
    layers: Annotated[list[Features] | None, Takes("Where to look. Of namesakes at one spot, the first wins.")] = None,
) -> Features:
    """One place, facility, street or zone by its name, whatever the case and accents. A name that is unknown or could
    mean several is refused with the candidates."""
    return find_in(name, layers or [])


def _foresee_buffer(of: Card | list[float], **_: Any) -> Card:
    frame, date = (of.frame, of.date) if isinstance(of, Card) else (EARTH, None)
    return Card(kind="footprint", role=BUFFER, frame=frame, date=date, legend=(WITHIN,))


@tool(foresee=_foresee_buffer)
def buffer(
    of: Annotated[Features | Footprint | _Position, Takes("Features, a footprint, or [longitude, latitude].")],
    distance_m: Annotated[float, Field(gt=0, le=1_000_000, description="In a straight line, in metres.")],
) -> Footprint:
    """The ground within a distance of something, its own ground included. Pass it to `exposure` for what lies within
    that distance, or to `overlay`."""
    return buffer_of(place_at(of) if isinstance(of, list) else of, distance_m)


def _foresee_overlay(first: Card, second: Card, how: Overlay) -> Card:
    first, second = (
        card
        if card.kind == "footprint"
        else Card(kind="footprint", role=AREA, frame=card.frame, date=card.date, legend=(INSIDE,))
        for card in (first, second)
    )
    if how != "union":
        return first
    if (first.role, first.legend) == (second.role, second.legend):
        return replace(first, unit=None)
    return replace(first, role=first.role if first.role == second.role else AREA, legend=(INSIDE,), unit=None)


@tool(foresee=_foresee_overlay)
def overlay(
    first: _Ground,
    second: _Ground,
    how: Annotated[Overlay, Field(description="Ground in both, in either, or in the first only.")] = "intersect",
) -> Footprint:
    """A footprint from two, in the classes of the first. Where the result depends on ground that was not observed,
    it is not observed."""
    one, other = (footprint_of_shapes(each) if isinstance(each, Features) else each for each in (first, second))
    return overlay_of(one, other, how)


def _foresee_nearest(layer: Card, **_: Any) -> Card:
    added = {"distance_m": Column("number", "m"), "nearest": _TEXT}
    if (measure := measure_of(layer.role, layer.measure, list(layer.columns))) is None:
        added["count"] = Column("number", noun_of(layer.role))
    metres, name = Card(kind="figure", unit="m"), Card(kind="figure")
    rows = card_with_columns(layer, added, measure=measure or "count")
    return Card(
        kind="record", fields={"distance_m": metres, "farthest_m": metres, "name": name, "nearest": name, "rows": rows}
    )


@tool(foresee=_foresee_nearest)
def nearest(
    layer: Annotated[Features, Takes("The features to measure from.")],
    to: Annotated[Features | Footprint | _Position, Takes("Features, a footprint, or [longitude, latitude].")],
) -> Record:
    """The straight distance from each feature to the nearest part of `to`; 0 inside it. Gives `rows` (the layer with
    `distance_m` and `nearest`) to filter and total, `farthest_m`, and of the closest feature its `name`, `distance_m`
    and what it is `nearest` to."""
    if isinstance(to, list):
        to = place_at(to, layer.frame)
        require_position_near(to, [layer])
    return distances_to(layer, to)


def _foresee_zones(over: Card, how: str, rows: int, columns: int, cell_m: float | None, **_: Any) -> Card:
    zones = Card(kind="features", role="zones", frame=over.frame, geometry="polygon")
    if cell_m is not None and how != "grid":
        raise Mistake("`cell_m` applies only to how='grid'.")
    if how == "clusters":
        if over.kind == "raster":
            raise Mistake("clusters are made of features or of a footprint's patches, not of a raster.")
        own = {"name": _TEXT, "count": _NUMBER} | dict.fromkeys(axes_of(over.frame or EARTH), _NUMBER)
        return replace(zones, columns=own, measure="count")
    labels = zoning.QUADRANTS if how == "quadrants" else None if cell_m else tuple(zoning.cell_names(rows, columns))
    return replace(zones, columns={"name": _TEXT, "row": _NUMBER, "column": _NUMBER}, labels=labels)


@tool(foresee=_foresee_zones)
def make_zones(
    over: Annotated[Raster | Features | Footprint, Takes("The ground to divide, or the features to cluster.")],
    how: Annotated[Literal["grid", "quadrants", "clusters"], Field(description="The kind of zone.")] = "grid",
    rows: _Side = 4,
    columns: _Side = 4,
    cell_m: Annotated[float | None, Field(gt=0, le=1_000_000, description="The side of a square cell.")] = None,
    cluster_within_m: Annotated[
        float,
        Field(gt=0, le=100_000, description="Features this close to each other are in one cluster, in metres."),
        Setting("Aftermap's choice: across a street and its gardens."),
    ] = 50,
    cluster_min_count: Annotated[
        int,
        Field(ge=1, description="Fewer features than this are no cluster."),
        Setting("Aftermap's choice: more than a pair of neighbours."),
    ] = 3,
) -> Features:
    """Polygons to pass as `zones`: a grid (R1C1 is north-west), quadrants (north-west, north-east, south-west,
    south-east), or clusters with their `count`, largest first."""
    if how == "clusters" and not isinstance(over, Raster):
        return zoning.clusters_of(over, cluster_within_m, cluster_min_count)
    if how == "quadrants":
        return zoning.quadrants_over(over)
    return zoning.squares_over(over, cell_m) if cell_m else zoning.grid_over(over, rows, columns)
