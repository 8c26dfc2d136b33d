"""Graded buildings. A term of the kind `survey` is a set of them, and its words say where they are."""

import math
from dataclasses import replace
from itertools import compress

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts import multi_hazard
from aftermap.benchmarks.suite.parts.measures import touching
from aftermap.benchmarks.suite.parts.regions import ground_or_region, named
from aftermap.benchmarks.suite.scenes.xbd_damage import GRADES, Graded

# By the name of its figure: each class of damage in words, and its grades.
_CLASSES = {
    "destroyed": ("destroyed", GRADES[3:]),
    "severe": ("severely damaged or destroyed", GRADES[2:]),
    "damaged": ("damaged to any degree", GRADES[1:]),
    "intact": ("undamaged", GRADES[:1]),
}
# FEMA 325: 0.20 cubic yards for each square foot of floor, and 2 cubic yards to the US ton. A truck takes 25 tons.
_M3_PER_YARD3, _M2_PER_FOOT2, _T_PER_TON = 0.764554857984, 0.09290304, 0.90718474
_RELATIVE = 1e-4

flood = replace(multi_hazard.town_flood, roles=("xbd_damage",))
index = replace(multi_hazard.index_without_an_image, roles=("xbd_damage",))


def _of_class(buildings: list[Graded], name: str) -> list[Graded]:
    return [each for each in buildings if each.grade in _CLASSES[name][1]]


def _some(draft: Draft, *names: str) -> tuple[Term, str, list[Graded]]:
    """A survey, one of these classes, and the survey's buildings of that class."""
    survey, name = draft.need("survey"), draft.pick(names)
    if not (found := _of_class(survey.truth, name)):
        raise Unfit
    return survey, name, found


@part("survey", "xbd_damage")
def all_buildings(draft: Draft) -> Term:
    return Term("buildings", draft.step("damage", layer="@buildings"), list(draft.scene.facts))


@part("survey", "xbd_damage", "zones")
def zone_buildings(draft: Draft) -> Term:
    zone, area = named(draft, "zones")
    where = draft.say(f"in {zone.name}", f"in the zone {zone.name}", f"within {zone.name}", f"across {zone.name}")
    inside = [each for each in draft.scene.facts if zone.shape.contains(each.shape)]
    return Term(f"buildings {where}", draft.step("damage", layer="@buildings", area=area), inside)


@part("survey", "xbd_damage", dimension="t2")
def ground_buildings(draft: Draft) -> Term:
    ground, buildings = ground_or_region(draft), draft.scene.facts
    inside = list(compress(buildings, touching(ground, [each.shape for each in buildings])))
    exposure = draft.step("exposure", hazard=ground.reference, layer="@buildings")
    rows = draft.step("filter_rows", table=f"{exposure}.rows", where={"state": "affected"})
    where = draft.say("in", "touching", "inside or touching", "at least partly in")
    return Term(f"buildings {where} {ground.words}", draft.step("damage", layer=rows), inside)


@part("number", "xbd_damage", weight=4)
def damage_count(draft: Draft) -> Term:
    survey, name, found = _some(draft, *_CLASSES)
    which = f"{survey.words} that are {_CLASSES[name][0]}"
    words = draft.say(
        f"the number of {which}", f"the count of {which}", f"the total number of {which}", f"the tally of {which}"
    )
    return Term(words, f"{survey.reference}.{name}", len(found), "buildings")


@part("number", "xbd_damage", weight=2)
def damage_share(draft: Draft) -> Term:
    survey, name, found = _some(draft, "destroyed", "severe", "damaged")
    which = f"graded {survey.words} that are {_CLASSES[name][0]}"
    words = draft.say(
        f"the share of {which}", f"the percentage of {which}", f"the per cent of {which}", f"the proportion of {which}"
    )
    graded = sum(each.grade in GRADES for each in survey.truth)
    return Term(words, f"{survey.reference}.{name}_pct", 100 * len(found) / graded, "%", 1e-4)


@part("number", "xbd_damage", weight=2)
def damage_area(draft: Draft) -> Term:
    survey, name, found = _some(draft, "destroyed", "severe")
    which = f"{survey.words} that are {_CLASSES[name][0]}"
    words = draft.say(
        f"the footprint area of {which}",
        f"the total footprint of {which}",
        f"the ground area of {which}",
        f"the area covered by {which}",
    )
    m2 = sum(each.shape.area for each in found)
    return Term(words, f"{survey.reference}.{name}_area_m2", m2, "m2", m2 * _RELATIVE)


@part("number", "xbd_damage", dimension="t3", weight=3)
def debris(draft: Draft) -> Term:
    survey, _, found = _some(draft, "destroyed")
    yards3 = 0.20 * sum(each.shape.area for each in found) / _M2_PER_FOOT2
    loads = yards3 / 2 / 25
    field, what, value, unit = draft.pick(
        [
            ("volume", "the volume of", yards3 * _M3_PER_YARD3, "m3"),
            ("mass", "the mass of", yards3 / 2 * _T_PER_TON, "t"),
            ("truck_trips", "the number of truck trips to clear", math.ceil(loads), "trips"),
        ]
    )
    if unit == "trips" and abs(loads - round(loads)) < loads * _RELATIVE:
        raise Unfit
    source = draft.say("debris from", "the debris of", "the rubble from", "the wreckage left by")
    step = draft.step("debris", buildings=f"{survey.reference}.rows")
    tolerance = 0 if unit == "trips" else value * _RELATIVE
    return Term(f"{what} {source} destroyed {survey.words}", f"{step}.{field}", value, unit, tolerance)


@part("name", "xbd_damage", "zones", weight=4)
def worst_damaged_zone(draft: Draft) -> Term:
    name = draft.pick(["destroyed", "severe", "damaged"])
    found, zones = _of_class(draft.scene.facts, name), draft.scene.town.zones
    *_, (second, _), (most, worst) = sorted((sum(z.shape.contains(x.shape) for x in found), z.name) for z in zones)
    if most == second:
        raise Unfit
    state = _CLASSES[name][0]
    words = draft.say(
        f"the zone with the most buildings {state}",
        f"the zone where the most buildings are {state}",
        f"the zone with the highest number of buildings {state}",
        f"the zone that ranks first by count of buildings {state}",
    )
    survey = draft.step("damage", layer="@buildings", zones="@zones")
    return Term(words, f"{draft.step('rank', table=f'{survey}.by_zone', by=name)}.first", worst)
