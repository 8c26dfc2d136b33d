"""The separate pieces of some ground."""

from itertools import combinations

import shapely

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts.measures import RELATIVE_TOLERANCE


def _patches(draft: Draft) -> tuple[str, str, list[float]]:
    """The ground's words, the handle of its patches, and their areas in km2."""
    ground = draft.need("ground")
    pieces = shapely.get_parts(ground.truth)
    # Whether pieces that meet at a corner are one patch is a matter of convention.
    if len(pieces) < 2 or any(a.intersects(b) for a, b in combinations(pieces, 2)):
        raise Unfit
    return ground.words, draft.step("patches", hazard=ground.reference), [each.area / 1e6 for each in pieces]


@part("number", "patches", weight=0.5)
def patch_count(draft: Draft) -> Term:
    ground, found, areas = _patches(draft)
    asked = draft.say(
        f"How many separate patches make up {ground}?",
        f"How many patches are there in {ground}?",
        f"Count the patches of {ground}.",
        f"Into how many disconnected pieces does {ground} fall?",
    )
    return Term(f"the number of patches in {ground}", f"{found}.count", len(areas), "patches", asked=asked)


@part("number", "patches", weight=0.5)
def largest_patch(draft: Draft) -> Term:
    ground, found, areas = _patches(draft)
    asked = draft.say(
        f"How large is the largest patch of {ground}?",
        f"What is the size of the biggest patch in {ground}?",
        f"Give the size in km2 of the largest patch of {ground}.",
        f"How much land does the biggest connected piece of {ground} cover?",
    )
    words, km2 = f"the size of the largest patch of {ground}", max(areas)
    return Term(words, f"{found}.largest", km2, "km2", km2 * RELATIVE_TOLERANCE, asked)
