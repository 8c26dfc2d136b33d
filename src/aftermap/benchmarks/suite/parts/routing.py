"""Routes, closures and people cut off."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts import multi_hazard
from aftermap.benchmarks.suite.scenes.streets import Streets
from aftermap.benchmarks.suite.scenes.town import Site, shape_of

# In km. Edges that are straight in the plane are straight in degrees to a few millimetres.
_WITHIN_KM = 0.0005
_TIE_M = 5
# Most trips are possible, and always answering yes should not pay.
_OPEN_TRIPS_KEPT = 0.35
# The Sphere Handbook's minimum: each figure in words, its amount for a person (a day, if daily), and its unit.
_DAILY = {
    "water": ("the {}-day supply of water in litres", 15, "L"),
    "food": ("the {}-day supply of food in kcal", 2100, "kcal"),
}
_LASTING = {
    "covered_space": ("the covered living space", 3.5, "m2"),
    "toilets": ("the number of toilets", 0.05, "toilets"),
}

flood = replace(multi_hazard.town_flood, roles=("routing",))
flood_depth = replace(multi_hazard.depth_from_an_outline, roles=("routing",))


@dataclass(frozen=True)
class _Trip:
    start: Site
    # In words.
    to: str
    # Infinite where there is no way.
    metres: float


def _network(draft: Draft) -> str:
    return draft.step("road_network", roads="@roads", hazard=draft.step("flood_extent", flood="@flood"))


def _dry_place(draft: Draft, but: Site | None = None) -> Site:
    return draft.pick([x for x in draft.scene.town.places if x is not but and draft.scene.facts.is_dry(x)])


def _found(draft: Draft, place: Site) -> str:
    return draft.step("find_place", name=place.name, layers=["@places"])


def _destinations(draft: Draft, argument: str) -> tuple[str, list[Site], dict[str, object]]:
    """A noun, what it means, and the arguments that say so."""
    town, noun = draft.scene.town, draft.pick(["shelter", "shelter", "hospital", "clinic"])
    if noun == "shelter":
        return noun, list(town.shelters), {argument: "@shelters"}
    return noun, [x for x in town.facilities if x.kind == noun], {argument: "@facilities", "kinds": [noun]}


def _to_nearest(draft: Draft) -> tuple[Site, str, list[tuple[float, str]], str]:
    """The start, the noun, each usable destination's distance and name from the nearest on, and the route."""
    streets: Streets = draft.scene.facts
    network, start = _network(draft), _dry_place(draft)
    noun, ends, args = _destinations(draft, "end")
    ways = sorted((streets.metres(start, end), end.name) for end in ends if streets.is_dry(end))
    route = draft.step("route", network=network, start=_found(draft, start), **args)
    return start, noun, [*ways, (math.inf, ""), (math.inf, "")], route


def _trip(draft: Draft) -> Term:
    """To another place, or to the nearest of a kind."""
    if draft.rng.random() < 0.6:
        network, start = _network(draft), _dry_place(draft)
        end = _dry_place(draft, but=start)
        route = draft.step("route", network=network, start=_found(draft, start), end=_found(draft, end))
        return Term(end.name, route, _Trip(start, end.name, draft.scene.facts.metres(start, end)))
    start, noun, ways, route = _to_nearest(draft)
    return Term(f"the nearest reachable {noun}", route, _Trip(start, f"any {noun}", ways[0][0]))


@part("number", "routing", "roads", dimension="t2", weight=5)
def route_length(draft: Draft) -> Term:
    """All roads are of one class, so the default route, the fastest, is also the shortest."""
    trip = _trip(draft)
    if math.isinf(trip.truth.metres):
        raise Unfit
    way = f"from {trip.truth.start.name} to {trip.words}"
    words = draft.say(
        f"the length of the fastest open route {way}",
        f"the driving distance now {way}",
        f"the distance by open roads {way}",
        f"the length of the quickest drive around the flood {way}",
    )
    return Term(words, f"{trip.reference}.km", trip.truth.metres / 1000, "km", _WITHIN_KM)


