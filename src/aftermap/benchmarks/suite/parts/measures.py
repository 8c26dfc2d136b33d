"""What lies in any ground: its area, people, buildings, facilities and roads."""

from collections.abc import Callable, Sequence

import shapely

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts.regions import ground_or_region
from aftermap.benchmarks.suite.scenes.town import KINDS, SIDE, Site

# Features are stored in degrees, which bends a straight edge by millimetres.
RELATIVE_TOLERANCE = 2e-4
# A figure that a buffer's corners make less sure than this is not asked for.
_WIDEST_TOLERANCE = 2e-3
_CLEAR_OF_EDGE_M = 0.5


def measured(ground: Term, measure: Callable[[shapely.Geometry], float]) -> tuple[float, float]:
    """A truth and its tolerance."""
    truth = measure(ground.truth)
    doubt = abs(measure(ground.truth.buffer(ground.tolerance)) - truth) if ground.tolerance else 0
    tolerance = doubt + truth * RELATIVE_TOLERANCE
    if not 0 < tolerance <= truth * _WIDEST_TOLERANCE:
        raise Unfit
    return truth, tolerance


def touching(ground: Term, shapes: Sequence[shapely.Geometry]) -> list[bool]:
    margin = _CLEAR_OF_EDGE_M + ground.tolerance
    surely = shapely.intersects(ground.truth.buffer(-margin), shapes)
    if (surely != shapely.dwithin(ground.truth, shapes, margin)).any():
        raise Unfit
    return [bool(each) for each in surely]


def facilities_of_a_kind(draft: Draft) -> tuple[str, list[Site], str]:
    """The kind, its facilities, and the handle of the step that finds them."""
    facilities = draft.scene.town.facilities
    kind = draft.pick([kind for kind in KINDS if any(x.kind == kind for x in facilities)])
    found = draft.step("find_facilities", facilities="@facilities", kinds=kind)
    return kind, [x for x in facilities if x.kind == kind], found


def _exposed(draft: Draft, ground: Term, layer: str) -> str:
    return draft.step("exposure", hazard=ground.reference, layer=layer) + ".exposed"


def _area(draft: Draft, ground: Term) -> tuple[str, float, float]:
    """In square metres. Nothing is known of the ground beyond the town."""
    if not shapely.box(0, 0, SIDE, SIDE).covers(ground.truth):
        raise Unfit
    return draft.step("hazard_area", hazard=ground.reference) + ".exposed", *measured(ground, shapely.area)


def _counted(draft: Draft, ground: Term, noun: str, layer: str, shapes: Sequence[shapely.Geometry]) -> Term:
    if not (count := sum(touching(ground, shapes))):
        raise Unfit
    asked = draft.say(
        f"How many {noun} are in {ground.words}?",
        f"Count the {noun} in {ground.words}.",
        f"How many {noun} lie inside {ground.words}?",
        f"What number of {noun} stand in {ground.words}?",
    )
    unit = "buildings" if noun == "buildings" else "facilities"
    return Term(f"the number of {noun} in {ground.words}", _exposed(draft, ground, layer), count, unit, asked=asked)


@part("number", weight=0.5)
def area_km2(draft: Draft) -> Term:
    ground = ground_or_region(draft)
    reference, m2, tolerance = _area(draft, ground)
    asked = draft.say(
        f"How large is {ground.words}?",
        f"What is the size of {ground.words} in km2?",
        f"How many square kilometres are in {ground.words}?",
        f"How much land does {ground.words} take up?",
    )
    return Term(f"the size of {ground.words}", reference, m2 / 1e6, "km2", tolerance / 1e6, asked)


@part("number", weight=0.3)
def area_hectares(draft: Draft) -> Term:
    ground = ground_or_region(draft)
    km2, m2, tolerance = _area(draft, ground)
    asked = draft.say(
        f"How many hectares are in {ground.words}?",
        f"What is the size of {ground.words} in hectares?",
        f"Give the extent of {ground.words} in ha.",
        f"In hectares, how big is {ground.words}?",
    )
    reference = draft.step("calculate", expression="a", values={"a": km2}, unit="ha")
    return Term(f"the size in hectares of {ground.words}", reference, m2 / 1e4, "ha", tolerance / 1e4, asked)


@part("number", "population", dimension="t2", weight=0.7)
def people_inside(draft: Draft) -> Term:
    ground = ground_or_region(draft)
    people, tolerance = measured(ground, draft.scene.town.people_in)
    asked = draft.say(
        f"How many people live in {ground.words}?",
        f"How many people are in {ground.words}?",
        f"What is the population of {ground.words}?",
        f"How many residents are there in {ground.words}?",
    )
    reference = _exposed(draft, ground, "@population")
    return Term(f"the number of people in {ground.words}", reference, people, "people", tolerance, asked)


@part("number", "buildings", dimension="t2", weight=0.4)
def buildings_inside(draft: Draft) -> Term:
    return _counted(draft, ground_or_region(draft), "buildings", "@buildings", draft.scene.town.buildings)


@part("number", "facilities", dimension="t2", weight=0.6)
def facilities_inside(draft: Draft) -> Term:
    ground, (kind, sites, found) = ground_or_region(draft), facilities_of_a_kind(draft)
    return _counted(draft, ground, f"{kind}s", found, [x.shape for x in sites])


@part("number", "roads", dimension="t2", weight=0.4)
def road_km_inside(draft: Draft) -> Term:
    ground, roads = ground_or_region(draft), [x.shape for x in draft.scene.town.roads]
    km, tolerance = measured(
        ground, lambda shape: float(shapely.length(shapely.intersection(roads, shape)).sum()) / 1e3
    )
    asked = draft.say(
        f"How many km of road are in {ground.words}?",
        f"What length of road lies in {ground.words}?",
        f"How much road is inside {ground.words}?",
        f"How many kilometres of road run through {ground.words}?",
    )
    # A road that crosses an edge at a slant turns those millimetres into centimetres.
    tolerance += km * 5e-4
    return Term(f"the length of road in {ground.words}", _exposed(draft, ground, "@roads"), km, "km", tolerance, asked)


@part("number", "population", dimension="t2", weight=0.4)
def share_inside(draft: Draft) -> Term:
    ground, town = ground_or_region(draft), draft.scene.town
    role = draft.pick([role for role in ("population", "buildings") if role in draft.scene.roles])
    if role == "population":
        whole, (inside, tolerance) = town.population.sum(), measured(ground, town.people_in)
    else:
        whole, inside, tolerance = len(town.buildings), sum(touching(ground, town.buildings)), 0
    if not inside:
        raise Unfit
    exposure = draft.step("exposure", hazard=ground.reference, layer=f"@{role}")
    values = {"a": f"{exposure}.exposed", "b": f"{exposure}.total"}
    asked = draft.say(
        f"What share of the {role} is in {ground.words}?",
        f"What percentage of the {role} lies in {ground.words}?",
        f"Give the per cent of the {role} inside {ground.words}.",
        f"What proportion of the {role} falls within {ground.words}?",
    )
    reference = draft.step("calculate", expression="a / b", values=values, unit="%")
    words = f"the share of the {role} in {ground.words}"
    return Term(words, reference, 100 * inside / whole, "%", 100 * tolerance / whole, asked)
