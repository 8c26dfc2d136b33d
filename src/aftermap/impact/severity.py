"""What each kind of layer is a hazard of, and the classes of severity that it has unless others are given."""

from collections.abc import Sequence
from dataclasses import dataclass

from aftermap.core.errors import NotApplicableError
from aftermap.layers.cards import Card
from aftermap.layers.vocabulary import DECIBELS, DNBR, MICROGRAMS_PER_M3, MMI, NDVI, YEAR
from aftermap.spatial.cell_units import COLUMN_IS_NOT_GROUND_LEVEL, is_column
from aftermap.spatial.footprint import PASSABLE_HAZARDS
from aftermap.spatial.ranges import Ranges

URBAN_GROWTH = "urban growth"
_HAZARDS = {
    "flood_depth": "flood",
    "burn": "wildfire",
    "shaking": "earthquake",
    "tree_cover": "forest",
    "built_up": "built-up land",
    "no2": "air pollution",
    "no2_difference": "air pollution",
    "no2_ratio": "air pollution",
    "no2_z_score": "air pollution",
    "vegetation_difference": "drought",
    "vegetation_ratio": "drought",
    "vegetation_z_score": "drought",
    "vegetation_drop": "vegetation loss",
    "sar_drop": "fall in backscatter",
    "dem": "elevation range",
    "slope": "slope range",
}
# Ground marked from any other layer, such as a slope or a temperature, can still be driven over.
_BLOCKING = ("flood", "landslide", "lava", "tsunami", "hazard")
BURN_CLASSES = ("low", "moderate-low", "moderate-high", "high")
_DROUGHT_CLASSES = ("moderate", "severe", "extreme")
_HIGHEST_MMI = 10


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """The named defaults, each described where the footprint tool declares it."""

    dnbr_breaks: Sequence[float]
    min_mmi: float
    no2_daily_limits: Sequence[float]
    no2_annual_limits: Sequence[float]
    no2_ratio_breaks: Sequence[float]
    drought_ndvi_drops: Sequence[float]
    anomaly_z_breaks: Sequence[float]
    clearing_ndvi_drop: float
    clearing_drop_db: float
    forest_canopy_pct: float
    tsunami_depths_m: Sequence[float]


def hazard_name(layer: Card) -> str:
    if layer.role == "built_up" and layer.unit == YEAR:
        return URBAN_GROWTH
    return _HAZARDS.get(layer.role or "", (layer.role or "hazard").replace("_", " "))


def blocks_roads(layer: Card, hazard: str) -> bool:
    return hazard in _BLOCKING or (hazard not in PASSABLE_HAZARDS and hazard_name(layer) in _BLOCKING)


def default_ranges(layer: Card, defaults: Defaults) -> tuple[Ranges, str] | None:
    """The classes, and the name of the setting that they come from."""
    role, unit = layer.role, layer.unit
    if unit == DNBR:
        return Ranges.at(defaults.dnbr_breaks, unit).named(BURN_CLASSES), "dnbr_breaks"
    if unit == MMI:
        every = Ranges.at(range(1, _HIGHEST_MMI + 1), unit)
        every = every.named([*(f"MMI {n}" for n in range(1, _HIGHEST_MMI)), f"MMI {_HIGHEST_MMI} or more"])
        return every, "min_mmi"
    if (role, unit) == ("no2", MICROGRAMS_PER_M3):
        name = "no2_annual_limits" if (layer.date or "").isdigit() else "no2_daily_limits"
        return Ranges.at(getattr(defaults, name), unit, strict=True), name
    if role == "no2_ratio":
        return Ranges.at(defaults.no2_ratio_breaks, "times the baseline"), "no2_ratio_breaks"
    if (role, unit) == ("vegetation_difference", NDVI):
        falls = [-drop for drop in defaults.drought_ndvi_drops]
        return Ranges.at(falls, unit, falling=True).named(_DROUGHT_CLASSES), "drought_ndvi_drops"
    if role == "vegetation_z_score":
        falls = [-z for z in defaults.anomaly_z_breaks]
        return Ranges.at(falls, "deviations", falling=True).named(_DROUGHT_CLASSES), "anomaly_z_breaks"
    if role in ("temperature_z_score", "no2_z_score"):
        return Ranges.at(defaults.anomaly_z_breaks, "deviations"), "anomaly_z_breaks"
    if (role, unit) == ("vegetation_drop", NDVI):
        return Ranges.at([defaults.clearing_ndvi_drop], "NDVI lost", strict=True), "clearing_ndvi_drop"
    if (role, unit) == ("sar_drop", DECIBELS):
        return Ranges.at([defaults.clearing_drop_db], "dB lost", strict=True), "clearing_drop_db"
    if role == "tree_cover":
        return Ranges.at([defaults.forest_canopy_pct], unit), "forest_canopy_pct"
    if (role, unit) == ("tsunami", "m"):
        return Ranges.at(defaults.tsunami_depths_m, unit, strict=True), "tsunami_depths_m"
    return None


def no_default(layer: Card) -> NotApplicableError:
    remedy = f"Give a threshold in {layer.unit or 'its own values'} with `above`, `at_least`, `below` or `at_most`"
    if is_column(layer.unit):
        return NotApplicableError(
            f"{layer.name}: holds columns in {layer.unit}, which cannot be held to a health limit: "
            f"{COLUMN_IS_NOT_GROUND_LEVEL}. {remedy}, or compare it with a normal."
        )
    if layer.role == "shaking":
        return NotApplicableError(
            f"{layer.name}: is in {layer.unit or 'an unknown unit'}, and ground motion, such as PGA or PGV, is not "
            f"intensity (MMI). {remedy}, or use the MMI grid."
        )
    if layer.role == "land_cover":
        return NotApplicableError(f"{layer.name}: has no legend. Give the codes that count as `classes`.")
    other = {"flood_depth": ", or use flood_extent", "sar": ", or use map_water"}.get(layer.role or "", "")
    return NotApplicableError(f"{layer.name}: nothing says which of its values are affected. {remedy}{other}.")
