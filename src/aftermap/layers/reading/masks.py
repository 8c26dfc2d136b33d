"""Legends of rasters that hold classes: hazard masks, damage grades and land cover."""

import re
from dataclasses import replace
from typing import Any

from aftermap.core.text import listing
from aftermap.layers.reading.classes import hazard_class, stated_legend
from aftermap.layers.reading.formats import UnusableRasterError
from aftermap.layers.reading.names import ems_mask, key, words
from aftermap.layers.reading.own_tags import heed_caveat, tagged_legend
from aftermap.layers.reading.scene import NO_VALID_CELL, Scene
from aftermap.layers.vocabulary import BACKGROUND, EMS_GRADES, NOT_OBSERVED, UNAFFECTED_CLASS, XBD_GRADES

_STATE = 'State a legend in event.toml, as in legend = { 0 = "unaffected", 1 = "affected" }'
_MARKED = {"burn": "burnt", "forest_loss": "forest loss", "built_up": "built up", "hazard": "affected"}
_MOST_GRADES = 8
_EMS_RASTER_GRADES = {1: "Negligible to slight damage", **dict(enumerate(EMS_GRADES[1:], start=2))}
_FOREST_TYPES = ("evergreen needleleaf", "evergreen broadleaf", "deciduous needleleaf", "deciduous broadleaf", "mixed")
_LAND_COVERS = {
    "ESA WorldCover": {
        **{10: "tree cover", 20: "shrubland", 30: "grassland", 40: "cropland", 50: "built-up", 60: "bare"},
        **{70: "snow and ice", 80: "water", 90: "wetland", 95: "mangroves", 100: "moss and lichen"},
    },
    "Copernicus Global Land Cover": {
        **{20: "shrubland", 30: "grassland", 40: "cropland", 50: "built-up", 60: "bare", 70: "snow and ice"},
        **{80: "water", 90: "wetland", 100: "moss and lichen", 200: "sea"},
        **{111 + at: f"closed forest, {kind}" for at, kind in enumerate((*_FOREST_TYPES, "other"))},
        **{121 + at: f"open forest, {kind}" for at, kind in enumerate((*_FOREST_TYPES, "other"))},
    },
}


def hazard_mask(scene: Scene, role: str) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band(role)
    found = scene.survey(band)
    values = found.classes(band.scale, band.offset)
    if values is None:
        return scene.unusable(
            f"holds continuous values, from {found.low:g} to {found.high:g}, so it is not a {role} mask."
        )
    marked = _MARKED.get(role, role)
    zero_hidden = scene.dataset.nodatavals[band.index - 1] == 0
    if notes.source.legend:
        legend = {value: hazard_class(name) or name for value, name in sorted(stated_legend(notes).items())}
        if unexplained := sorted(values - set(legend)):
            raise notes.error(f"the stated legend leaves out {listing(f'{value:g}' for value in unexplained)}.")
        affected = dict.fromkeys(name for name in legend.values() if name not in (UNAFFECTED_CLASS, NOT_OBSERVED))
        notes.assume(f"of its classes, {listing(affected) or 'none'} count as affected.")
    elif (own := own_legend(scene, role)) and values <= set(own):
        legend = own
        heed_caveat(scene.tags, notes)
    else:
        grades = sorted(int(value) for value in values - {0, 255, -1})
        if grades and (grades[0] < 0 or grades[-1] > _MOST_GRADES):
            return scene.unusable(f"holds the values {listing(grades, limit=8)}, of unknown meaning. {_STATE}.")
        if ems_mask(scene.name) == "GRA" and set(grades) <= set(_EMS_RASTER_GRADES):
            legend = dict(_EMS_RASTER_GRADES)
        elif grades in ([], [1]):
            legend = {255 if not grades and 255 in values else 1: marked}
        else:
            legend = {grade: f"class {grade}" for grade in grades}
            notes.warn(f"every class above 0 counts as affected, the highest as the worst. {_STATE} if that is wrong.")
        legend = {0: UNAFFECTED_CLASS} | legend
        legend |= {int(value): NOT_OBSERVED for value in values - set(legend)}
        notes.assume(f"its values are taken as {listing(f'{value} {name}' for value, name in legend.items())}.")
    unseen = [value for value, name in legend.items() if name == NOT_OBSERVED]
    if values <= set(unseen):
        raise notes.error(NO_VALID_CELL, UnusableRasterError)
    fields: dict[str, Any] = {"legend": legend}
    if ems_mask(scene.name) == "DEL":
        fields["gives_way"] = "has no grades"
    if zero_hidden and legend.setdefault(0, UNAFFECTED_CLASS) == UNAFFECTED_CLASS:
        notes.assume("its no-data value is 0, which in a mask means unaffected; those cells are taken so.")
        legend |= {int(fill): NOT_OBSERVED for fill in found.fills if abs(fill) < 2**24}
        return fields | {"bands": (band,), "gap_value": 0.0}
    (band,) = scene.without([band], found.fills)
    return fields | {"bands": (replace(band, nodata=(*band.nodata, *map(float, unseen))),)}


