"""One figure for each zone, for a map of zone totals or a ranking."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, sum_by
from aftermap.layers.table import Table
from aftermap.reports.display import label
from aftermap.reports.ground import unobserved_ground
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary, ZoneRow
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import intersect
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, Zones, zones_of

# The first of these that the zones have is mapped and ranked.
_HEADLINES = ("people_exposed", "buildings_exposed", "buildings_damaged", "places_exposed", "affected_area_km2")
_LEAST_OBSERVED_PCT = 1e-4


@dataclass(frozen=True, eq=False)
class ZoneValues:
    heading: str
    unit: str | None
    names: list[str]
    # NaN where they are not known.
    values: Floats
    observed_pct: Floats
    # Within the assessed area; None for a zone that has no outline.
    shapes: Geometries
    # The figure for what lies in no zone.
    elsewhere: float = 0

    @property
    def unobserved(self) -> Bools:
        """Zones whose zero says nothing."""
        return (self.observed_pct < _LEAST_OBSERVED_PCT) & ~(np.abs(self.values) > 0)

    @property
    def worst_first(self) -> list[int]:
        known = np.flatnonzero(np.isfinite(self.values) & ~self.unobserved)
        return known[np.argsort(-self.values[known], kind="stable")].tolist()


def headline_figure(summary: Summary) -> str | None:
    return next((name for name in _HEADLINES if any(name in row.figures for row in summary.zones)), None)


def from_summary(scene: Scene, summary: Summary, figure: str | None) -> ZoneValues | None:
    rows, remainders = summary.zones[:-2], summary.zones[-2:]
    if figure is None or not any(figure in row.figures for row in rows):
        return None
    shapes = np.full(len(rows), None, dtype=object)
    if (zones := _zones(scene)) is not None:
        own, theirs = [(row.name, row.code) for row in rows], list(zip(zones.names, zones.codes, strict=True))
        # Namesakes without a code can be told apart only by their order.
        uses = Counter(theirs)
        found = {key: shape for key, shape in zip(theirs, zones.shapes, strict=True) if uses[key] == 1}
        shapes[:] = zones.shapes if own == theirs else [found.get(key) for key in own]
    observed = _column(rows, "observed_pct")
    if figure == "buildings_damaged":
        observed[(_column(rows, "buildings_graded") == 0) & (_column(rows, "buildings_ungraded") > 0)] = 0
    unit = next(row.figures[figure].unit for row in rows if figure in row.figures)
    names, elsewhere = [row.name for row in rows], float(np.nansum(_column(remainders, figure)))
    return ZoneValues(label(figure, summary.hazard), unit, names, _column(rows, figure), observed, shapes, elsewhere)


def from_table(scene: Scene, table: Table, key: str, column: str, heading: str) -> ZoneValues:
    """Rows are named by the column `key`."""
    remainder = table.rows[key].isin((OUTSIDE, UNLOCATED)).to_numpy()
    rows, names = table.rows[~remainder], [str(name) for name in table.rows[key][~remainder]]
    shapes, observed = np.full(len(rows), None, dtype=object), np.full(len(rows), np.nan)
    if key == "zone" and (zones := _zones(scene)) is not None:
        found = dict(zip(zones.labels, zones.shapes, strict=True))
        shapes[:] = [found.get(name) for name in names]
    if "observed_pct" in rows:
        observed = _numbers(rows["observed_pct"])
    elif scene.footprint is not None and shapely.is_geometry(shapes).any():
        entire = dict(zip(scene.zones.labels(), scene.zones.geometries, strict=True)) if scene.zones else {}
        observed = _observed_pct(shapes, np.array([entire.get(name) for name in names]), scene.footprint)
    elif {"exposed", "unexposed", "unobserved"} <= set(rows):
        observed[_numbers(rows["exposed"] + rows["unexposed"]) < 1e-9 * _numbers(rows["unobserved"])] = 0
    elsewhere = float(np.nansum(_numbers(table.rows[column][remainder])))
    return ZoneValues(heading, table.units.get(column), names, _numbers(rows[column]), observed, shapes, elsewhere)


def _zones(scene: Scene) -> Zones | None:
    if not scene.zones:
        return None
    area = scene.footprint.area if scene.footprint is not None else None
    zones = zones_of(scene.zones, area=area)
    return zones if area is None else replace(zones, shapes=shapely.intersection(zones.shapes, area))


def _observed_pct(shapes: Geometries, entire: Geometries, footprint: Footprint) -> Floats:
    """Of each entire zone, as in the report."""
    measure: Callable[[Geometries], Floats] = shapely.area if footprint.frame.pixels else footprint.metric.areas
    located = shapely.is_geometry(shapes) & shapely.is_geometry(entire)
    whole = shapes[located]
    covered = whole if footprint.extent is None else shapely.intersection(whole, footprint.extent)
    owner, _, hidden = intersect(covered, unobserved_ground(footprint))
    observed = np.full(len(shapes), np.nan)
    seen = measure(covered) - sum_by(owner, measure(hidden), len(whole))
    observed[located] = np.clip(100 * seen / np.maximum(measure(entire[located]), 1e-12), 0, 100)
    return observed


def _numbers(column: pd.Series) -> Floats:
    return np.array(column.to_numpy(dtype=float, na_value=np.nan))


def _column(rows: list[ZoneRow], name: str) -> Floats:
    return np.array([row.figures[name].value if name in row.figures else np.nan for row in rows], dtype=float)
