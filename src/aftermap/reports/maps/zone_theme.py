"""The map of zone totals."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, no_geometries
from aftermap.reports.display import amount, isolated, shown, unit_sign
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Fill, Lines, Map, MapLayer, Names
from aftermap.reports.maps.furniture import round_down
from aftermap.reports.maps.symbols import GROUND, LIMITS
from aftermap.reports.maps.themes import sheet_of
from aftermap.reports.maps.zone_values import ZoneValues
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary

_LONGEST_NAME = 24


def zone_map(scene: Scene, summary: Summary, zones: ZoneValues | None) -> Map | None:
    """None with fewer than two zones to compare."""
    if zones is None or (located := shapely.is_geometry(zones.shapes)).sum() < 2:
        return None
    group = zones.heading + (f" ({sign})" if (sign := unit_sign(zones.unit)) else "")
    unseen, unknown = zones.shapes[zones.unobserved], zones.shapes[np.isnan(zones.values) & ~zones.unobserved]
    layers = (
        *symbols.backdrop(scene),
        Fill(_ungoverned(scene), "In no zone", group, colour="#dfe8dc"),
        *_classes(zones, group),
        Fill(unknown, "No figure", group, colour="#d9dce0"),
        *([symbols.not_observed(scene.footprint, veiled=False)] if scene.footprint is not None else []),
        Fill(unseen, "Zone not observed", group, colour=palette.VEIL, hatch=palette.DARK),
        *symbols.limits(replace(scene, zones=None)),
        Lines(zones.shapes, "Zone", LIMITS, colour=palette.DARK, width=0.6),
        _names(zones),
    )
    if (sheet := sheet_of(scene, summary, f"{zones.heading} by zone", (), layers)) is None:
        return None
    notes = ["A zone's figure is for its observed part within the assessed area."]
    notes += [f"In no zone: {amount(zones.elsewhere, zones.unit)}."] * bool(zones.elsewhere and zones.unit != "%")
    worst = [at for at in zones.worst_first[:3] if zones.values[at] > 0]
    highest = " · ".join(f"{isolated(zones.names[at])}: {amount(float(zones.values[at]), zones.unit)}" for at in worst)
    bounded = scene.footprint is not None and (scene.footprint.extent or scene.footprint.area) is not None
    focus = sheet.focus if bounded else zones.shapes[located]
    subtitle = f"Highest. {highest}" if worst else "None in any zone that was observed."
    return replace(sheet, subtitle=subtitle, focus=focus, groups=(group, GROUND, LIMITS), notes=(*notes, *sheet.notes))


def _ungoverned(scene: Scene) -> Geometries:
    """The assessed ground that no zone covers, which must not pass for a zone with nothing."""
    if scene.footprint is None or scene.footprint.area is None or not scene.zones:
        return no_geometries()
    area = scene.footprint.area
    rest = shapely.difference(area, shapely.union_all(shapely.intersection(scene.zones.geometries, area)))
    return np.array([rest]) if rest.area > 1e-3 * area.area else no_geometries()


def class_edges(values: Floats) -> list[float]:
    """Round limits between at most five classes of these positive values, which then hold similar numbers of zones."""
    if not len(values):
        return []
    for rounded in (round_down, lambda value: float(f"{value:.2g}")):
        cuts = {float(f"{rounded(x):.6g}") for x in np.quantile(values, (0.25, 0.5, 0.72, 0.9), method="higher")}
        edges = sorted(edge for edge in cuts if values.min() < edge <= values.max())
        if len(edges) >= min(2, len(np.unique(values)) - 1):
            break
    return edges


def _classes(zones: ZoneValues, group: str) -> Iterator[MapLayer]:
    values = np.where(zones.unobserved, np.nan, zones.values)
    yield Fill(zones.shapes[values < 0], "Below 0", group, colour=palette.WATER_RAMP[1])
    yield Fill(zones.shapes[values == 0], "0", group, colour=palette.NONE_IN_ZONE)
    edges = class_edges(values[values > 0])
    steps = np.linspace(0, 1, len(edges) + 1) if edges else [0.5]
    for (low, high), step in zip(pairwise([0, *edges, np.inf]), steps, strict=True):
        if high == np.inf:
            text = f"{low:,.10g} or more" if low else "More than 0"
        else:
            text = f"{low:,.10g} to under {high:,.10g}" if low else f"Under {high:,.10g}"
        chosen = (values > 0) & (values >= low) & (values < high)
        yield Fill(zones.shapes[chosen], text, group, colour=palette.blend(palette.ZONE_RAMP, step))


def _names(zones: ZoneValues) -> Names:
    order = [*zones.worst_first, *np.flatnonzero(zones.unobserved).tolist()]
    unobserved, texts = zones.unobserved, list[str | None]()
    for at in order:
        name = zones.names[at]
        figure = "not observed" if unobserved[at] else shown(float(zones.values[at]), zones.unit)
        texts.append(f"{name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + '…'}: {figure}")
    return Names(geometries=shapely.point_on_surface(zones.shapes[order]), texts=texts, size=7.5, dots=False)