@part("verdict", "routing", "roads", dimension="t2", weight=7)
def can_reach(draft: Draft) -> Term:
    trip = _trip(draft)
    if math.isfinite(trip.truth.metres) and draft.rng.random() > _OPEN_TRIPS_KEPT:
        raise Unfit
    start, end = trip.truth.start.name, trip.truth.to
    asked = draft.say(
        f"Can {end} still be reached by road from {start}?",
        f"Is there an open route from {start} to {end}?",
        f"Can you still drive from {start} to {end}?",
        f"Could a truck get from {start} to {end} now?",
    )
    words = f"whether {end} can be reached by road from {start}"
    return Term(words, f"{trip.reference}.reachable", math.isfinite(trip.truth.metres), asked=asked)


@part("name", "routing", "roads", dimension="t2", weight=3)
def nearest_reachable(draft: Draft) -> Term:
    start, noun, ways, route = _to_nearest(draft)
    (metres, name), (next_metres, _) = ways[:2]
    if metres + _TIE_M >= next_metres:
        raise Unfit
    words = draft.say(
        f"the nearest {noun} that {start.name} can reach by road",
        f"the closest {noun} to {start.name} by open roads",
        f"the nearest reachable {noun} from {start.name}",
        f"the {noun} that is the shortest drive from {start.name} now",
    )
    return Term(words, f"{route}.destination", name)


@part("number", "routing", "roads", dimension="t2")
def closed_road(draft: Draft) -> Term:
    words = draft.say(
        "the length of road closed by the flood",
        "the total length of closed road",
        "the length of road that the flood has closed",
        "the length of road made impassable by the water",
    )
    closures = draft.step("road_closures", network=_network(draft))
    return Term(words, f"{closures}.closed_km", draft.scene.facts.closed_m / 1000, "km", _WITHIN_KM)


def _cut_off(draft: Draft, **zoned: str) -> tuple[str, NDArray[np.bool_], str]:
    """The kind of destination, the cells cut off from it, and the step."""
    noun, ends, args = _destinations(draft, "destinations")
    lost = draft.scene.facts.cut_off(ends)
    if lost is None or not lost.any():
        raise Unfit
    return noun, lost, draft.step("access", network=_network(draft), origins="@population", **args, **zoned)


@part("number", "routing", "roads", "population", dimension="t2", weight=3)
def people_cut_off(draft: Draft) -> Term:
    noun, lost, access = _cut_off(draft)
    words = draft.say(
        f"the number of people cut off from every {noun}",
        f"the number of people who can no longer reach a {noun} by road",
        f"the population cut off from all {noun}s",
        f"the number of residents who have lost road access to a {noun}",
    )
    return Term(words, f"{access}.cut_off", float(draft.scene.town.population[lost].sum()), "people", 0.01)


@part("number", "routing", "roads", "population", dimension="t3", weight=4)
def needs_of_the_cut_off(draft: Draft) -> Term:
    noun, lost, access = _cut_off(draft)
    field, people = draft.pick([*_DAILY, *_LASTING]), float(draft.scene.town.population[lost].sum())
    what, each, unit = (_DAILY | _LASTING)[field]
    days = {"days": draft.pick([2, 3, 5, 7, 10, 14, 30])} if field in _DAILY else {}
    what, amount = what.format(*days.values()), people * each * days.get("days", 1)
    words = draft.say(
        f"{what} needed by the people cut off from every {noun}",
        f"{what} required for the people who can no longer reach a {noun}",
        f"{what} needed for the population cut off from all {noun}s",
        f"{what} to provide for residents who have lost road access to a {noun}",
    )
    reference = f"{draft.step('needs', people=f'{access}.cut_off', **days)}.{field}"
    if field == "toilets":
        return Term(words, reference, math.ceil(round(amount, 6)), unit)
    return Term(words, reference, amount, unit, amount * 1e-6)


@part("name", "routing", "roads", "population", "zones", dimension="t2", weight=2)
def most_cut_off_zone(draft: Draft) -> Term:
    noun, lost, access = _cut_off(draft, zones="@zones")
    town, ground = draft.scene.town, shape_of(lost)
    *_, (second, _), (most, name) = sorted((town.people_in(ground & zone.shape), zone.name) for zone in town.zones)
    if most - second < 1:
        raise Unfit
    words = draft.say(
        f"the zone with the most people cut off from every {noun}",
        f"the zone where most people can no longer reach a {noun}",
        f"the zone with the largest population cut off from all {noun}s",
        f"the zone in which most residents have lost road access to a {noun}",
    )
    return Term(words, f"{draft.step('rank', table=f'{access}.by_zone')}.first", name)
