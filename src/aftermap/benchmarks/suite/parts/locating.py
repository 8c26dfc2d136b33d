"""Which zone, which facilities, and how far."""

from collections.abc import Mapping

import shapely

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts.measures import RELATIVE_TOLERANCE, facilities_of_a_kind, touching
from aftermap.benchmarks.suite.parts.regions import ground_or_region, named

_CLEAR_LEAD = 1.02
_NEAREST_M = 50


def _greatest(values: Mapping[str, float]) -> str:
    second, first = sorted(values, key=values.__getitem__)[-2:]
    if values[first] <= values[second] * _CLEAR_LEAD:
        raise Unfit
    return first


def _worst_zone(draft: Draft, ground: Term, what: str, step: str, values: Mapping[str, float]) -> Term:
    asked = draft.say(
        f"Which zone has the most {what} in {ground.words}?",
        f"Which district has the most {what} inside {ground.words}?",
        f"Name the zone with the most {what} in {ground.words}.",
        f"In which zone does {ground.words} cover the most {what}?",
    )
    reference = draft.step("rank", table=f"{step}.by_zone") + ".first"
    return Term(f"the zone with the most {what} in {ground.words}", reference, _greatest(values), asked=asked)


@part("name", "zones", "population", dimension="t2", weight=0.6)
def zone_with_most_people(draft: Draft) -> Term:
    ground, town = draft.need("ground"), draft.scene.town
    step = draft.step("exposure", hazard=ground.reference, layer="@population", zones="@zones")
    people = {zone.name: town.people_in(zone.shape & ground.truth) for zone in town.zones}
    return _worst_zone(draft, ground, "people", step, people)


@part("name", "zones", dimension="t2", weight=0.4)
def zone_with_most_land(draft: Draft) -> Term:
    ground = draft.need("ground")
    step = draft.step("hazard_area", hazard=ground.reference, zones="@zones")
    areas = {zone.name: (zone.shape & ground.truth).area for zone in draft.scene.town.zones}
    return _worst_zone(draft, ground, "land", step, areas)


@part("name", "facilities", dimension="t2", weight=0.5)
def facilities_named(draft: Draft) -> Term:
    ground, (kind, sites, found) = ground_or_region(draft), facilities_of_a_kind(draft)
    names = [x.name for x, inside in zip(sites, touching(ground, [x.shape for x in sites]), strict=True) if inside]
    if not names:
        raise Unfit
    asked = draft.say(
        f"Which {kind}s are in {ground.words}?",
        f"List the {kind}s in {ground.words}.",
        f"Name the {kind}s inside {ground.words}.",
        f"What are the {kind}s in {ground.words} called?",
    )
    rows = draft.step("exposure", hazard=ground.reference, layer=found) + ".rows"
    reference = draft.step("total", table=rows, how="list", where={"state": "affected"})
    return Term(f"the {kind}s in {ground.words}", reference, names, asked=asked)


@part("name", "facilities", "places", dimension="t2", weight=0.3)
def nearest_facility(draft: Draft) -> Term:
    (place, origin), (kind, sites, found) = named(draft, "places"), facilities_of_a_kind(draft)
    metres = {x.name: x.shape.distance(place.shape) for x in sites}
    if len(metres) < 2 or min(metres.values()) < _NEAREST_M:
        raise Unfit
    asked = draft.say(
        f"Which {kind} is nearest to {place.name} in a straight line?",
        f"As the crow flies, which {kind} is closest to {place.name}?",
        f"Name the closest {kind} to {place.name} by straight-line distance.",
        f"Ignoring roads, what {kind} lies nearest {place.name}?",
    )
    reference = draft.step("nearest", layer=found, to=origin) + ".name"
    words = f"the {kind} nearest to {place.name} in a straight line"
    return Term(words, reference, _greatest({name: 1 / each for name, each in metres.items()}), asked=asked)


@part("number", "places", dimension="t2", weight=0.3)
def distance_to_ground(draft: Draft) -> Term:
    ground, (place, found) = draft.need("ground"), named(draft, "places")
    if (metres := float(shapely.distance(place.shape, ground.truth))) < _NEAREST_M:
        raise Unfit
    asked = draft.say(
        f"How many metres is {place.name} from {ground.words}?",
        f"How far is {place.name} from {ground.words}, in metres?",
        f"What is the straight distance in metres from {place.name} to {ground.words}?",
        f"In metres, how close does {ground.words} come to {place.name}?",
    )
    reference = draft.step("nearest", layer=found, to=ground.reference) + ".distance_m"
    words = f"the straight distance from {place.name} to {ground.words}"
    return Term(words, reference, metres, "m", ground.tolerance + metres * RELATIVE_TOLERANCE + 0.01, asked)
