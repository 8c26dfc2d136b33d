"""Sending people to shelters by road, under capacity."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, sum_by
from aftermap.core.errors import NotApplicableError
from aftermap.core.text import listing
from aftermap.impact.network import Network
from aftermap.impact.response.transport import assign
from aftermap.impact.response.travel import Rules, in_use, on_network, open_edges_at, times_to, weights
from aftermap.impact.routes import When
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value

OUTCOMES = ("placed", "no_room", "need_rescue", "unreachable")
PLACED, NO_ROOM, NEED_RESCUE, UNREACHABLE = range(4)
SHELTER_UNITS = {"capacity": "people", "placed": "people", "room_left": "people", "mean_minutes": "min"}
# Fewer people than this are the solver's rounding.
_NOBODY = 1e-7


def shelter_plan(
    network: Network,
    origins: Features,
    shelters: Features,
    *,
    all_exposed: bool,
    default_capacity: float | None,
    within_minutes: float | None,
    when: When,
    rules: Rules,
) -> Record:
    """`origins` are as `weighted_origins` gives them, in people; `all_exposed` says that only the exposed were kept."""
    split, (starts, ends) = on_network(network, origins, shelters, rules=rules)
    usable, warnings = in_use(network, shelters, ends, rules)
    capacity, assumptions = _capacities(shelters, usable, default_capacity)
    room, people = np.where(usable, capacity, 0), weights(origins)

    cost = split.minutes if when == "now" else split.minutes_before
    # Before the whole table is made, so that too large a one is refused first.
    known = times_to(split, cost, ends.node[usable], starts.node[starts.placed])
    times = np.full((len(origins), len(shelters)), np.inf)
    times[np.ix_(starts.placed, usable)] = known.T
    del known
    stuck = np.isinf(times).all(axis=1)
    times[times > (within_minutes or np.inf)] = np.inf
    origin, shelter, sent, proof = assign(people, room, times)
    minutes = times[origin, shelter]

    before = starts.pick(split.arcs.reaching(ends.node[usable], np.isfinite(split.minutes_before)), False)
    hemmed_in = (starts.pick(open_edges_at(split), 1) == 0) | before
    exposed = all_exposed or (network.hazard is not None and network.hazard.classify(origins.geometries) >= 0)
    rescue = stuck & hemmed_in & exposed & (when == "now")
    fate = np.select([np.isfinite(times).any(axis=1), rescue], [NO_ROOM, NEED_RESCUE], UNREACHABLE)
    left = people - sum_by(origin, sent, len(people))
    waiting = np.flatnonzero(left > _NOBODY)

    source, outcome = np.r_[origin, waiting], np.r_[np.full(len(origin), PLACED), fate[waiting]]
    amounts, labels = np.r_[sent, left[waiting]], np.array([*shelters.labels(), None], dtype=object)
    rows = origins.attributes.drop(columns="count", errors="ignore").iloc[source]
    rows = rows.assign(
        people=amounts,
        outcome=pd.Categorical.from_codes(outcome, OUTCOMES),
        shelter=pd.array(labels[np.r_[shelter, np.full(len(waiting), -1)]], dtype="str"),
        minutes=np.r_[minutes, np.full(len(waiting), np.nan)],
        geometry=origins.geometries[source],
    )
    rows = rows.iloc[np.argsort(source, kind="stable")].reset_index(drop=True)

    figures = dict(zip(OUTCOMES, sum_by(outcome, amounts, len(OUTCOMES)).tolist(), strict=True))
    total, places = float(people.sum()), float(room.sum())
    figures |= {"unplaced": float(left[waiting].sum()), "total": total, "capacity": places}
    figures |= {"shortfall": max(total - places, 0.0), "room_left": max(places - figures["placed"], 0.0)}
    fields: dict[str, Value] = {name: Quantity(value=value, unit="people") for name, value in figures.items()}
    reason = None if len(sent) else "Nobody is placed."
    fields["mean_minutes"] = Quantity(
        value=None if reason else float(sent @ minutes / sent.sum()), unit="min", reason=reason
    )
    fields["longest_minutes"] = Quantity(value=None if reason else float(minutes.max()), unit="min", reason=reason)
    fields["optimal"] = Quantity(value=proof.optimal)
    units = {"people": "people", "minutes": "min"}
    fields["rows"] = Features(name="assignment", rows=rows, units=units, measure="people", frame=network.frame)
    placed, travel = (sum_by(shelter, each, len(shelters)) for each in (sent, sent * minutes))
    fields["by_shelter"] = replace(_by_shelter(shelters, usable, capacity, placed, travel), frame=network.frame)

    assumptions += [
        f"{'Everyone exposed' if all_exposed else 'Everyone'} in {origins.title} is taken to need a shelter (who), and "
        f"every shelter to be empty. Trips are on the roads as they {'are now' if when == 'now' else 'were before'}"
        f"{f', and take at most {within_minutes:g} minutes' if within_minutes else ''}.",
        proof.words(
            "The assignment (most people placed, then least travel)", "origins with like travel times go together"
        )
        + " An origin may be split, and where room is short the furthest go without.",
        rules.note,
    ]
    if figures["need_rescue"] >= 0.5:
        warnings.append(
            f"Need rescue: {figures['need_rescue']:,.0f} of {total:,.0f} people are exposed, and closures leave them "
            f"no road to a shelter. No place is held for them; {figures['room_left']:,.0f} are free."
        )
    return Record(
        fields=fields, assumptions=(*shelters.assumptions, *assumptions), warnings=(*origins.warnings, *warnings)
    )


def _capacities(shelters: Features, usable: Bools, default: float | None) -> tuple[Floats, list[str]]:
    capacity = np.full(len(shelters), np.nan)
    if "capacity" in shelters.rows:
        stated = pd.to_numeric(shelters.rows["capacity"].astype(object), errors="coerce").astype(float).to_numpy()
        capacity = np.where(np.isfinite(stated) & (stated >= 0), stated, np.nan)
    if not (missing := np.isnan(capacity) & usable).any():
        return capacity, []
    names = listing(np.array(shelters.labels(), dtype=object)[missing], limit=4)
    if default is None:
        raise NotApplicableError(
            f"{shelters.title}: gives no capacity for {names}. Add it to the file, or state one with "
            "--set shelter_capacity=NUMBER (0 leaves them out)."
        )
    return np.where(missing, default, capacity), [
        f"Taken to hold {default:,g} people each (shelter_capacity): {names}."
    ]


def _by_shelter(shelters: Features, usable: Bools, capacity: Floats, placed: Floats, travel: Floats) -> Features:
    rows = {
        "name": pd.array(shelters.labels(), dtype="str"),
        "usable": usable,
        "capacity": capacity,
        "placed": placed,
        "room_left": np.where(usable, np.maximum(capacity - placed, 0), 0),
        "mean_minutes": np.divide(travel, placed, out=np.full(len(placed), np.nan), where=placed > 0),
        "geometry": shapely.point_on_surface(shelters.geometries),
    }
    return Features(name="by_shelter", rows=pd.DataFrame(rows), units=SHELTER_UNITS, measure="placed")