def own_legend(scene: Scene, role: str) -> dict[int, str]:
    """The legend in a mask that Aftermap wrote; empty for any other file."""
    tags = scene.dataset.tags()
    return tagged_legend(tags) if tags.get("AFTERMAP_ROLE") == role else {}


def damage(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("damage")
    found = scene.survey(band)
    values = found.classes(band.scale, band.offset)
    example = 'legend = { 0 = "background", 1 = "no-damage", 2 = "destroyed" }'
    if stated := stated_legend(notes):
        others = {value: BACKGROUND for value, name in stated.items() if key(name) in (BACKGROUND, "nobuilding")}
        ungraded = {x for x, name in stated.items() if hazard_class(name) == NOT_OBSERVED}
        graded = {value: key(name) for value, name in stated.items() if value not in {*others, *ungraded}}
        scale = next((x for x in (XBD_GRADES, EMS_GRADES) if set(graded.values()) <= set(map(key, x))), None)
        if scale is None:
            raise notes.error(f"its legend must use one scale: {listing(XBD_GRADES)}; or {listing(EMS_GRADES)}.")
        legend = others | {value: grade for grade in scale for value, name in graded.items() if name == key(grade)}
    else:
        legend, ungraded = dict(enumerate((BACKGROUND, *XBD_GRADES))), {5, 255}
    if values is None or not values <= {*legend, *ungraded}:
        return scene.unusable(
            f"holds values from {found.low:g} to {found.high:g}, not all of them known damage grades. "
            f"State them in event.toml, as in {example}."
        )
    if not stated:
        if values == {0, 255} or (values <= {0, 1} and not re.search(r"\bdisaster\b", words(scene.name))):
            return scene.unusable(f"holds two values, and which damage they mean is not known. State {example}.")
        if 4 not in values and "disaster" not in words(scene.name).split():
            notes.warn(f"has no value 4, so it may be on another scale than xBD's. If so, state {example}.")
        notes.assume(f"its values are taken as in xBD: {listing(f'{at} {name}' for at, name in legend.items())}.")
    heed_caveat(scene.tags, notes)
    (band,) = scene.without([band], found.fills | (ungraded & values))
    hidden = scene.dataset.nodatavals[band.index - 1] == 0 and legend.get(0) == BACKGROUND and not ungraded & values
    return {"bands": (band,), "legend": legend, "gap_value": 0.0 if hidden else None}


def land_cover(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("land_cover")
    found = scene.survey(band)
    values, legend = found.classes(band.scale, band.offset), stated_legend(notes)
    if not legend and values and values - {0}:
        # Where the codes fit both products, the two mean the same by them.
        product = next((name for name, codes in _LAND_COVERS.items() if values - {0} <= set(codes)), None)
        if product:
            notes.assume(f"its codes are taken as those of {product}.")
            legend, found.fills = dict(sorted(_LAND_COVERS[product].items())), found.fills | (values & {0})
    if not legend:
        notes.warn("the meaning of its codes is not known. State a legend in event.toml to name them.")
    return {"bands": scene.without([band], found.fills), "legend": legend}
