"""The figures and tables that describe a raster: over zones, in a footprint, or under points."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries, Geometry, Ints
from aftermap.core.errors import InputError
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.overlap import require_near
from aftermap.layers.cards import Card, Column
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.layers.vocabulary import YEAR
from aftermap.perception.computed import first_band_notes, require_one_measure
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import intersect, touching
from aftermap.spatial.regions import outline
from aftermap.spatial.zonal import Described, as_stored, describe_ground, describe_values
from aftermap.spatial.zones import zones_of

_STATISTICS = ("mean", "min", "max", "sum", "std", "median", "percentile")
_TEXT = Column("text")


def foresee_figures(raster: Card, zones: Card | None, footprint: Card | None) -> Card:
    require_one_measure(raster)
    if zones is not None and zones.geometry == "line":
        raise InputError(f"{zones.name}: holds lines. Make a buffer around them, and give that as `footprint`.")
    figures = dict.fromkeys(_STATISTICS, Card(kind="figure", unit=raster.unit))
    figures |= {"observed_pct": Card(kind="figure", unit="%"), "commonest": Card(kind="figure")}
    figures |= dict.fromkeys((*_position_names(raster), "max_position"), Card(kind="figure"))
    value = {"value": Column("number", raster.unit)}
    peak = Card(kind="features", frame=raster.frame, geometry="point", columns=value, measure="value")
    if zones is not None and zones.geometry == "point":
        columns = {**zones.columns, **value, **({"class": _TEXT} if _holds_classes(raster) else {})}
        tables = {"rows": replace(zones, columns=columns, measure="value", labels=None)}
        return Card(kind="record", fields=figures | {"peak": peak} | tables)
    keys, names = {"name": _TEXT}, ["rows"]
    if zones is not None:
        keys, names = {"zone": _TEXT, "name": _TEXT, "code": _TEXT}, ["rows", "by_zone"]
    elif footprint is not None:
        keys, names = {"band": Column("text", levels=footprint.legend, ordered=True)}, ["rows", "by_band"]
    numbers = {name: Column("number", unit) for name, unit in _units(raster).items()}
    columns = keys | ({"commonest": _TEXT} if _holds_classes(raster) else {}) | numbers
    rows = Card(kind="table", columns=columns, measure=_measure(raster))
    return Card(kind="record", fields=figures | {"peak": peak} | dict.fromkeys(names, rows))


def raster_figures(
    raster: Raster,
    *,
    zones: Features | None = None,
    footprint: Footprint | None = None,
    area: Raster | Features | None = None,
    percent: float = 90,
    runner: Runner = IN_PROCESS,
) -> Record:
    """The figures are of all the ground that the rows cover."""
    card = raster.card()
    foresee_figures(card, zones.card() if zones is not None else None, footprint.card() if footprint else None)
    boundary = outline(area, runner=runner) if area is not None else None
    if footprint is not None:
        require_near(raster, footprint)
        if footprint.area is not None:
            boundary = footprint.area if boundary is None else shapely.intersection(boundary, footprint.area)
    notes = first_band_notes(raster)
    tables: dict[str, Table]
    if zones is not None and zones.geometry_type == "point":
        rows = _under_points(raster, zones, footprint, boundary, runner)
        described, tables = describe_values(rows.rows["value"].to_numpy(), percent=percent), {"rows": rows}
        peak = rows.geometries[described.rows["peak"].dropna().astype(int)]
    else:
        keys, shapes, groups, zone_notes = _ground(raster, zones, footprint, boundary)
        described = describe_ground(raster, shapes, groups, len(keys), percent=percent, runner=runner)
        names = ["rows", *(["by_zone"] if zones is not None else ["by_band"] if footprint else [])]
        tables = dict.fromkeys(names, _table(raster, keys, described))
        peak = _cell_centres(raster, described.rows["peak"].tail(1).dropna().to_numpy(dtype=np.int64))
        notes += [*zone_notes, *_method_notes(raster, described)]
    whole = described.rows.iloc[-1]
    figures = _figures(raster, whole, peak)
    peak_rows = pd.DataFrame({"value": np.full(len(peak), whole["max"]), "geometry": peak})
    units = {"value": raster.unit} if raster.unit else {}
    figures["peak"] = Features(name="peak", rows=peak_rows, units=units, measure="value", frame=raster.frame)
    return Record(fields={**figures, **tables}, assumptions=tuple(notes), warnings=tuple(_doubts(raster, whole)))


def _holds_classes(raster: Card) -> bool:
    return bool(raster.legend) or raster.role == "land_cover" or raster.unit == YEAR


def _why_not(raster: Card, statistic: str) -> str | None:
    if _holds_classes(raster):
        return f"{raster.name} holds classes or years, not amounts. Measure them with footprint and hazard_area."
    if statistic == "sum" and raster.unit != "people" and raster.role != "population":
        return f"Only counts add up, and {raster.name} holds {raster.unit or 'values of no known unit'}."
    if raster.role == "aspect":
        return "Bearings go round in a circle, so they have no mean, order or extreme."
    return None


def _units(raster: Card) -> dict[str, str | None]:
    return {name: raster.unit for name in _STATISTICS if not _why_not(raster, name)} | {"observed_pct": "%"}


def _measure(raster: Card) -> str | None:
    return next((name for name in ("sum", "mean") if not _why_not(raster, name)), None)


def _position_names(raster: Card) -> tuple[str, str]:
    return ("max_x", "max_y") if raster.frame and raster.frame.pixels else ("max_longitude", "max_latitude")


def _class_names(raster: Raster, values: np.ndarray) -> list[str | None]:
    return [None if np.isnan(value) else raster.legend.get(int(value), f"{value:g}") for value in values]


def _ground(
    raster: Raster, zones: Features | None, footprint: Footprint | None, boundary: Geometry | None
) -> tuple[pd.DataFrame, Geometries, Ints, tuple[str, ...]]:
    """The columns that name each row, and the shapes with the row of each."""
    notes: tuple[str, ...] = ()
    groups: Ints
    if zones is not None:
        split = zones_of(zones, area=boundary)
        named = {"zone": split.labels, "name": split.names, "code": split.codes}
        keys = pd.DataFrame({name: pd.array(list(texts), dtype="str") for name, texts in named.items()})
        shapes, groups, notes = split.shapes, np.arange(len(split)), split.assumptions
        if not shapely.intersects(shapes, raster.grid.outline()).any():
            raise InputError(
                f"{zones.title}: does not overlap {raster.title}. Check that it is the right file and CRS."
            )
        if footprint is not None:
            groups, _, shapes = intersect(shapes, footprint.pieces)
    elif footprint is not None:
        keys = pd.DataFrame({"band": pd.Categorical(footprint.legend, footprint.legend, ordered=True)})
        shapes, groups = footprint.pieces, footprint.classes.astype(int)
    else:
        if boundary is not None and not shapely.intersects(boundary, raster.grid.outline()):
            raise InputError(f"{raster.title}: does not overlap the area. Check that it is the right file and CRS.")
        keys = pd.DataFrame({"name": pd.array(["all"], dtype="str")})
        return keys, np.array([boundary], dtype=object), np.zeros(1, dtype=int), notes
    if boundary is not None:
        owner, _, shapes = intersect(shapes, np.array([boundary]))
        groups = groups[owner]
    return keys, shapes, groups, notes


def _table(raster: Raster, keys: pd.DataFrame, described: Described) -> Table:
    card, found = raster.card(), described.rows.iloc[:-1]
    if _holds_classes(card):
        keys = keys.assign(commonest=pd.array(_class_names(raster, found["commonest"].to_numpy()), dtype="str"))
    units = _units(card)
    rows = pd.concat([keys, found[list(units)]], axis=1)
    return Table(rows=rows, units={name: unit for name, unit in units.items() if unit}, measure=_measure(card))


def _under_points(
    raster: Raster, points: Features, footprint: Footprint | None, boundary: Geometry | None, runner: Runner
) -> Features:
    kept = np.ones(len(points), dtype=bool)
    if footprint is not None:
        kept &= footprint.classify(points.geometries) >= 0
    if boundary is not None:
        kept &= touching(points.geometries, np.array([boundary]))
    x, y = shapely.bounds(shapely.point_on_surface(points.geometries[kept]))[:, :2].T
    values = as_stored(raster.sample(x, y, runner=runner))
    rows = points.rows[kept].reset_index(drop=True).assign(value=values)
    if _holds_classes(raster.card()):
        rows["class"] = pd.array(_class_names(raster, values), dtype="str")
    units = {name: unit for name, unit in {**points.units, "value": raster.unit}.items() if unit}
    return replace(points, rows=rows, units=units, measure="value", assumptions=(), warnings=())


def _cell_centres(raster: Raster, cells: Ints) -> Geometries:
    centres = []
    for row, col in zip(*np.divmod(cells, raster.grid.shape[1]), strict=True):
        x, y = raster.grid.to_frame(col + 0.5, row + 0.5)
        centres.append(shapely.Point(x if raster.frame.pixels or abs(x) <= 180 else (x + 180) % 360 - 180, y))
    return np.array(centres, dtype=object)


def _figures(raster: Raster, whole: pd.Series, peak: Geometries) -> dict[str, Value]:
    card, nothing = raster.card(), None
    if np.isnan(whole["observed_pct"]):
        nothing = f"There is no ground to measure {raster.title} on: nothing is affected."
    elif np.isnan(whole["mean"]):
        nothing = f"{raster.title} has no value there."

    def figure(value: float | str | None, unit: str | None, reason: str | None) -> Quantity:
        return Quantity(value=None if reason else value, unit=unit, reason=reason)

    figures: dict[str, Value] = {
        name: figure(float(whole[name]), raster.unit, _why_not(card, name) or nothing) for name in _STATISTICS
    }
    figures["observed_pct"] = figure(
        float(whole["observed_pct"]), "%", nothing if pd.isna(whole["observed_pct"]) else None
    )
    amounts = None if _holds_classes(card) else f"{raster.title} holds amounts, not classes."
    figures["commonest"] = figure(_class_names(raster, np.array([whole["commonest"]]))[0], None, amounts or nothing)
    position = shapely.get_coordinates(peak)[0].tolist() if len(peak) else [np.nan, np.nan]
    for name, coordinate in zip(_position_names(card), position, strict=True):
        figures[name] = figure(coordinate, None, _why_not(card, "max") or nothing)
    written = _written(position[0], position[1], pixels=raster.frame.pixels) if len(peak) else None
    figures["max_position"] = figure(written, None, _why_not(card, "max") or nothing)
    return figures


def _written(x: float, y: float, *, pixels: bool) -> str:
    """As text, because figures are shown to three digits, and that would move a place by kilometres."""
    if pixels:
        return f"x {x:g}, y {y:g}"
    return f"{abs(y):.4f} {'S' if y < 0 else 'N'}, {abs(x):.4f} {'W' if x < 0 else 'E'}"


def _method_notes(raster: Raster, described: Described) -> list[str]:
    notes = ["In the statistics of a raster, each cell counts by the share of it that is covered."]
    if described.steps:
        notes.append(f"{raster.title}: medians and percentiles are right to 1/{described.steps:,} of the range.")
    return notes


def _doubts(raster: Raster, whole: pd.Series) -> list[str]:
    doubts = []
    if whole["observed_pct"] < 90:
        doubts.append(f"{raster.title}: has a value on only {whole['observed_pct']:.0f} % of the ground measured.")
    bounds = raster.grid.bounds()
    if bounds and bounds[3] - bounds[1] > 15 and _measure(raster.card()) == "mean":
        doubts.append(f"{raster.title}: spans many latitudes, and its cells count alike even if their areas differ.")
    return doubts
