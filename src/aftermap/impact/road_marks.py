"""Closing and reopening the stretches of a network that a user marked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from aftermap.core.arrays import Ints
from aftermap.core.text import counted, listing
from aftermap.spatial.segments import TOLERANCE

if TYPE_CHECKING:
    from aftermap.impact.network import Network

# A mark is cut from the road's own line, so it lies on it but for rounding.
_ON_ROAD_DEGREES, _ON_ROAD_PIXELS = 5 * TOLERANCE, 0.01


def apply_marks(network: "Network", marks: Sequence[Mapping[str, Any]], cause: int) -> "Network":
    reach = _ON_ROAD_PIXELS if network.frame.pixels else _ON_ROAD_DEGREES
    lines = [shapely.LineString(mark["line"]) for mark in marks]
    network = _split_at_ends(network, lines, reach)
    edges, speeds = (
        {name: column.to_numpy().copy() for name, column in network.edges.items()},
        network.of_ways("speed_kmh"),
    )
    named: dict[str, list[str]] = {"closed": [], "open": [], "lost": []}
    for mark, line in zip(marks, lines, strict=True):
        along = _edges_along(network, line, reach)
        if mark["state"] == "closed":
            edges["cause"][along], edges["speed_kmh"][along] = cause, 0
        else:
            reopened = along[edges["cause"][along] >= 0]
            edges["cause"][reopened], edges["speed_kmh"][reopened] = -1, speeds[reopened]
        edges["unverified"][along] = edges["unobserved"][along] = False
        named[mark["state"] if len(along) else "lost"].append(_described(mark, line))
    wording = {
        "closed": "Marked closed by the user, whatever the maps show",
        "open": "Marked open by the user, whatever the maps show, and driven at the usual speed where it was closed",
        "lost": "Marked by the user, but on no road of this network, and so without effect",
    }
    warnings = [
        f"{wording[state]}: {counted(len(names), 'stretch', 'stretches')} of road: {listing(names, limit=12)}."
        for state, names in named.items()
        if names
    ]
    return replace(network, edges=network.edges.assign(**edges)).noting(warnings=warnings)


def _described(mark: Mapping[str, Any], line: shapely.LineString) -> str:
    middle = line.interpolate(0.5, normalized=True)
    note = f"; {mark['note']}" if mark.get("note") else ""
    return f"{mark.get('name') or 'an unnamed road'} (at {middle.x:.5f}, {middle.y:.5f}{note})"


def _edges_near(network: "Network", shape: shapely.Geometry, reach: float) -> Ints:
    start, end, bounds = network.graph.segments.start, network.graph.segments.end, np.array(shape.bounds)
    overlaps = (np.maximum(start, end) >= bounds[:2] - reach) & (np.minimum(start, end) <= bounds[2:] + reach)
    return np.flatnonzero(overlaps.all(axis=1))


def _edges_along(network: "Network", line: shapely.LineString, reach: float) -> Ints:
    near = _edges_near(network, line, reach)
    part = network.graph.segments[near]
    on = [
        shapely.dwithin(shapely.points(at), line, reach) for at in (part.start, (part.start + part.end) / 2, part.end)
    ]
    # A crumb of a side road at a junction is near the line too, but does not advance along it.
    first, last = (shapely.line_locate_point(line, shapely.points(at)) for at in (part.start, part.end))
    return near[np.all(on, axis=0) & (np.abs(last - first) > 0.9 * np.hypot(*(part.end - part.start).T))]


def _split_at_ends(network: "Network", lines: Sequence[shapely.LineString], reach: float) -> "Network":
    edges, fractions = [], []
    for end in (shapely.get_point(line, at) for line in lines for at in (0, -1)):
        part = network.graph.segments[near := _edges_near(network, end, reach)]
        drawn = shapely.linestrings(np.stack([part.start, part.end], axis=1))
        on = shapely.dwithin(drawn, end, reach)
        edges.append(near[on])
        fractions.append(shapely.line_locate_point(drawn[on], end, normalized=True))
    return network.split(np.concatenate(edges), np.concatenate(fractions))[0]
