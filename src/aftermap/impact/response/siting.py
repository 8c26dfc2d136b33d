"""Where on a road network to open new facilities."""

from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, sum_by
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import counted
from aftermap.impact.network import Network
from aftermap.impact.response.location import least_travel, most_covered
from aftermap.impact.response.travel import Rules, in_use, on_network, open_edges_at, times_to, weights
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.footprint import UNAFFECTED
from aftermap.spatial.plane import Plane
from aftermap.spatial.roads.overlay import Ranked, ranks_at
from aftermap.spatial.roads.sides import codes_at

Objective: TypeAlias = Literal["coverage", "travel_time"]
MOST_CANDIDATES = 400


def siting_plan(
    network: Network,
    origins: Features,
    existing: Features | None,
    candidates: Features | None,
    *,
    k: int,
    within_minutes: float,
    objective: Objective,
    most_candidates: int = MOST_CANDIDATES,
    rules: Rules,
) -> Record:
    """`origins` are as `weighted_origins` gives them."""
    given = [layer for layer in (existing, candidates) if layer is not None]
    split, (starts, *stops) = on_network(network, origins, *given, rules=rules)
    nodes, node_of = np.unique(starts.node[starts.placed], return_inverse=True)
    weight = sum_by(node_of, weights(origins)[starts.placed], len(nodes))
    present, assumptions, warnings = np.full(len(nodes), np.inf), [rules.note], list(origins.warnings)
    if existing is not None:
        usable, doubts = in_use(network, existing, stops[0], rules)
        present = split.arcs.towards(stops[0].node[usable], split.minutes).cost[nodes]
        assumptions, warnings = [*existing.assumptions, *assumptions], warnings + doubts
    else:
        assumptions.append("No facility is taken to exist already (existing).")
    if candidates is None:
        sites, points, note = _road_sites(split, nodes, weight, most_candidates)
        names = None
    else:
        usable, doubts = in_use(network, candidates, stops[-1], rules)
        sites, points = stops[-1].node[usable], shapely.point_on_surface(candidates.geometries[usable])
        names, warnings = np.array(candidates.labels(), dtype=object)[usable], warnings + doubts
        note = f"Sites are chosen among the {len(sites):,} usable ones of {candidates.title}."
    if not len(sites):
        raise NotApplicableError("There is no candidate site on usable ground beside an open road.")

    times = times_to(split, split.minutes, sites, nodes)
    if objective == "coverage":
        chosen, proof = most_covered(times, present, weight, k, within_minutes)
    else:
        chosen, proof = least_travel(times, present, weight, k)
    options = np.vstack([present, times[chosen]])
    after, nearest = options.min(axis=0), options.argmin(axis=0)
    gain = weight * ((after <= within_minutes) & (present > within_minutes))
    newly, served = (sum_by(nearest, each, len(options))[1:] for each in (gain, weight))
    order, unit = np.lexsort((-served, -newly)), origins.units[str(origins.measure)]
    chosen, (x, y) = chosen[order], ("x", "y") if network.frame.pixels else ("longitude", "latitude")
    rows = {
        "name": pd.array(
            [f"site {n + 1}" for n in range(len(chosen))] if names is None else names[chosen], dtype="str"
        ),
        "newly_covered": newly[order],
        "served": served[order],
        x: shapely.get_x(points[chosen]),
        y: shapely.get_y(points[chosen]),
        "geometry": points[chosen],
    }
    total = float(weights(origins).sum())
    fields: dict[str, Value] = {
        "sites": Quantity(value=len(chosen), unit="sites"),
        "names": Quantity(value=list(rows["name"])),
        "total": Quantity(value=total, unit=unit),
        "newly_covered": Quantity(value=float(gain.sum()), unit=unit),
        **_coverage("_before", present, weight, total, within_minutes, unit),
        **_coverage("", after, weight, total, within_minutes, unit),
        "optimal": Quantity(value=proof.optimal),
    }
    units = dict.fromkeys(("newly_covered", "served"), unit)
    fields["rows"] = Features(
        name="sites", rows=pd.DataFrame(rows), units=units, measure="newly_covered", frame=network.frame
    )
    aim = (
        f"most {unit} within {within_minutes:g} minutes"
        if objective == "coverage"
        else f"most {unit} reached, then least travel"
    )
    assumptions += [
        note,
        proof.words(f"Among those candidates, the choice ({aim})", "sites were added one by one and then swapped"),
        "Trips are on the roads as they are now, and a facility serves any number. Whether a site has room, or can be "
        "supplied by road, is not checked.",
    ]
    if len(chosen) < k:
        warnings.append(f"{counted(len(chosen), 'site')} of the {k} asked for: no other candidate would add anything.")
    return Record(fields=fields, assumptions=tuple(assumptions), warnings=tuple(warnings))


