"""Recognising the role of a raster from its tags, bands, names and values."""

import re

import numpy as np

from aftermap.layers.reading.names import band_in, cues, ems_mask, words
from aftermap.layers.reading.object_masks import object_role
from aftermap.layers.reading.optical import band_name
from aftermap.layers.reading.radar import looks_like_decibels, looks_like_power, polarisation
from aftermap.layers.reading.scene import Scene
from aftermap.layers.vocabulary import EXTENT_ROLES, NORMAL_ROLES, ROLES

_MEASURES = ("no2", "vegetation", "temperature", "land_cover", "dem", "forest_loss", "tree_cover", "built_up")
_HAZARDS = ("burn", "shaking", *EXTENT_ROLES)


def recognise_raster(scene: Scene) -> tuple[str | None, str | None]:
    """The role, and the evidence for it."""
    if (tagged := scene.dataset.tags().get("AFTERMAP_ROLE")) in ROLES:
        return tagged, None
    if any(polarisation(band.name) for band in scene.bands):
        return "sar", None
    if re.match(r"Sentinel-1\w? \w+ GRD", scene.dataset.tags().get("TIFFTAG_IMAGEDESCRIPTION", "")):
        return "sar", "its tags"
    if sum(bool(band_name(band.name)) for band in scene.bands) > 1:
        return "optical", "its bands"
    single, path = len(scene.bands) == 1, scene.notes.path
    named = cues(f"{scene.name} {scene.bands[0].name if single else ''}".strip())
    if not single:
        named |= cues(scene.bands[0].name) & {"temperature"}
    if single and (band := band_in(path.stem)) and named <= {"optical", "flood", "not_observed", *_HAZARDS}:
        return ("not_observed" if band[1].upper() == "SCL" else "optical"), "its name"
    if single and (product := ems_mask(scene.name)):
        return _by_ems_product(product, named | cues(path.parent.name), scene), "its Copernicus EMS name"
    if named & {"other_measure", "negated"}:
        return None, None
    if role := object_role(named, scene) or _by_name(named, scene):
        normal = f"{role}_normal" in NORMAL_ROLES and (scene.climatology or "normal" in named)
        return (f"{role}_normal" if normal else role), "its name"
    if "int" in scene.dataset.dtypes[0] and len(scene.bands) >= 3 and not named & {"flood_depth", "population"}:
        return (None, None) if named & set(_MEASURES) else ("optical", "its bands")
    if scene.dataset.driver == "netCDF" and not named & {"flood"}:
        return None, None
    decibels = all(map(looks_like_decibels, scene.samples))
    power = len(scene.bands) == 2 and all(map(looks_like_power, scene.samples))
    if len(scene.bands) <= 2 and (decibels or power) and "flood_depth" not in named:
        return "sar", "its values"
    if "flood" in named and not named & {"buildings", "roads", "flood_depth", "not_observed", "permanent_water"}:
        return "flood", "its name"
    return None, None


def _by_ems_product(product: str, named: frozenset[str], scene: Scene) -> str:
    if product == "CM":
        return "not_observed"
    # Numbered tiles are how the CEMS wildfire set names its files.
    tiled = re.search(r"AOI\d+_\d+_", scene.name)
    return next((role for role in (*_HAZARDS, "flood") if role in named), "burn" if tiled else "hazard")


def _by_name(named: frozenset[str], scene: Scene) -> str | None:
    """Files are often named after the event too, so a hazard is the weakest cue unless the cells are classes."""
    values, text = scene.samples[0], words(scene.name)
    single = all(np.array_equal(values, other) for other in scene.samples[1:])
    whole = bool((values == np.round(values)).all())
    classes = len(scene.bands) == 1 and np.unique(values).size <= 5 and whole
    if classes and (masks := [role for role in ("not_observed", "permanent_water") if role in named]):
        return masks[0]
    if "flood_depth" in named:
        # The codes of depth classes are not metres.
        if re.search(r"\b(class\w*|categor\w+)\b", text):
            return None
        return "tsunami" if "tsunami" in named and "flood" not in named else "flood_depth"
    if single and whole and np.isin(values, (0, 1, 2, 3, 4, 5, 255)).all():
        if re.search(r"\bpre disaster\b", text):
            return None
        if re.search(r"\bpost disaster\b", text) or ("damage" in named and not named & {"burn", "flood_extent"}):
            return "damage"
    if classes and "flood_extent" in named:
        return "flood"
    if "population" in named:
        return "population"
    if "temperature" in named and (single or len(scene.bands) == 2 or "day" in words(scene.bands[0].name)):
        return "temperature"
    if single and (measure := next((role for role in _MEASURES if role in named), None)):
        return measure
    if classes and "flood" in named and not named & {"buildings", "roads"}:
        return "flood"
    images = [role for role in ("sar", "optical") if role in named]
    is_index = re.search(r"\b(d ?nbr|mmi|pga)\b", text)
    if single and (classes or is_index or not images) and not named & {"buildings", "roads"}:
        return next((role for role in (*_HAZARDS, *images) if role in named), None)
    return next(iter(images), None)
