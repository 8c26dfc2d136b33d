"""Who can reach a destination by road, before the disaster and now."""

from functools import partial

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Ints, sum_by
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.network import Network
from aftermap.impact.stops import (
    DESTINATION_SNAP_M,
    ORIGIN_SNAP_M,
    coordinates_of,
    out_of_use,
    place_trips,
    require_same_frame,
    require_same_place,
)
from aftermap.impact.trips import Trips, journeys_of
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.footprint import STATES, UNOBSERVED
from aftermap.spatial.roads.buckets import bounds_of, boxes_of
from aftermap.spatial.roads.sides import codes_at
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, Zones

ACCESS = ("connected", "cut_off", "never_connected")
CONNECTED, CUT_OFF, NEVER_CONNECTED = range(3)
TRIP_UNITS = {"minutes_before": "min", "minutes": "min", "extra_minutes": "min", "km_before": "km", "km": "km"}
# A part of the network with less road than this, and under a twentieth of the largest, is probably a gap in the map.
_FRAGMENT_KM = 1.0
# Shares of the origins, and of the road outside the area, that are worth a warning.
_NOTABLE = 0.05


def access_of(
    network: Network,
    origins: Features,
    destinations: Features,
    *,
    zones: Zones | None = None,
    origin_snap_m: float = ORIGIN_SNAP_M,
    destination_snap_m: float = DESTINATION_SNAP_M,
    close_destinations: bool = True,
    runner: Runner = IN_PROCESS,
) -> Record:
    """`origins` are as `origins_of` gives them. Each goes to the destination it reaches soonest."""
    require_same_frame(destinations, network)
    sources = coordinates_of(origins.geometries) if origins.points is None else origins.points
    targets = coordinates_of(destinations.geometries)
    split, starts, ends = place_trips(network, (sources, origin_snap_m), (targets, destination_snap_m), runner=runner)
    for layer, points, stops, limit in (
        (origins, sources, starts, f"{origin_snap_m:,g} m (origin_snap_m)"),
        (destinations, targets, ends, f"{destination_snap_m:,g} m (destination_snap_m)"),
    ):
        if not stops.placed.any():
            require_same_place(layer.title, points, network)
            raise NotApplicableError(f"{layer.title}: nothing in it lies within {limit} of a road of {network.title}.")
    usable = ends.placed & ~(close_destinations & out_of_use(network, destinations, runner=runner))
    states = [(ends.placed, split.minutes_before), (usable, split.minutes)]
    before, now = runner.map(partial(journeys_of, split.arcs, starts, ends.node), states, "Finding routes")
    trips = Trips(split, origins, destinations, starts, ends, usable, before, now)

    access = np.select([now.possible, before.possible], [CONNECTED, CUT_OFF], NEVER_CONNECTED)
    rows = _rows(trips, access, sources, runner)
    figures = dict(zip(ACCESS, sum_by(access, trips.weights, len(ACCESS)).tolist(), strict=True))
    figures["total"] = float(trips.weights.sum())
    figures["relying_on_unobserved"] = trips.relying_on("unobserved")
    figures["relying_on_bridges"] = trips.relying_on("unverified")
    fields: dict[str, Value] = {
        name: Quantity(value=round(value) if origins.measure == "count" else value, unit=trips.unit)
        for name, value in figures.items()
    }
    fields |= {"rows": rows, "by_destination": _by_destination(trips)}
    if zones is not None:
        fields["by_zone"] = _by_zone(trips, access, zones)
    fields |= {"closed_roads": network.closed_roads(), "unverified_bridges": network.unverified_bridges()}
    assumptions = [
        *destinations.assumptions,
        f"Cut off means: could reach a destination in {destinations.title} by road before, and cannot now.",
        f"Trips start on the nearest road within {origin_snap_m:,g} m (origin_snap_m) and end on the nearest within "
        f"{destination_snap_m:,g} m (destination_snap_m). The way to and from the road is neither timed nor checked.",
        "A destination is out of use now if it stands where a road would be closed, or is graded unusable "
        "(close_destinations)."
        if close_destinations
        else "Every destination is taken as still in use, whatever its state (close_destinations).",
    ]
    return Record(
        fields=fields,
        assumptions=(*(zones.assumptions if zones is not None else ()), *assumptions),
        warnings=(
            *_destination_warnings(trips, destination_snap_m),
            *_origin_warnings(trips, figures, sources, origin_snap_m),
            *_connected_warnings(trips, figures, rows),
        ),
    )


