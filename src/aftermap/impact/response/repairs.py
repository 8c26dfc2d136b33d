"""Which closed roads and bridges to reopen: for one place, or for the most people."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aftermap.core.arrays import Floats, Ints, sum_by
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.impact.network import CAUSES, Network
from aftermap.impact.response.reconnection import OPEN, Closures, best_repairs, fewest_repairs, single_gains
from aftermap.impact.response.solving import PROVEN, Proof
from aftermap.impact.response.travel import Rules, in_use, on_network, weights
from aftermap.impact.stops import Stops
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value

_MEANING = (
    "A repair reopens all that is closed of one road or bridge, as one row of {} draws it, be that by rebuilding, "
    "clearing or draining. Each counts as one, whatever its cost. Those who live on it can be reconnected by it too."
)


@dataclass(frozen=True, eq=False)
class _Problem:
    network: Network
    starts: Stops
    # The nodes of the destinations in use.
    goals: Ints
    # For each edge, the repair that reopens it, or OPEN. `works` has a row for each repair.
    repair: Ints
    works: Features
    closures: Closures
    # The node of `closures` for each node of the network.
    part: Ints
    notes: Record

    def rows(self, repairs: Ints) -> Features:
        return replace(self.works, rows=self.works.rows.iloc[repairs].reset_index(drop=True))

    def record(self, repairs: Ints | None, proof: Proof, subject: str, reason: str | None, **own: Value) -> Record:
        rows = self.rows(np.empty(0, dtype=int) if repairs is None else repairs)
        figures = {
            "repairs": (len(rows), "repairs"),
            "km": (float(rows.rows["length_km"].sum()), "km"),
            "names": (rows.texts("name"), None),
        }
        fields: dict[str, Value] = {
            name: Quantity(value=None, unit=unit, reason=reason)
            if repairs is None
            else Quantity(value=value, unit=unit)
            for name, (value, unit) in figures.items()
        }
        fields |= {"optimal": Quantity(value=proof.optimal), "rows": rows, **own}
        said = proof.words(subject, "there were too many combinations to try them all")
        warnings = []
        if wet := int((rows.rows["cause"] == "water").sum()):
            warnings.append(
                f"Under water, and perhaps beyond repair until it falls: {wet} of {counted(len(rows), 'repair')}."
            )
        return replace(self.notes, fields=fields).noting(assumptions=[said], warnings=warnings)


def repairs_for_place(network: Network, place: Features, destinations: Features, *, rules: Rules) -> Record:
    """As on a route, a single destination is where the caller wants to go, in use or not."""
    if len(place) != 1:
        raise InputError(
            f"{place.title}: `place` is one feature, and this has {counted(len(place), 'row')}. Filter it to one, or "
            "give it as `origins`."
        )
    if len(destinations) == 1:
        reach_m = max(rules.origin_snap_m, rules.destination_snap_m)
        rules = replace(rules, destination_snap_m=reach_m, close_destinations=False)
    problem = _problem(network, place, destinations, rules)
    split, start = problem.network, int(problem.starts.node[0])
    size_m = problem.works.rows["length_km"].to_numpy() * 1000
    repairs, proof = fewest_repairs(problem.closures, int(problem.part[start]), size_m)
    km, reason = None, None
    if repairs is None:
        reason = f"No repair helps: no road led from {place.labels()[0]} to a usable destination even before."
    else:
        passable = (problem.repair == OPEN) | np.isin(problem.repair, repairs)
        paths = split.arcs.towards(problem.goals, np.where(passable, split.km, np.inf))
        met = problem.repair[paths.walk(start)[0]]
        km, repairs = float(paths.cost[start]), pd.unique(met[met != OPEN])
    subject = "The choice of repairs (fewest, then least closed road)"
    possible, route_km = Quantity(value=km is not None, reason=reason), Quantity(value=km, unit="km", reason=reason)
    return problem.record(repairs, proof, subject, reason, possible=possible, route_km=route_km)


def repairs_for_origins(network: Network, origins: Features, destinations: Features, k: int, *, rules: Rules) -> Record:
    """`origins` are as `weighted_origins` gives them."""
    problem, unit = _problem(network, origins, destinations, rules), origins.units[str(origins.measure)]
    closures, starts = problem.closures, problem.starts
    weight = sum_by(problem.part[starts.node[starts.placed]], weights(origins)[starts.placed], closures.node_count)
    weight[closures.goal] = 0
    gains = single_gains(closures, weight, len(problem.works))
    ranked = np.lexsort((problem.works.rows["length_km"], -np.round(gains, 6)))[: int((gains > 0).sum())]
    repairs, proof = (ranked[:1], PROVEN) if k == 1 else best_repairs(closures, weight, k)
    repairs = repairs[np.argsort(-gains[repairs], kind="stable")]
    cut_off = float(weight[closures.connected(closures.repair)].sum())
    reconnected = float(weight[closures.connected(repairs)].sum())

    singles, warnings = _with_gains(problem.rows(ranked), gains[ranked], unit), list(origins.warnings)
    reason = None if len(ranked) else "No single repair reconnects anyone." if cut_off else "Nobody is cut off."
    if cut_off and not len(ranked):
        warnings.append(f"{reason} {'Several together do.' if reconnected else 'Try a greater `k`.'}")
    elif len(tied := np.flatnonzero(np.isclose(gains[ranked], gains[ranked[:1]], rtol=1e-9, atol=0))) > 1:
        names = listing(singles.rows["name"].iloc[tied[1:]], limit=4)
        warnings.append(
            f"The best single repair is the shortest of several that reconnect as many; the others: {names}."
        )
    record = problem.record(
        repairs,
        proof,
        f"The choice of at most {counted(k, 'repair')} to reconnect the most {unit}",
        None,
        reconnected=Quantity(value=reconnected, unit=unit),
        cut_off=Quantity(value=cut_off, unit=unit),
        still_cut_off=Quantity(value=max(cut_off - reconnected, 0.0), unit=unit),
        best=Quantity(value=None if reason else singles.texts("name")[0], reason=reason),
        best_reconnects=Quantity(value=float(gains.max(initial=0)), unit=unit),
        rows=_with_gains(problem.rows(repairs), gains[repairs], unit),
        singles=singles,
    )
    return record.noting(warnings=warnings)


def _with_gains(works: Features, gains: Floats, unit: str) -> Features:
    return replace(
        works, rows=works.rows.assign(reconnects_alone=gains), units={**works.units, "reconnects_alone": unit}
    )


def _problem(network: Network, origins: Features, destinations: Features, rules: Rules) -> _Problem:
    split, (starts, ends) = on_network(network, origins, destinations, rules=rules)
    usable, warnings = in_use(network, destinations, ends, rules)
    if not usable.any():
        raise NotApplicableError(
            f"{destinations.title}: no destination is usable now, so no repair of a road helps. Use "
            "--set close_destinations=false to judge the roads alone."
        )
    (repair, works), arcs = _works(split), split.arcs
    closures, part = Closures.of(arcs.origin, arcs.target, repair[arcs.edge], ends.node[usable], arcs.node_count)
    assumptions = (*destinations.assumptions, _MEANING.format(network.title), rules.note)
    notes = Record(fields={}, assumptions=assumptions, warnings=tuple(warnings))
    return _Problem(split, starts, ends.node[usable], repair, works, closures, part, notes)


def _works(network: Network) -> tuple[Ints, Features]:
    edges, repair = np.flatnonzero(network.closed), np.full(len(network.graph), OPEN)
    features, first, repair[edges] = np.unique(
        network.of_ways("feature")[edges], return_index=True, return_inverse=True
    )
    ways = network.ways.iloc[network.graph.segments.line[edges[first]]].reset_index(drop=True)
    cause = np.zeros(len(features), dtype=int)
    np.maximum.at(cause, repair[edges], network.edges["cause"].to_numpy()[edges])
    # Names repeat along a road, so each carries its row of the layer.
    names = [
        f"{name if isinstance(name, str) else 'bridge' if bridge else 'road'} (#{feature + 1})"
        for name, bridge, feature in zip(ways["name"], ways["bridge"], features, strict=True)
    ]
    rows = {
        "name": pd.array(names, dtype="str"),
        "road_class": ways["road_class"],
        "bridge": ways["bridge"],
        "cause": pd.Categorical.from_codes(cause, CAUSES),
        "length_km": sum_by(repair[edges], network.km[edges], len(features)),
        "geometry": network.graph.segments[edges].joined(repair[edges], len(features)),
    }
    units = {"length_km": "km"}
    return repair, Features(
        name="repairs", rows=pd.DataFrame(rows), units=units, measure="length_km", frame=network.frame
    )
