"""The unit, legend and no-data values of a raster, for each role. Each function gives fields of a Raster."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from aftermap.core.text import listing
from aftermap.layers.reading import masks, measures
from aftermap.layers.reading.cells import Survey, is_usual_fill
from aftermap.layers.reading.classes import class_of, stated_legend, water_legend
from aftermap.layers.reading.density import STATE_UNIT, cell_areas_m2, density_area, is_per_area
from aftermap.layers.reading.formats import UnusableRasterError
from aftermap.layers.reading.names import band_in, cues, length_unit_in, metres_per, words
from aftermap.layers.reading.object_masks import object_mask
from aftermap.layers.reading.optical import optical
from aftermap.layers.reading.own_tags import heed_caveat, tagged_legend
from aftermap.layers.reading.radar import radar
from aftermap.layers.reading.scene import NO_VALID_CELL, Scene
from aftermap.layers.reading.units import check_depths, depth_in_metres
from aftermap.layers.vocabulary import (
    DRY,
    EXTENT_ROLES,
    FLOOD,
    NOT_OBSERVED,
    OBSERVED,
    PERMANENT_WATER,
    SCENE_CLASSES,
    UNUSABLE_SCENE_CLASSES,
    WATER_MASK_LEGEND,
)

_HIGH_FILLS = (9999, 32767, 65535, 99999)


def plain(scene: Scene) -> dict[str, Any]:
    return {
        "bands": scene.without(scene.bands, scene.fills),
        "unit": scene.notes.source.unit or scene.tagged_unit,
        "legend": stated_legend(scene.notes),
    }


def _water_mask(scene: Scene, water: str) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band(water.replace(" ", "_"))
    found = scene.survey(band)
    values = found.classes(band.scale, band.offset)
    ours = scene.dataset.tags().get("AFTERMAP_ROLE") == FLOOD == water and not notes.source.legend
    if ours and values and values <= set(WATER_MASK_LEGEND):
        heed_caveat(scene.tags, notes)
        return {"bands": (replace(band, nodata=(*band.nodata, 255.0)),), "legend": dict(WATER_MASK_LEGEND)}
    if ours and values and values <= set(own := tagged_legend(scene.tags)):
        heed_caveat(scene.tags, notes)
        return {"bands": (replace(band, nodata=(*band.nodata, 255.0)),), "legend": own, "gives_way": "is in classes"}
    unit = notes.source.unit or scene.tagged_unit
    if water == FLOOD and not notes.source.legend and (values is None or metres_per(unit or "")):
        return _depth_called_flood(scene, found, has_unit=bool(unit or length_unit_in(scene.name)))
    if values is None:
        raise notes.error(f"holds continuous values, from {found.low:g} to {found.high:g}, so it is not a mask.")
    zero_hidden = scene.dataset.nodatavals[band.index - 1] == 0
    zero_is_dry = zero_hidden and class_of(notes.source.legend.get("0", DRY)) == DRY
    legend = water_legend(values | {0} if zero_is_dry and not notes.source.legend else values, notes, water=water)
    unseen = [value for value, name in legend.items() if name == NOT_OBSERVED]
    if values <= set(unseen):
        raise notes.error(NO_VALID_CELL, UnusableRasterError)
    if zero_is_dry:
        notes.assume("its no-data value is 0, which in a mask means dry; those cells are taken as dry.")
        # Gaps are about to be filled, so cells that were not observed must stay classes.
        legend |= {0: DRY} | {int(fill): NOT_OBSERVED for fill in found.fills if abs(fill) < 2**24}
        return {"bands": (band,), "legend": legend, "gap_value": 0.0}
    if found.has_gaps and not any(legend[int(value)] == DRY for value in values) and water == FLOOD:
        notes.warn("has flooded cells and gaps but no dry cell. The gaps count as not observed, not as dry.")
    (band,) = scene.without([band], found.fills)
    return {"bands": (replace(band, nodata=(*band.nodata, *map(float, unseen))),), "legend": legend}


def _depth_called_flood(scene: Scene, found: Survey, *, has_unit: bool) -> dict[str, Any]:
    band = scene.bands[0]
    low, high = (value * band.scale + band.offset for value in (found.low, found.high))
    # Up to 1 it could as well be a probability or a flooded fraction, and far above that a percentage or a level.
    if not has_unit and not (low > -0.5 and 1 < high <= 30):
        raise scene.notes.error(
            f"holds continuous values, from {low:g} to {high:g}, so it is not a flood mask. If they are depths, use "
            f"--layer flood_depth={scene.notes.title}; for a radar scene, --layer sar={scene.notes.title}."
        )
    scene.notes.assume("holds measurements rather than classes, so it is read as a depth grid.")
    return {"role": "flood_depth"} | _depth(scene)


def _depth(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("flood_depth")
    factor = depth_in_metres(notes, tagged=scene.tagged_unit, name=scene.name)
    band = replace(band, scale=band.scale * factor, offset=band.offset * factor)
    found = scene.survey(
        band, lambda value: is_usual_fill(value) or (value in (255, *_HIGH_FILLS) and value * band.scale > 30)
    )
    low, high = (value * band.scale + band.offset for value in (found.low, found.high))
    if 255 in found.fills and high > 100:
        found.fills.remove(255)  # One of many large values, not a marker.
    check_depths(low, high, notes)
    heed_caveat(scene.tags, notes)
    if found.distinct == {0, 1} and band.scale == 1:
        notes.warn(f"holds only 0 and 1, read as metres. If it is a mask, use --layer flood={notes.title}.")
    bands = scene.without([band], found.fills)
    # In Aftermap's own estimate a gap is an unknown depth, even where no cell is dry.
    gaps_are_dry = found.has_gaps and low > 0 and scene.tags.get("AFTERMAP_ROLE") != "flood_depth"
    if gaps_are_dry:
        notes.assume("has wet cells and no-data cells but no zero, so no data inside the grid is taken as dry.")
    return {"bands": bands, "unit": "m", "gap_value": 0.0 if gaps_are_dry else None}


def _not_observed(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("not_observed")
    found = scene.survey(band)
    values = found.classes(band.scale, band.offset)
    if values is None:
        raise notes.error(f"holds continuous values, from {found.low:g} to {found.high:g}, so it is not a mask.")
    legend = {
        value: OBSERVED if words(name) in (OBSERVED, "clear", "valid") or class_of(name) == DRY else NOT_OBSERVED
        for value, name in stated_legend(notes).items()
    }
    if legend and (unexplained := sorted(values - set(legend))):
        raise notes.error(f"the stated legend leaves out {listing(f'{value:g}' for value in unexplained)}.")
    if not legend and SCENE_CLASSES in (band.name, (band_in(notes.path.stem) or "  ")[1].upper()):
        notes.assume("its scene classes of no data, defect, shadow, cloud and cirrus are taken as not observed.")
        legend = {value: NOT_OBSERVED if value in UNUSABLE_SCENE_CLASSES else OBSERVED for value in range(12)}
    if not legend:
        if len(values) > 5:
            raise notes.error(
                f'holds {len(values)} classes. State a legend in event.toml that calls each "clear" or "cloud".'
            )
        notes.assume("0 is taken as observed, and any other value as not observed.")
        legend = {0: OBSERVED} | {int(value): NOT_OBSERVED for value in sorted(values) if value}
    return {"bands": scene.without([band], found.fills), "legend": legend}


def _population(scene: Scene) -> dict[str, Any]:
    notes, named = scene.notes, cues(scene.name)
    if "subset" in named and not notes.source.role:
        return _set_aside(
            scene, f"seems to hold only some of the people. To use it, give --layer population={notes.title}."
        )
    band = scene.only_band("population")
    unit = notes.source.unit or scene.tagged_unit
    square_metres = density_area(unit or words(scene.name))
    by_row: dict[str, Any] = {}
    if square_metres or (unit and is_per_area(unit)) or ("density" in named and not notes.source.unit):
        cells = cell_areas_m2(scene.grid)
        if not square_metres or cells is None:
            problem = "seems to be a density, which cannot be summed as counts. " + (
                "Its cells have no area, or areas that vary along its rows; warp it to longitude and latitude."
                if square_metres
                else STATE_UNIT
            )
            if notes.source.role:
                raise notes.error(problem)
            return _set_aside(scene, problem)
        sizes = " to ".join(dict.fromkeys(f"{size:,.0f}" for size in (cells.min(), cells.max())))
        notes.assume(f"holds people per {square_metres:,.0f} m2, converted to counts with cells of {sizes} m2.")
        if len(cells) > 1:
            by_row["row_factors"] = cells / square_metres
        else:
            cell = float(cells[0])
            band = replace(band, scale=band.scale * cell / square_metres, offset=band.offset * cell / square_metres)
    largest = np.iinfo(scene.dataset.dtypes[0]).max if scene.dataset.dtypes[0] in ("int16", "uint16") else None
    found = scene.survey(
        band, lambda value: is_usual_fill(value) or value == largest or value * band.scale < -band.offset
    )
    if found.low * band.scale + band.offset < 0:
        raise notes.error(f"holds many negative values, down to {found.low:g}, so it is not a count of people.")
    if found.high * band.scale + band.offset == 0:
        notes.warn("holds no people at all: every cell is 0.")
    return {"bands": scene.without([band], found.fills), "unit": "people", **by_row}


def _set_aside(scene: Scene, why: str) -> dict[str, Any]:
    scene.notes.assumptions[:] = [note for note in scene.notes.assumptions if "taken as the population" not in note]
    scene.notes.warn(f"is not used: it {why}")
    return {"role": None} | plain(scene)


def _elevation(scene: Scene) -> dict[str, Any]:
    fields = plain(scene)
    factor = metres_per(fields["unit"] or "m")
    if factor is None:
        return fields
    if fields["unit"] is None:
        scene.notes.assume("heights carry no unit and are taken as metres.")
    bands = tuple(replace(band, scale=band.scale * factor, offset=band.offset * factor) for band in fields["bands"])
    return fields | {"bands": bands, "unit": "m"}


def _tsunami(scene: Scene) -> dict[str, Any]:
    values = scene.samples[0]
    measured = "flood_depth" in cues(scene.name) or metres_per(scene.unit or "") or (values != np.round(values)).any()
    return _depth(scene) if measured and not scene.notes.source.legend else masks.hazard_mask(scene, "tsunami")


MEANINGS: dict[str, Callable[[Scene], dict[str, Any]]] = {
    "flood": partial(_water_mask, water=FLOOD),
    "permanent_water": partial(_water_mask, water=PERMANENT_WATER),
    "flood_depth": _depth,
    "not_observed": _not_observed,
    "population": _population,
    "sar": radar,
    "dem": _elevation,
    "optical": optical,
    "burn": measures.burn,
    "shaking": measures.shaking,
    "tree_cover": measures.tree_cover,
    "land_cover": masks.land_cover,
    "damage": masks.damage,
    **{role: partial(measures.years, role=role) for role in ("forest_loss", "built_up")},
    **dict.fromkeys(("vegetation", "vegetation_normal"), measures.vegetation),
    **dict.fromkeys(("temperature", "temperature_normal"), measures.temperature),
    **dict.fromkeys(("no2", "no2_normal"), measures.no2),
    **{role: partial(masks.hazard_mask, role=role) for role in EXTENT_ROLES},
    "tsunami": _tsunami,
    **{role: partial(object_mask, role=role) for role in ("roads", "buildings")},
}