def _rows(trips: Trips, access: Ints, points: Floats, runner: Runner) -> Features:
    network, origins = trips.network, trips.origins
    state = np.full(len(access), STATES.index("unobserved"))
    if network.hazard is not None:
        codes = codes_at(network.hazard, points, runner=runner)
        state = np.select(
            [codes >= 0, codes == UNOBSERVED], [STATES.index("affected"), state], STATES.index("unaffected")
        )
    before, now, labels = trips.before.minutes, trips.now.minutes, pd.array(trips.destinations.labels(), dtype="str")
    rows = origins.attributes.assign(
        access=pd.Categorical.from_codes(access, ACCESS),
        state=pd.Categorical.from_codes(state, STATES),
        destination=labels.take(trips.now.destination, allow_fill=True),
        minutes_before=before,
        minutes=now,
        # Two sums over one path may differ in the last digit.
        extra_minutes=np.where(now - before < 1e-9, 0, now - before),
        km_before=trips.before.km,
        km=trips.now.km,
    )
    units = {**origins.units, **TRIP_UNITS}
    return origins.with_attributes(rows).changed(name="access", units=units, frame=network.frame)


def _by_zone(trips: Trips, access: Ints, zones: Zones) -> Table:
    zone, count = trips.origins.column("zone").cat.codes.to_numpy(), len(zones) + 2
    rows = pd.DataFrame(
        {
            "zone": zones.column(np.arange(count)),
            "name": [*zones.names, OUTSIDE, UNLOCATED],
            "code": pd.array([*zones.codes, None, None], dtype="str"),
        }
    )
    for index in (CUT_OFF, NEVER_CONNECTED, CONNECTED):
        rows[ACCESS[index]] = _sums(trips, np.where(access == index, zone, -1), count)
    return Table(name="by_zone", rows=rows, units=dict.fromkeys(ACCESS, trips.unit), measure="cut_off")


def _by_destination(trips: Trips) -> Table:
    count = len(trips.destinations)
    rows = pd.DataFrame(
        {
            "destination": pd.array(trips.destinations.labels(), dtype="str"),
            "usable": trips.usable,
            "served_before": _sums(trips, trips.before.destination, count),
            "served": _sums(trips, trips.now.destination, count),
        }
    )
    units = dict.fromkeys(("served_before", "served"), trips.unit)
    return Table(
        name="by_destination", rows=rows[trips.ends.placed].reset_index(drop=True), units=units, measure="served"
    )


def _sums(trips: Trips, groups: Ints, count: int) -> np.ndarray:
    sums = sum_by(groups[groups >= 0], trips.weights[groups >= 0], count)
    return sums.astype(np.int64) if trips.origins.measure == "count" else sums


