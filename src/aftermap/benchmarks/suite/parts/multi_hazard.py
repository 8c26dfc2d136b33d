"""The ground under a flood, a wildfire or an earthquake."""

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts.regions import overlaid
from aftermap.benchmarks.suite.scenes.town import shape_of

_FAMILY = "multi_hazard"


@part("ground", _FAMILY, weight=2)
def town_flood(draft: Draft) -> Term:
    role = draft.pick([role for role in ("flood", "flood_depth") if role in draft.scene.hazards])
    reference = draft.step("flood_extent", **{"flood" if role == "flood" else "depth": f"@{role}"})
    words = draft.say("the flooded area", "the flood", "the flood zone", "the inundated area")
    return Term(words, reference, draft.scene.hazards[role])


@part("ground", _FAMILY, "flood_depth")
def town_deep_water(draft: Draft) -> Term:
    depth = draft.pick([0.5, 1, 1.5, 2])
    words = draft.say(
        f"the water deeper than {depth} m",
        f"the area flooded deeper than {depth} m",
        f"the floodwater over {depth} m deep",
        f"the area under more than {depth} m of water",
    )
    reference = draft.step("flood_extent", depth="@flood_depth", min_depth_m=depth)
    return Term(words, reference, shape_of(draft.scene.facts["flood_depth"] > depth))


@part("ground", _FAMILY, "burn", weight=2)
def town_burn(draft: Draft) -> Term:
    words = draft.say("the burnt area", "the burn scar", "the wildfire area", "the area the fire burned")
    return Term(words, draft.step("footprint", layer="@burn"), draft.scene.hazards["burn"])


@part("ground", _FAMILY, "burn", weight=0.7)
def town_severe_burn(draft: Draft) -> Term:
    limit = draft.pick([0.2, 0.27, 0.3, 0.44, 0.5, 0.66])
    words = draft.say(
        f"the area with a dNBR above {limit}",
        f"the burn with dNBR over {limit}",
        f"the land burnt above dNBR {limit}",
        f"the ground where dNBR exceeds {limit}",
    )
    reference = draft.step("footprint", layer="@burn", above=limit)
    return Term(words, reference, shape_of(draft.scene.facts["burn"] > limit))


@part("ground", _FAMILY, "shaking", weight=2.5)
def town_shaking(draft: Draft) -> Term:
    mmi = draft.pick([5, 6, 7, 8])
    words = draft.say(
        f"the area shaken at MMI {mmi} or more",
        f"the area of intensity {mmi} or higher",
        f"the zone of at least MMI {mmi}",
        f"the area where shaking reached MMI {mmi}",
    )
    reference = draft.step("footprint", layer="@shaking", at_least=mmi)
    return Term(words, reference, shape_of(draft.scene.facts["shaking"] >= mmi))


@part("region", _FAMILY, "two_hazards", dimension="t2", weight=3)
def two_hazards(draft: Draft) -> Term:
    first, second = draft.need("ground"), draft.need("ground")
    if first.truth.covers(second.truth) or second.truth.covers(first.truth):
        raise Unfit
    a, b, how = first.words, second.words, draft.pick(["intersect", "union", "subtract"])
    phrasings = {
        "intersect": (
            "the overlap of {} and {}",
            "both {} and {}",
            "the part of {} inside {}",
            "the land common to {} and {}",
        ),
        "union": ("{} and {} combined", "the union of {} and {}", "{} together with {}", "{} and {} taken as one"),
        "subtract": ("the part of {} outside {}", "{} but not {}", "{} excluding {}", "{} leaving out {}"),
    }
    return overlaid(draft, draft.say(*phrasings[how]).format(a, b), first, second, how)


@part("wrong_sensor", _FAMILY, "flood")
def depth_from_an_outline(draft: Draft) -> Term:
    depth = draft.pick([0.5, 1, 1.5, 2])
    return Term(
        draft.say(
            f"How many people are in water deeper than {depth} m?",
            f"How many buildings are in floodwater over {depth} m deep?",
            f"How large is the area flooded deeper than {depth} m?",
            f"How many people live in the area under more than {depth} m of water?",
        )
    )


@part("wrong_sensor", _FAMILY)
def index_without_an_image(draft: Draft) -> Term:
    reading = draft.pick(["NDVI", "radar backscatter", "land surface temperature", "NO2 level"])
    zone = draft.pick(draft.scene.town.zones).name
    return Term(
        draft.say(
            f"What is the mean {reading} in {zone}?",
            f"What is the average {reading} of {zone}?",
            f"Give the highest {reading} in {zone}.",
            f"How high is the {reading} across {zone}?",
        )
    )
