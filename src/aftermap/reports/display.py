"""How figures are named and rounded for a reader."""

import math
import re
import unicodedata
from typing import Any

from aftermap.core.display import is_number, singular
from aftermap.core.text import listing

MISSING = "–"
# Units that count whole things, though a share of a population cell makes some counts fractional.
_COUNTED = ("people", "buildings", "facilities", "places", "shelters", "bridges", "patches", "count", "toilets", "taps")
_RELIEF_UNITS = ("L", "L/day", "kcal")
_UNIT_SIGNS = {"km2": "km²", "m2": "m²", "m3": "m³"}
_UNIT_SUFFIXES = ("km2", "km", "m2", "m", "pct", "min", "ha")
_AFFECTED = {
    "flood": "flooded",
    "wildfire": "burnt",
    "earthquake": "shaken",
    "forest loss": "cleared",
    "urban growth": "newly built",
    "air pollution": "polluted",
}
_LABELS = {
    "affected_area_km2": "{affected} area",
    "unobserved_area_km2": "area not observed",
    "observed_pct": "ground observed",
    "patch_count": "separate patches",
    "largest_patch_km2": "largest patch",
    "road_km_exposed": "roads exposed",
    "road_km_unobserved": "roads not observed",
    "road_km_closed": "roads closed",
    "people_never_connected": "people never connected",
    "places_never_connected": "places never connected",
    "before_area_km2": "{affected} before, on common ground",
    "after_area_km2": "{affected} after, on common ground",
    "new_area_km2": "newly {affected}",
    "before_unverified_km2": "of which not observed after",
    "after_unverified_km2": "of which not observed before",
    "common_area_km2": "common ground",
    "common_observed_km2": "observed on every date",
    "buildings_damaged": "buildings damaged or worse",
    "buildings_severe": "buildings severely damaged",
    "severe_area_m2": "severely damaged footprint",
    "damage_severity": "severity, from 0 to 1",
    "minutes_before": "time before",
    "needs_people": "people reckoned for",
    "needs_water_l_per_day": "water a day",
    "needs_water_l": "water for the period",
    "needs_food_kcal": "food for the period",
    "needs_covered_space_m2": "covered space needed",
    "needs_toilets": "toilets needed",
    "needs_taps": "taps needed",
    "km_before": "distance before",
    "water_l": "water for the period",
    "water_l_per_day": "water a day",
    "food_kcal": "food for the period",
}
_WORDS = {"unobserved": "not observed", "unexposed": "not exposed"} | {
    x: x.upper() for x in ("dem", "sar", "mmi", "ndvi", "no2")
}


def affected_word(hazard: str) -> str:
    return _AFFECTED.get(hazard, "affected")


def dated(date: str | None) -> str:
    """A layer's date may also be "before" or "after", which tells a reader nothing."""
    return f"Situation as of {date}" if date and date[0].isdigit() else "Date of observation not stated"


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def isolated(name: str) -> str:
    """A right-to-left name gains an invisible mark, or it would draw the figure after it to its other side."""
    return name + "\u200e" * any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name)


def label(name: str, hazard: str = "") -> str:
    """The heading for a figure, column or table. A name that is not known is spelt out, less its unit."""
    if name in _LABELS:
        return sentence_case(_LABELS[name].format(affected=affected_word(hazard)))
    words = name.split("_")
    if len(words) > 1 and words[-1] in (*_UNIT_SUFFIXES, "list"):
        words.pop()
    return sentence_case(" ".join(_WORDS.get(word, word) for word in words))


def unit_sign(unit: str | None) -> str:
    """Empty for a count, whose label already says what is counted."""
    return "" if unit is None or unit in _COUNTED else _UNIT_SIGNS.get(unit, unit)


def unit_of(name: str) -> str | None:
    """The unit that a column's name ends in, if any."""
    stem, _, suffix = name.rpartition("_")
    return {"pct": "%"}.get(suffix, suffix) if stem and suffix in _UNIT_SUFFIXES else None


def amount(value: float, unit: str | None) -> str:
    """A number with its unit, for a sentence: "1 facility", "4.81 km²"."""
    number = shown(value, unit)
    if unit in (None, "count", "%"):
        return number + ("%" if unit == "%" else "")
    if unit in _COUNTED and number in ("1", "< 1"):
        return f"{number} {singular(str(unit))}"
    return f"{number} {unit_sign(unit) or unit}"


def for_readers(reason: str) -> str:
    """Without the talk of flags and steps, which is for whoever ran the command."""
    reason = re.sub(r"\$\w+ has no 'by_zone': its step was given no zones\.", "There is no zones layer.", reason)
    return re.sub(r" ?Give (?:one|them|it) with --layer \S+=PATH\.| ?Not needed: there is \S+\.(?= |$)", "", reason)


def shown(value: Any, unit: str | None = None) -> str:
    """A value as text. Rounding never turns something into nothing, nor nearly all into all."""
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return listing((shown(item, unit) for item in value), limit=20)
    if isinstance(value, dict):
        return "; ".join(f"{key}: {shown(item, unit)}" for key, item in value.items())
    if not is_number(value):
        return str(value)
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if isinstance(value, int):
        return f"{value:,}"
    decimals = (
        0
        if unit in (*_COUNTED, *_RELIEF_UNITS, "%") or abs(value) >= 1000
        else 1
        if unit == "km" or abs(value) >= 100
        else 2
    )
    if unit == "m2" and abs(value) >= 10:
        decimals = 0
    if unit == "min" and abs(value) < 100:
        decimals = 1
    if unit == "km" and abs(value) < 1:
        decimals = 2
    least = 10**-decimals
    if round(value, decimals) == 0:
        return f"< {least:g}" if value > 0 else f"> -{least:g}"
    if unit == "%" and 99.5 <= value < 100 - 1e-4:
        return "> 99"
    return f"{value:,.{decimals}f}"