def _destination_warnings(trips: Trips, snap_m: float) -> list[str]:
    network, ends, title = trips.network, trips.ends, trips.destinations.title
    labels, warnings = np.array(trips.destinations.labels(), dtype=object), []

    def some(chosen: Bools) -> str:
        return f"{int(chosen.sum()):,} of {len(labels):,} ({listing(labels[chosen], limit=4)})"

    if not ends.placed.all():
        warnings.append(f"{title}: left out, with no road within {snap_m:,g} m: {some(~ends.placed)}.")
    part = network.arcs.components(network.minutes_before)
    km = np.bincount(part[network.graph.tail], network.km, minlength=part.max() + 1)
    if (stranded := ends.pick(km[part]) < min(_FRAGMENT_KM, km.max() / 20)).any():
        warnings.append(
            f"{title}: on a scrap of road that joins no other, so that almost nobody reaches them: {some(stranded)}. "
            f"{network.title} may have a gap there (road_snap_m)."
        )
    if not trips.usable.any():
        warnings.append(
            f"{title}: no destination is usable now, so all who could reach one count as cut off, whatever the state "
            "of their roads. Use --set close_destinations=false to judge the roads alone."
        )
    elif (lost := ends.placed & ~trips.usable).any():
        warnings.append(f"{title}: out of use now: {some(lost)}.")
    return warnings


def _origin_warnings(trips: Trips, figures: dict[str, float], points: Floats, snap_m: float) -> list[str]:
    network, weights, amount, warnings = trips.network, trips.weights, trips.amount, []
    unlocated = np.isnan(points[:, 0])
    if unlocated.any():
        warnings.append(f"Without a location, and counted as never connected: {amount(weights[unlocated].sum())}.")
    if (far := weights[~trips.starts.placed & ~unlocated].sum()) > _NOTABLE * figures["total"]:
        warnings.append(
            f"Over {snap_m:,g} m from any road, and counted as never connected: {amount(far)}. {network.title} may "
            "not reach as far as they do; give more roads, or clip the figures with --layer area=PATH."
        )
    elif (beyond := weights[_beyond_roads(network, points)].sum()) > 2 * _NOTABLE * figures["total"]:
        warnings.append(
            f"Beyond the extent of {network.title}: {amount(beyond)}. Their own roads may be missing, so they are "
            "judged by the nearest road that is mapped."
        )
    if (apart := weights[trips.starts.placed & ~trips.before.possible].sum()) > _NOTABLE * figures["total"]:
        warnings.append(
            f"On roads that led to no destination even before, and counted as never connected: {amount(apart)}. "
            f"{network.title} may have gaps (road_snap_m, road_crossings)."
        )
    if figures["cut_off"] and _ends_with_the_area(network):
        warnings.append(
            f"{network.title} has next to no road beyond the assessed area. Detours outside it are missing, so "
            "cut off is overstated."
        )
    return warnings


def _connected_warnings(trips: Trips, figures: dict[str, float], rows: Features) -> list[str]:
    hazard = trips.network.hazard.hazard if trips.network.hazard is not None else ""
    in_hazard = ((rows.column("state") == "affected") & (rows.column("access") == "connected")).to_numpy()
    doubts = {
        "only over ground that was not observed": figures["relying_on_unobserved"],
        "only over an unverified bridge": figures["relying_on_bridges"],
        f"must first get out of the {hazard} to reach their road": trips.weights[in_hazard].sum(),
    }
    return [f"Counted as connected, but {why}: {trips.amount(some)}." for why, some in doubts.items() if some >= 0.5]


def _beyond_roads(network: Network, points: Floats) -> Bools:
    """Outside the box around the roads, widened by a tenth of its longer side."""
    bounds = bounds_of(boxes_of(network.graph.segments.start, network.graph.segments.end))
    margin = (bounds[2:] - bounds[:2]).max() / 10
    west, south, east, north = bounds + np.array([-margin, -margin, margin, margin])
    return (points[:, 0] < west) | (points[:, 0] > east) | (points[:, 1] < south) | (points[:, 1] > north)


def _ends_with_the_area(network: Network) -> bool:
    if network.hazard is None or network.hazard.area is None:
        return False
    middles = (network.graph.segments.start + network.graph.segments.end) / 2
    shapely.prepare(network.hazard.area)
    outside = ~shapely.intersects_xy(network.hazard.area, middles[:, 0], middles[:, 1])
    return bool(network.km[outside].sum() < _NOTABLE * network.km.sum())
