"""The polarisations and the scale of a radar scene."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.layers.raster import Band
from aftermap.layers.reading.names import key, words
from aftermap.layers.reading.scene import Scene
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER, UNCALIBRATED

_SCALES = {
    **dict.fromkeys(("db", "decibel", "decibels"), DECIBELS),
    **dict.fromkeys(("linear", "power", "linearpower", "intensity"), LINEAR_POWER),
    **dict.fromkeys(("uncalibrated", "dn", "amplitude"), UNCALIBRATED),
}


def polarisation(name: str) -> str | None:
    """None for a band such as VV/VH that is made of two."""
    found = _polarisations(name)
    return found[0] if len(found) == 1 else None


def _polarisations(name: str) -> list[str]:
    runs = [word for word in words(name).split() if re.fullmatch(r"([vh]{2})+", word)]
    return list(dict.fromkeys(re.findall("..", "".join(runs).upper())))


def looks_like_decibels(values: Floats) -> bool:
    values = values[values != 0]
    if not values.size or (values == np.round(values)).all():
        return False
    low, middle, high = np.percentile(values, [1, 50, 99])
    return bool(low > -60 and -35 < middle < -3 and high < 15)


def looks_like_power(values: Floats) -> bool:
    values = values[values != 0]
    return bool(values.size and np.percentile(values, 5) > 0 and np.median(values) < 0.5)


def radar(scene: Scene) -> dict[str, Any]:
    named = _named_bands(scene)
    values = np.concatenate([scene.samples[at] for at in named])
    if not values.any():
        raise scene.notes.error("has no valid cell: every one is zero or no data.")
    unit = _scale(scene, values[values != 0])
    bands = scene.without(list(named.values()), scene.fills)
    # Zero is a real grey in an 8-bit picture, and a rare but real value in decibels.
    zero_is_fill = scene.dataset.dtypes[0] != "uint8" and (unit != DECIBELS or (values == 0).mean() > 0.005)
    if zero_is_fill and not any(band.offset for band in bands):
        bands = tuple(replace(band, nodata=(*band.nodata, 0.0)) for band in bands)
        if (values == 0).any():
            scene.notes.assume("cells of exactly 0 are taken as no data, not as water.")
    return {"bands": bands, "unit": unit}


def _named_bands(scene: Scene) -> dict[int, Band]:
    """By position. Bands that are not backscatter, such as the incidence angle, are left out."""
    described = {
        at: replace(band, name=name) for at, band in enumerate(scene.bands) if (name := polarisation(band.name))
    }
    if described:
        if len({band.name for band in described.values()}) < len(described):
            raise scene.notes.error(
                f"has several bands of one polarisation. Pick one by number, as in --layer sar={scene.notes.title}#1."
            )
        return described
    alike = all(np.array_equal(values, scene.samples[0]) for values in scene.samples[1:])
    count = 1 if alike and len(scene.bands) != 2 else min(len(scene.bands), 2)
    names = _polarisations(scene.name)
    if len(names) != count:
        names = ["HH", "HV"] if {"HH", "HV"} & set(names) else ["VV", "VH"]
        if count == 1:
            scene.notes.assume(f"its polarisation is not given, and is taken as {names[0]}.")
        else:
            first, second = (np.median(x[x != 0]) if x.any() else np.nan for x in scene.samples[:2])
            names = names[::-1] if second > first else names
            scene.notes.assume(
                f"its bands are not named; band 1 is taken as {names[0]} and band 2 as {names[1]}, "
                "since cross-polarised backscatter is the darker."
            )
    elif count == 2:
        scene.notes.assume(f"band 1 is taken as {names[0]} and band 2 as {names[1]}, from its name.")
    return {at: replace(scene.bands[at], name=names[at]) for at in range(count)}


def _scale(scene: Scene, values: Floats) -> str:
    notes = scene.notes
    low, middle = np.percentile(values, [1, 50])
    if middle < -60:
        seen = UNCALIBRATED
    elif middle < 0 or low < -3:
        seen = DECIBELS
    else:
        seen = LINEAR_POWER if middle < 2 and not (values == np.round(values)).all() else UNCALIBRATED
    if stated := notes.source.unit:
        if key(stated) not in _SCALES:
            raise notes.error(f'\'{stated}\' is not a radar scale. State unit = "dB", "linear" or "uncalibrated".')
        if _SCALES[key(stated)] not in (seen, UNCALIBRATED):
            notes.warn(f"is stated to be in {stated}, but its values (median {middle:.3g}) look like {seen}.")
        return _SCALES[key(stated)]
    if seen == LINEAR_POWER and re.search(r"\bamp(litude)?\b", words(f"{scene.name} {scene.tagged_unit}")):
        notes.assume("holds amplitude, not power, so it is treated as uncalibrated.")
        return UNCALIBRATED
    notes.assume(f"backscatter is taken as {seen}, from its values (median {middle:.3g}).")
    return seen
