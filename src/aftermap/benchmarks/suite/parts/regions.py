"""Ground made from other ground.

A `region` is a `ground` in all but name: a kind of its own keeps regions from nesting, which English cannot say without
ambiguity. The `tolerance` of either is how far its edge may be out, in metres.
"""

import shapely

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.scenes.town import Site

_REGION_SHARE = 0.3
# A buffer's circles are documented to have 128 sides, which fall this much short of the radius.
_SHORT_OF_RADIUS = 3.2e-4
_LEAST_M2 = 5000


def ground_or_region(draft: Draft) -> Term:
    return draft.need("region" if draft.rng.random() < _REGION_SHARE else "ground")


def named(draft: Draft, role: str) -> tuple[Site, str]:
    """One of the town's places, zones or facilities, and the handle of the step that finds it."""
    site: Site = draft.pick(getattr(draft.scene.town, role))
    return site, draft.step("find_place", name=site.name, layers=[f"@{role}"])


def overlaid(draft: Draft, words: str, first: Term, second: Term, how: str) -> Term:
    combine = {"intersect": shapely.intersection, "union": shapely.union, "subtract": shapely.difference}[how]
    # Ground that only touches leaves lines and points.
    shape = shapely.union_all([x for x in shapely.get_parts(combine(first.truth, second.truth)) if x.area])
    if shape.area < _LEAST_M2 or abs(shape.area - first.truth.area) < _LEAST_M2:
        raise Unfit
    reference = draft.step("overlay", first=first.reference, second=second.reference, how=how)
    return Term(words, reference, shape, tolerance=max(first.tolerance, second.tolerance))


def _buffered(draft: Draft, words: str, reference: str, shape: shapely.Geometry, metres: int) -> Term:
    around = draft.step("buffer", of=reference, distance_m=metres)
    return Term(words, around, shape.buffer(metres, quad_segs=128), tolerance=metres * _SHORT_OF_RADIUS)


def _within(draft: Draft, metres: int, of: str) -> str:
    return draft.say(
        f"the area within {metres} m of {of}",
        f"a buffer of {metres} m around {of}",
        f"the land up to {metres} m from {of}",
        f"the area no farther than {metres} m from {of}",
    )


@part("region", dimension="t2", weight=2)
def around_ground(draft: Draft) -> Term:
    ground, metres = draft.need("ground"), draft.pick([50, 100, 150, 200, 250, 300])
    # "A buffer around" could be read as a ring.
    words = draft.say(
        f"the area within {metres} m of {ground.words}",
        f"{ground.words} widened by {metres} m",
        f"the land in or up to {metres} m from {ground.words}",
        f"the area no farther than {metres} m from {ground.words}",
    )
    return _buffered(draft, words, ground.reference, ground.truth, metres)


@part("region", "places", dimension="t2", weight=0.7)
def around_place(draft: Draft) -> Term:
    (place, found), metres = named(draft, "places"), draft.rng.randrange(300, 900, 50)
    return _buffered(draft, _within(draft, metres, place.name), found, place.shape, metres)


@part("region", "places", dimension="t2")
def ground_by_distance(draft: Draft) -> Term:
    ground, (place, found) = draft.need("ground"), named(draft, "places")
    metres, how = draft.rng.randrange(300, 1100, 100), draft.pick(["intersect", "subtract"])
    near = ("within {} m of", "less than {} m from", "up to {} m from", "closer than {} m to")
    far = ("more than {} m from", "over {} m from", "beyond {} m of", "farther than {} m from")
    words = (
        f"the part of {ground.words} {draft.say(*(near if how == 'intersect' else far)).format(metres)} {place.name}"
    )
    return overlaid(draft, words, ground, _buffered(draft, "", found, place.shape, metres), how)


@part("region", "zones", dimension="t2", weight=2)
def ground_in_zone(draft: Draft) -> Term:
    ground, (zone, found) = draft.need("ground"), named(draft, "zones")
    words = draft.say(
        f"{ground.words} in {zone.name}",
        f"the part of {ground.words} in {zone.name}",
        f"{ground.words} within the {zone.name} district",
        f"{ground.words} inside {zone.name}",
    )
    return overlaid(draft, words, ground, Term("", found, zone.shape), "intersect")
