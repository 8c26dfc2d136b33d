"""Water mapped from radar, and its course over several dates."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts.measures import RELATIVE_TOLERANCE
from aftermap.benchmarks.suite.scenes.sen1_flood import Waters
from aftermap.benchmarks.suite.scenes.town import shape_of

_FAMILY, _SERIES = "sen1_flood", "radar_series"
_CLEAR_LEAD = 1.02


def _wet(draft: Draft) -> dict[str, NDArray[np.bool_]]:
    waters: Waters = draft.scene.facts
    return waters.wet


def _mapped(draft: Draft, date: str) -> str:
    return draft.step("flood_extent", flood=draft.step("map_water", image=f"@sar@{date}" if date else "@sar"))


@part("ground", _FAMILY, weight=2)
def radar_water(draft: Draft) -> Term:
    if date := draft.pick(list(_wet(draft))):
        words = draft.say(
            "the water on {}", "the flood on {}", "the area flooded on {}", "the ground under water on {}"
        )
    else:
        words = draft.say("the water in the radar image", "the flooded area", "the flood", "the inundated area")
    return Term(words.format(date), _mapped(draft, date), shape_of(_wet(draft)[date]))


@part("ground", _SERIES, dimension="t4", weight=1.5)
def changed_water(draft: Draft) -> Term:
    wet, change = _wet(draft), draft.pick(["new", "receded", "persistent"])
    first, last = draft.pick(list(combinations(wet, 2)))
    then, now = wet[first], wet[last]
    if not (cells := {"new": now & ~then, "receded": then & ~now, "persistent": then & now}[change]).any():
        raise Unfit
    # Each names two dates, and says nothing of those between.
    phrasings = {
        "new": (
            "the area dry on {} but flooded on {}",
            "the land dry on {} and newly flooded on {}",
            "the new water from {} to {}",
            "the ground that was dry on {} and wet on {}",
        ),
        "receded": (
            "the area flooded on {} but dry on {}",
            "the land flooded on {} and drained on {}",
            "the receded water from {} to {}",
            "the ground that was wet on {} and dry on {}",
        ),
        "persistent": (
            "the area flooded on both {} and {}",
            "the land flooded on {} and also on {}",
            "the water present on both {} and {}",
            "the ground that was wet on {} as well as on {}",
        ),
    }
    words = draft.say(*phrasings[change]).format(first, last)
    compared = draft.step("compare_footprints", footprints=[_mapped(draft, first), _mapped(draft, last)])
    return Term(words, f"{compared}.{change}", shape_of(cells))


def _course(draft: Draft) -> tuple[str, dict[str, float], str]:
    """What is followed, its value at each date, and the handle of its trend."""
    masks = draft.step("map_water", for_each="@sar@all", image="$item")
    floods = draft.step("flood_extent", for_each=masks, flood="$item")
    shapes = {date: shape_of(cells) for date, cells in _wet(draft).items()}
    if draft.rng.random() < 0.5:
        what, values = "the flooded area", {date: shape.area for date, shape in shapes.items()}
        table = draft.step("hazard_area", for_each=floods, hazard="$item")
    else:
        what = "the number of people in the flood"
        values = {date: draft.scene.town.people_in(shape) for date, shape in shapes.items()}
        table = draft.step("exposure", for_each=floods, hazard="$item", layer="@population")
    return what, values, draft.step("trend", table=table, column="exposed", baseline=0)


@part("name", _SERIES, dimension="t4", weight=1.2)
def date_of_extreme(draft: Draft) -> Term:
    (what, values, trend), extreme = _course(draft), draft.pick(["peak", "peak", "low"])
    runner_up, date = sorted(values, key=values.__getitem__, reverse=extreme == "low")[-2:]
    if 1 / _CLEAR_LEAD <= values[date] / values[runner_up] <= _CLEAR_LEAD:
        raise Unfit
    greatest, highest, peak = ("greatest", "highest", "peak") if extreme == "peak" else ("smallest", "lowest", "low")
    asked = draft.say(
        f"On which date was {what} {greatest}?",
        f"When did {what} reach its {peak}?",
        f"Give the date when {what} was {highest}.",
        f"Of all the radar dates, when was {what} at its {highest}?",
    )
    return Term(f"the date when {what} was {greatest}", f"{trend}.{extreme}_date", date, asked=asked)


@part("number", _SERIES, dimension="t4", weight=0.6)
def recovery_since_peak(draft: Draft) -> Term:
    what, values, trend = _course(draft)
    peak, last = max(values.values()), list(values.values())[-1]
    if peak <= last * _CLEAR_LEAD:
        raise Unfit
    asked = draft.say(
        f"By what percentage has {what} fallen from its peak to the last date?",
        f"How far has {what} recovered by the last date, in per cent of its peak?",
        f"By what share has {what} shrunk between its peak and the latest image?",
        f"In per cent, how far below its peak is {what} on the final date?",
    )
    words = f"the percentage fall in {what} from its peak to the last date"
    return Term(words, f"{trend}.recovery_pct", 100 * (peak - last) / peak, "%", 100 * RELATIVE_TOLERANCE, asked)


@part("wrong_sensor", _FAMILY)
def index_from_radar(draft: Draft) -> Term:
    reading = draft.pick(["NDVI", "NDWI", "MNDWI", "NBR", "burn severity"])
    where = draft.need("ground").words if draft.rng.random() < 0.5 else draft.pick(draft.scene.town.zones).name
    return Term(
        draft.say(
            f"What is the mean {reading} in {where}?",
            f"What is the average {reading} in {where}?",
            f"Give the highest {reading} in {where}.",
            f"How high is the {reading} across {where}?",
        )
    )
