"""Who a plan is made for, and their travel times on a network."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.network import Network
from aftermap.impact.origins import measure_of, origins_of
from aftermap.impact.overlap import require_near
from aftermap.impact.people import people_at_points
from aftermap.impact.stops import (
    DESTINATION_SNAP_M,
    ORIGIN_SNAP_M,
    Stops,
    coordinates_of,
    out_of_use,
    place_stops,
    require_same_frame,
    require_same_place,
)
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import UNOBSERVED
from aftermap.spatial.polygons import dissolve

_MOST_TIMES, _MOST_VISITS, _TIMES_AT_ONCE = 50_000_000, 1_000_000_000, 10_000_000


@dataclass(frozen=True)
class Rules:
    """How origins and destinations are put on a network, as in `access`."""

    origin_snap_m: float = ORIGIN_SNAP_M
    destination_snap_m: float = DESTINATION_SNAP_M
    close_destinations: bool = True
    runner: Runner = IN_PROCESS

    @property
    def note(self) -> str:
        return (
            f"Trips start on the nearest road within {self.origin_snap_m:,g} m (origin_snap_m) and end on the nearest "
            f"within {self.destination_snap_m:,g} m (destination_snap_m). The way to and from the road is neither "
            "timed nor checked."
        )


def weight_of(origins: Card) -> tuple[str, str]:
    """The column by which origins weigh, and its unit: their people where they have any, and else one each."""
    if origins.kind == "raster" and origins.role != "population":
        raise InputError(f"of rasters, only a population can be `origins`, and this is {origins.role or 'of no role'}.")
    if "people" in origins.columns and origins.columns["people"].type == "number":
        return "people", "people"
    return measure_of(origins.kind, origins.role)


def weighted_origins(
    layer: Raster | Features, network: Network, *, only_exposed: bool = False, runner: Runner = IN_PROCESS
) -> Features:
    """The origins in the assessed area, whose `measure` is their weight. The exposed are as `exposure` counts them."""
    hazard, (measure, _) = network.hazard, weight_of(layer.card())
    require_same_frame(layer, network)
    require_near(layer, hazard if hazard is not None and hazard.area is not None else network.surroundings())
    if not only_exposed:
        origins = origins_of(layer, hazard, None, runner=runner)
    elif hazard is None:
        raise InputError("The network has no hazard, so nobody is exposed. Give road_network one, or use who='all'.")
    elif layer.role == "population":
        affected = dissolve(hazard.clip(hazard.pieces)[1])
        if not len(affected):
            raise NotApplicableError(f"No ground is affected by the {hazard.hazard}, so nobody is exposed.")
        origins = people_at_points(layer, area=shapely.multipolygons(affected), zones=None, runner=runner)
        origins = _kept(origins, shapely.is_geometry(origins.geometries))
    else:
        origins = origins_of(layer, hazard, None, runner=runner)
        origins = _kept(origins, hazard.classify(origins.geometries) >= 0)
    unknown = origins.rows[measure].isna().to_numpy()
    if unknown.all():
        who = "is known to be exposed" if only_exposed else "is counted"
        raise NotApplicableError(f"{layer.title}: nobody in it {who}, so there is nobody to plan for.")
    warnings = [f"{layer.title}: left out, with no number of people: {counted(int(unknown.sum()), 'row')}."]
    return replace(
        _kept(origins, ~unknown), name=layer.title, measure=measure, warnings=tuple(warnings) * bool(unknown.any())
    )


def _kept(layer: Features, rows: Bools) -> Features:
    return replace(layer, rows=layer.rows[rows].reset_index(drop=True))


def weights(origins: Features) -> Floats:
    return origins.rows[origins.measure].to_numpy(dtype=float)


def on_network(network: Network, origins: Features, *others: Features, rules: Rules) -> tuple[Network, list[Stops]]:
    """The network with a node for each origin and for each feature of the others."""
    layers, limits = (origins, *others), (rules.origin_snap_m, *[rules.destination_snap_m] * len(others))
    for layer in layers:
        require_same_frame(layer, network)
    points = [coordinates_of(layer.geometries) for layer in layers]
    split, stops = place_stops(network, *zip(points, limits, strict=True), runner=rules.runner)
    for layer, own, placed, limit in zip(layers, points, stops, limits, strict=True):
        if len(layer) and not placed.placed.any():
            require_same_place(layer.title, own, network)
            raise NotApplicableError(
                f"{layer.title}: nothing in it lies within {limit:,g} m of a road of {network.title}."
            )
    return split, stops


def in_use(network: Network, places: Features, stops: Stops, rules: Rules) -> tuple[Bools, list[str]]:
    """Which places can be gone to, with a warning for each kind that cannot or is in doubt."""
    lost = stops.placed & rules.close_destinations & out_of_use(network, places, runner=rules.runner)
    usable, labels = stops.placed & ~lost, np.array(places.labels(), dtype=object)
    doubts = {f"left out, with no road within {rules.destination_snap_m:,g} m": ~stops.placed, "out of use now": lost}
    if network.hazard is not None:
        codes = network.hazard.classify(places.geometries)
        doubts[f"taken as usable, though touched by the {network.hazard.hazard}"] = usable & (codes >= 0)
        doubts["taken as usable, on ground that was not observed"] = usable & (codes == UNOBSERVED)
    return usable, [
        f"{places.title}: {why}: {int(which.sum()):,} of {len(labels):,} ({listing(labels[which], limit=4)})."
        for why, which in doubts.items()
        if which.any()
    ]


def times_to(network: Network, cost: Floats, ends: Ints, starts: Ints) -> Floats:
    """A row for each node of `ends`: the least cost to it from each node of `starts`."""
    from scipy.sparse.csgraph import dijkstra

    if len(ends) * len(starts) > _MOST_TIMES:
        raise InputError(
            f"{len(starts):,} origins and {len(ends):,} sites are too many to plan for at once: the limit is "
            f"{_MOST_TIMES:,} pairs. Clip the figures with --layer area=PATH, or give fewer sites."
        )
    nodes, searches = network.graph.node_count, min(len(ends), len(starts))
    if searches * nodes > _MOST_VISITS:
        raise InputError(
            f"{network.title}: {searches:,} searches over {nodes:,} nodes are too many to plan for at once: the limit "
            f"is {_MOST_VISITS:,} searches times nodes. Give fewer sites, or the roads of a smaller area."
        )
    matrix, times = network.arcs.reversed_matrix(cost), np.empty((len(ends), len(starts)))
    filled = times
    if len(starts) < len(ends) and len(ends) * nodes > _TIMES_AT_ONCE:
        matrix, filled, ends, starts = matrix.T.tocsr(), times.T, starts, ends
    step = max(1, _TIMES_AT_ONCE // nodes)
    for first in range(0, len(ends), step):
        filled[first : first + step] = dijkstra(matrix, indices=ends[first : first + step])[:, starts]
    return times


def open_edges_at(network: Network, among: Bools | bool = True) -> Ints:
    """For each node, how many open edges meet there."""
    graph, chosen = network.graph, ~network.closed & among
    return np.bincount(np.r_[graph.tail[chosen], graph.head[chosen]], minlength=graph.node_count)
