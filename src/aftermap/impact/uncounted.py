"""Zones for which the population layer has no count. Their figures are unknown, which is not the same as zero."""

from dataclasses import replace

import numpy as np
import shapely

from aftermap.core.arrays import sum_by
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Record
from aftermap.spatial.polygons import intersect
from aftermap.spatial.zones import Zones

_WHOLE_SHARE = 0.999


def uncounted_zones(population: Raster | Features, zones: Zones | None) -> list[str]:
    """The labels of those that lie within polygons without a count."""
    if zones is None or isinstance(population, Raster) or population.measure != "people":
        return []
    if not (unknown := population.column("people").isna().to_numpy()).any():
        return []
    zone, _, parts = intersect(zones.shapes, population.geometries[unknown])
    covered = sum_by(zone, shapely.area(parts), len(zones))
    return [zones.labels[at] for at in np.flatnonzero(covered > _WHOLE_SHARE * shapely.area(zones.shapes))]


def without_figures_for(labels: list[str], result: Record) -> Record:
    """With no amounts for those zones in its table by zone, and none to be had from its rows."""
    if not labels or not isinstance(table := result.fields.get("by_zone"), Table):
        return result
    unknown = table.rows["zone"].isin(labels)
    rows = table.rows.assign(**{name: table.rows[name].mask(unknown) for name in table.units})
    changed = {"by_zone": table.changed(rows=rows), "rows": result.fields["rows"].changed(unknown_zones=tuple(labels))}
    return replace(result, fields={**result.fields, **changed})