def _coverage(
    suffix: str, minutes: Floats, weight: Floats, total: float, limit: float, unit: str
) -> dict[str, Quantity]:
    covered, reaching = float(weight[minutes <= limit].sum()), np.isfinite(minutes) & (weight > 0)
    mean = float(np.average(minutes[reaching], weights=weight[reaching])) if reaching.any() else None
    return {
        f"covered{suffix}": Quantity(value=covered, unit=unit),
        f"covered{suffix}_pct": Quantity(
            value=100 * covered / total if total else None, unit="%", reason=None if total else "There is nobody."
        ),
        f"unreachable{suffix}": Quantity(value=max(total - float(weight[reaching].sum()), 0.0), unit=unit),
        f"mean_minutes{suffix}": Quantity(
            value=mean, unit="min", reason=None if reaching.any() else "Nobody reaches one."
        ),
    }


def _road_sites(network: Network, nodes: Ints, weight: Floats, most: int) -> tuple[Ints, Geometries, str]:
    """Nodes of open streets on sound ground, one for each cell of a grid and each separate part of the network."""
    graph, hazard = network.graph, network.hazard
    motorway = (network.ways["road_class"] == "motorway").to_numpy()[graph.segments.line]
    street = ~(network.of_ways("bridge") | network.of_ways("tunnel") | motorway)
    degree, part = open_edges_at(network, street), network.arcs.components(network.minutes)
    living = sum_by(part[nodes], weight, part.max() + 1)
    # A node that touches a closed road is no site.
    sites = np.flatnonzero((degree > 0) & (open_edges_at(network) == graph.degrees()) & (living[part] > 0))
    coordinates = np.empty((graph.node_count, 2))
    coordinates[graph.tail], coordinates[graph.head] = graph.segments.start, graph.segments.end
    if hazard is not None:
        places = coordinates[sites]
        wet, in_area = ranks_at(places, [Ranked.plain(hazard.permanent), Ranked.within(hazard.area)])
        sites = sites[(codes_at(hazard, places) == UNAFFECTED) & ~wet & in_area]
    ground = " on ground observed unaffected" if hazard is not None else ""
    note = f"Sites are chosen among {counted(len(sites), 'point')} of open road{ground}"
    if len(sites) <= most:
        return sites, shapely.points(coordinates[sites]), f"{note}."
    # Each part takes a site however coarse the grid, so only the most lived in are kept.
    parts = np.unique(part[sites])
    sites = sites[np.isin(part[sites], parts[np.argsort(-living[parts], kind="stable")[: max(most // 4, 1)]])]
    sites = sites[np.argsort(-degree[sites], kind="stable")]
    metres, cell_m = (
        Plane.around(shapely.points(coordinates[sites]), network.frame).project_points(coordinates[sites]),
        20.0,
    )
    metres -= metres.min(axis=0)
    while (repeated := pd.DataFrame(np.column_stack([metres // cell_m, part[sites]])).duplicated()).sum() < len(
        sites
    ) - most:
        cell_m *= 1.2
    sites = np.sort(sites[~repeated.to_numpy()])
    thinned = f"thinned to {len(sites):,}, about {float(f'{cell_m:.2g}'):,g} m apart (site_candidates)"
    return sites, shapely.points(coordinates[sites]), f"{note}, {thinned}. A better site may lie between them."
