"""One route, from a place to the nearest of some others, or the reason why there is none."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.network import CAUSES, Network
from aftermap.impact.stops import (
    DESTINATION_SNAP_M,
    ORIGIN_SNAP_M,
    Stops,
    coordinates_of,
    out_of_use,
    place_stops,
    require_same_frame,
)
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.roads.paths import Arcs, Paths
from aftermap.spatial.segments import Segments

Preference: TypeAlias = Literal["fastest", "shortest", "safest", "balanced"]
When: TypeAlias = Literal["now", "before"]
ROUTE_UNITS = {
    "km": "km",
    "minutes": "min",
    "km_before": "km",
    "minutes_before": "min",
    "destination": None,
    "km_in_water": "km",
    "km_unobserved": "km",
    "unverified_bridges": "bridges",
}
# The safest route gives a minute to be spared a millimetre of risk, so time only breaks ties.
_SAFEST_MINUTES_PER_KM = 1e6
# An end further than this from its road is worth a warning.
_OFF_ROAD_M = 100


@dataclass(frozen=True)
class Risks:
    """What a kilometre of each doubtful kind of road is worth, in minutes of detour on a balanced route."""

    water: float = 20.0
    bridge: float = 50.0
    damage: float = 10.0
    unobserved: float = 5.0

    def of_edges(self, network: Network) -> Floats:
        weights = {
            "in_water": self.water,
            "unverified": self.bridge,
            "damaged": self.damage,
            "unobserved": self.unobserved,
        }
        return network.km * sum(weight * network.flag(flag) for flag, weight in weights.items())


DEFAULT_RISKS = Risks()


@dataclass(frozen=True, eq=False)
class _Route:
    edges: Ints
    # Whether each edge is driven from tail to head.
    along: Bools
    end: int


def route_between(
    network: Network,
    start: Features,
    ends: Features,
    *,
    preference: Preference = "fastest",
    when: When = "now",
    risks: Risks = DEFAULT_RISKS,
    origin_snap_m: float = ORIGIN_SNAP_M,
    destination_snap_m: float = DESTINATION_SNAP_M,
    close_destinations: bool = True,
    runner: Runner = IN_PROCESS,
) -> Record:
    """Of several ends, those out of use are passed over; a single one is where the caller wants to go regardless."""
    if len(start) != 1:
        held = f" ({listing(start.labels(), limit=4)})" if len(start) else ""
        raise InputError(
            f"{start.title}: a route starts at one place, and this has {counted(len(start), 'row')}{held}. "
            "Filter it to one, or use the tool `access` for many origins."
        )
    require_same_frame(start, network)
    require_same_frame(ends, network)
    # One end is a place like the start, and may lie as far from a road.
    end_snap_m = destination_snap_m if len(ends) > 1 else max(origin_snap_m, destination_snap_m)
    network, (source, targets) = place_stops(
        network, (coordinates_of(start.geometries), origin_snap_m), (coordinates_of(ends.geometries), end_snap_m)
    )
    lost = out_of_use(network, ends, runner=runner) & targets.placed & close_destinations & (when == "now")
    usable = targets.placed & ~(lost & (len(ends) > 1))
    cost = network.km if preference == "shortest" else network.minutes_before
    before = found = _find(network, source, targets, targets.placed, cost)
    if when == "now":
        found = _find(network, source, targets, usable, _cost_now(network, preference, risks))

    labels, reason = np.array(ends.labels(), dtype=object), None
    values: dict[str, object] = {}
    if before is not None:
        values |= {"km_before": _sum(network.km, before), "minutes_before": _sum(network.minutes_before, before)}
    if found is not None:
        values |= _figures(network, found, when) | {"destination": labels[found.end]}
    elif not source.placed[0]:
        reason = f"The start is too far from any road: none lies within {origin_snap_m:,g} m (origin_snap_m)."
    elif not targets.placed.any():
        subject = "Every destination" if len(ends) > 1 else "The destination"
        reason = f"{subject} is too far from any road: none lies within {end_snap_m:,g} m."
    elif before is None:
        reason = _never(network, source, targets)
    else:
        reason = _no_longer(network, source, targets, usable, before)

    fields: dict[str, Value] = {"reachable": Quantity(value=found is not None, reason=reason)}
    for name, unit in ROUTE_UNITS.items():
        fields[name] = Quantity(value=values.get(name), unit=unit, reason=None if name in values else reason)
    fields["reason"] = Quantity(
        value=reason or f"The {preference} route{' before' if when == 'before' else ''} is found."
    )
    fields["line"] = _line(network, found, values)
    assumptions = ["A route runs between the nearest points on a road. The way to and from them is not counted."]
    if preference in ("safest", "balanced") and when == "now":
        assumptions.append(
            f"A kilometre weighs {risks.water:g} in shallow water (water_risk), {risks.bridge:g} on an unverified "
            f"bridge (bridge_risk), {risks.damage:g} on a road that may be damaged (damage_risk) and "
            f"{risks.unobserved:g} on unobserved ground (unobserved_risk). The route has the least "
            + ("weight, then the least time." if preference == "safest" else "sum of weight and minutes.")
        )
    warnings = [] if found is None else _cautions(network, found, source, targets, when)
    if len(ends) > 1 and (missed := ~targets.placed).any() and targets.placed.any():
        warnings.append(
            f"{ends.title}: left out, with no road within {end_snap_m:,g} m: {listing(labels[missed], limit=4)}."
        )
    if lost.any():
        warnings.append(
            f"{ends.title}: graded unusable, or standing where a road would be closed"
            f"{', and passed over' if len(ends) > 1 else ''}: {listing(labels[lost], limit=4)}."
        )
    return Record(fields=fields, assumptions=tuple(assumptions), warnings=tuple(warnings))


def _cost_now(network: Network, preference: Preference, risks: Risks) -> Floats:
    if preference == "shortest":
        return np.where(network.closed, np.inf, network.km)
    factor = {"fastest": 0, "balanced": 1, "safest": _SAFEST_MINUTES_PER_KM}[preference]
    return network.minutes + factor * risks.of_edges(network)


def _find(network: Network, source: Stops, targets: Stops, among: Bools, cost: Floats) -> _Route | None:
    paths = network.arcs.towards(targets.node[among], cost)
    if not _reaches(source, paths):
        return None
    node = int(source.node[0])
    edges, entered = paths.walk(node)
    end = int(np.flatnonzero(among & (targets.node == paths.destination[node]))[0])
    return _Route(edges, network.graph.tail[edges] == entered, end)


def _reaches(source: Stops, paths: Paths) -> bool:
    return bool(np.isfinite(source.pick(paths.cost)[0]))


def _sum(values: Floats, route: _Route) -> float:
    return float(values[route.edges].sum())


def _figures(network: Network, route: _Route, when: When) -> dict[str, object]:
    unverified = route.edges[network.flag("unverified")[route.edges]]
    return {
        "km": _sum(network.km, route),
        "minutes": _sum(network.minutes if when == "now" else network.minutes_before, route),
        "km_in_water": _sum(network.km * network.flag("in_water"), route),
        "km_unobserved": _sum(network.km * network.flag("unobserved"), route),
        "unverified_bridges": len(np.unique(network.of_ways("feature")[unverified])),
    }


def _line(network: Network, route: _Route | None, values: dict[str, object]) -> Features:
    """One row, drawn in the direction of travel; none if there is no route, and no geometry if it has no length."""
    rows = pd.DataFrame({"name": pd.array([], dtype="str"), "km": np.empty(0), "minutes": np.empty(0)})
    geometry = np.empty(0, dtype=object)
    if route is not None:
        rows = pd.DataFrame({"name": [values["destination"]], "km": [values["km"]], "minutes": [values["minutes"]]})
        drawn, along = network.graph.segments[route.edges], route.along[:, None]
        driven = Segments(drawn.line, np.where(along, drawn.start, drawn.end), np.where(along, drawn.end, drawn.start))
        geometry = driven.joined(np.zeros(len(driven), dtype=int), 1)
    units = {"km": "km", "minutes": "min"}
    return Features(name="route", rows=rows.assign(geometry=geometry), units=units, measure="km", frame=network.frame)


def _never(network: Network, source: Stops, targets: Stops) -> str:
    part = network.arcs.components(network.km)
    if part[source.node[0]] in part[targets.node[targets.placed]]:
        return "One-way streets allow no route in this direction (one_way)."
    return f"The start and the destination lie on separate networks: no road in {network.title} joins them."


def _no_longer(network: Network, source: Stops, targets: Stops, usable: Bools, before: _Route) -> str:
    graph, ends = network.graph, targets.node[usable]
    if not _reaches(source, network.arcs.towards(ends, network.km)):
        return "Every destination that could be reached is out of use now (close_destinations)."
    hazard = network.hazard.hazard if network.hazard is not None else "hazard"
    words = dict(zip(CAUSES, ("water", f"the {hazard}", "damage", "a user's mark"), strict=True))
    km = np.bincount(network.edges["cause"].to_numpy()[before.edges] + 1, network.km[before.edges], len(CAUSES) + 1)
    closed = [f"{_distance(length)} by {words[cause]}" for cause, length in zip(CAUSES, km[1:], strict=True) if length]
    if closed:
        reason = f"Every route is closed. Of the one used before, this much is closed: {listing(closed)}."
    else:
        reason = "The destination used before is out of use, and every route to another is closed."
    either_way = Arcs.of(graph.tail, graph.head, np.zeros(len(graph), dtype=int), graph.node_count)
    if network.ways["one_way"].any() and _reaches(source, either_way.towards(ends, network.minutes)):
        reason += " There is a way against one-way streets (one_way)."
    return reason


def _cautions(network: Network, route: _Route, source: Stops, targets: Stops, when: When) -> list[str]:
    warnings = [
        f"The {name} lies {distance:,.0f} m from the nearest road; the route does not cover that."
        for name, distance in (("start", source.distance_m[0]), ("destination", targets.distance_m[route.end]))
        if distance > _OFF_ROAD_M
    ]
    doubts = {
        "in_water": "through water",
        "unverified": "over bridges that nobody has checked",
        "damaged": "on roads that may be damaged",
        "unobserved": "on ground that was not observed",
    }
    stretches = {words: _sum(network.km * network.flag(flag), route) for flag, words in doubts.items()}
    if when == "before" and (closed := _sum(network.km * network.closed, route)):
        warnings.append(f"This is the route as it was before: {_distance(closed)} of it is closed now.")
    elif any(stretches.values()):
        warnings.append(
            f"The route runs {listing(f'{_distance(km)} {words}' for words, km in stretches.items() if km)}."
        )
    return warnings


def _distance(km: float) -> str:
    return f"{km:,.1f} km" if km >= 1 else f"{max(km * 1000, 1):.0f} m"
