"""The band names, scale and offset of an optical scene."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from aftermap.core.text import listing
from aftermap.layers.reading.dates import date_in_tags, date_of_folder, days_in
from aftermap.layers.reading.names import band_in, key, words
from aftermap.layers.reading.scene import Scene
from aftermap.layers.vocabulary import DISPLAY, OPTICAL_BANDS, REFLECTANCE, SCENE_CLASSES

_SENTINEL = dict(zip(("B2", "B3", "B4", "B8", "B11", "B12"), OPTICAL_BANDS, strict=True))
_LANDSAT_8 = dict(zip(("B2", "B3", "B4", "B5", "B6", "B7"), OPTICAL_BANDS, strict=True))
_LANDSAT_5 = dict(zip(("B1", "B2", "B3", "B4", "B5", "B7"), OPTICAL_BANDS, strict=True))
_WORDS = {name: name for name in OPTICAL_BANDS} | {"nearinfrared": "nir", "swir16": "swir1", "swir22": "swir2"}
_ALL_13 = ("B1", "blue", "green", "red", "B5", "B6", "B7", "nir", "B8A", "B9", "B10", "swir1", "swir2")
_BY_COUNT = {
    13: _ALL_13,
    12: tuple(name for name in _ALL_13 if name != "B10"),
    10: tuple(name for name in _ALL_13 if name not in ("B1", "B9", "B10")),
    6: OPTICAL_BANDS,
    4: OPTICAL_BANDS[:4],
    3: ("red", "green", "blue"),
}
_COUNTS = 10_000
_OFFSET_FROM = "2022-01-25"
# With the offset in, this count is a reflectance of -0.01, which hardly a cell has.
_DARK, _DARK_SHARE = 900, 0.02
_STATE = "State scale = 0.0001 with offset = -0.1 or offset = 0 in event.toml."


def band_name(text: str, numbers: dict[str, str] = _SENTINEL) -> str | None:
    """The vocabulary's name of a band, its number as in 'B8A', or 'SCL'; None for any other text."""
    if key(text) in _WORDS:
        return _WORDS[key(text)]
    if key(text) in ("scl", "sceneclassification"):
        return SCENE_CLASSES
    numbered = re.match(r"(?:SR_)?B0?(8A|\d\d?)(?![A-Z\d])", text.strip().upper())
    return numbers.get(f"B{numbered[1]}", f"B{numbered[1]}") if numbered else None


def optical(scene: Scene) -> dict[str, Any]:
    notes, landsat = scene.notes, _landsat(scene)
    names = _names(scene, landsat)
    bands = [replace(band, name=name) for band, name in zip(scene.bands, names, strict=True)]
    spectral = [at for at, band in enumerate(bands) if band_name(band.name) not in (None, SCENE_CLASSES)]
    screen = next((band for band in bands if band.name == SCENE_CLASSES), None)
    if screen:
        notes.assume("cells that its SCL band marks as cloud, shadow or defective are taken as no data.")
    scaled = any(bands[at].scale != 1 for at in spectral) or key(notes.source.unit or "") == REFLECTANCE
    picture = scene.dataset.dtypes[0] == "uint8" or (
        len(bands) == 3 and not _described(scene) and not notes.source.bands
    )
    if not spectral or key(notes.source.unit or "") == DISPLAY or (picture and not scaled):
        if not spectral and len(bands) > 1:
            notes.warn('its bands are not known, so it is only a picture. State bands = ["blue", ...] in event.toml.')
        shown = scene.without([band for band in bands if band is not screen] or bands, scene.fills)
        return {"bands": shown, "unit": DISPLAY, "screen": screen, "gives_way": "is only a picture"}
    values = [scene.samples[at] for at in spectral if scene.samples[at].size]
    stored = [(scene.samples[at] - bands[at].offset) / bands[at].scale for at in spectral]
    counts = max((np.percentile(each, 90) for each in values), default=0) > 5
    first = bands[spectral[0]]
    if notes.source.scale is not None or notes.source.offset is not None or first.offset:
        # Whatever is stated or tagged is all there is: nothing is ever taken off twice.
        scale, offset = (1 / _COUNTS if counts and first.scale == 1 else first.scale), first.offset
        offset = offset * scale if abs(offset) >= 100 else offset
    elif not counts and not np.isclose(first.scale, 1 / _COUNTS):
        scale, offset = first.scale, 0.0
    elif landsat:
        if not re.search(r"L2S[PR]|SR_B", f"{scene.name} {scene.bands[0].name}"):
            return scene.unusable("holds Landsat counts of unknown scale. State scale and offset in event.toml.")
        notes.assume("taken as Landsat Collection 2 surface reflectance: value x 0.0000275 - 0.2.")
        scale, offset = 2.75e-5, -0.2
    else:
        scale, offset = 1 / _COUNTS, _sentinel_offset(scene, stored)
    # Only counts have a zero that stands for no data.
    zero = (0.0,) if scale != 1 else ()
    kept = [
        replace(bands[at], nodata=(*bands[at].nodata, *zero), scale=scale, offset=offset)
        if (bands[at].scale, bands[at].offset) == (first.scale, first.offset)
        else replace(bands[at], nodata=(*bands[at].nodata, *zero))
        for at in spectral
    ]
    return {"bands": scene.without(kept, scene.fills), "unit": REFLECTANCE, "screen": screen}


def _landsat(scene: Scene) -> dict[str, str] | None:
    text = words(f"{scene.name} {scene.bands[0].name}")
    if re.search(r"\b(l[te] 0[457]|landsat [457])\b", text):
        return _LANDSAT_5
    return _LANDSAT_8 if re.search(r"\b(l[co] 0[89]|landsat|sr b|l 30)\b", text) else None


def _described(scene: Scene) -> bool:
    """B1 to B4 in a row is how many programs number any bands at all."""
    texts = [band.name.upper() for band in scene.bands]
    counted = 1 < len(texts) <= 6 and texts == [f"B{at}" for at in range(1, len(texts) + 1)]
    return not counted and any(map(band_name, texts))


def _names(scene: Scene, landsat: dict[str, str] | None) -> list[str]:
    notes, count, numbers = scene.notes, len(scene.bands), landsat or _SENTINEL
    if notes.source.bands:
        if len(notes.source.bands) != count:
            raise notes.error(f"has {count} bands, and {len(notes.source.bands)} are stated.")
        names = [band_name(text, numbers) or text for text in notes.source.bands]
    elif _described(scene):
        names = [band_name(band.name, numbers) or band.name for band in scene.bands]
    elif count == 1 and (named := band_in(notes.path.stem)):
        return [band_name(named[1], numbers) or ""]
    else:
        names = list(_BY_COUNT.get(count, ()) if count in (3, 6) or not landsat else ())
        if count == 4 and names and scene.dataset.colorinterp[0].name == "red":
            names = ["red", "green", "blue", "nir"]
        if names and count > 3:
            notes.assume(
                f"its {count} bands are taken as {listing(names, limit=13)}; state bands in event.toml if not."
            )
        return names or [band.name for band in scene.bands]
    return ["nir" if name == "B8A" and "nir" not in names else name for name in names]


def _sentinel_offset(scene: Scene, counts: list[np.ndarray]) -> float:
    """In reflectance. From processing baseline 04.00, Sentinel-2 adds 1000 to every count."""
    notes, path = scene.notes, scene.notes.path
    # GDAL cuts a name such as s2:processing_baseline at its colon.
    pairs = (f"{name} {text}".split("=", 1) if "=" in text else (name, text) for name, text in scene.tags.items())
    tags = {key(name): text for name, text in pairs}
    dark = any((each[each > 0] < _DARK).mean() > _DARK_SHARE for each in counts if (each > 0).any())

    def tagged(pattern: str) -> str | None:
        return next((text.strip() for name, text in tags.items() if re.search(pattern, name)), None)

    def decided(offset: float, why: str) -> float:
        if offset and dark:
            notes.warn(f"{why} implies an offset of 1000, but many counts lie below it: it seems removed. {_STATE}")
            offset, why = 0, "its dark cells"
        notes.assume(f"reflectance is taken as {'(count - 1000)' if offset else 'count'} / 10,000, from {why}.")
        return offset

    if (tagged("offsetapplied") or "").lower() in ("true", "1", "yes") or "harmoni" in scene.name.lower():
        return decided(0, "its being marked as harmonised")
    if (added := tagged("(boa|radio)addoffset")) and re.fullmatch(r"-1000(\.0*)?|0(\.0*)?", added):
        return decided(-0.1 if float(added) else 0, "its offset tag")
    products = " ".join((*path.parts[:-7:-1], tagged("producturi|productid") or ""))
    baseline = re.match(r"N?(\d\d?)(?:\.?\d\d?)?$", tagged("processingbaseline") or "") or re.search(
        r"(?<![A-Za-z\d])N(0\d)\d\d(?![A-Za-z\d])", products
    )
    if baseline:
        return decided(-0.1 if int(baseline[1]) >= 4 else 0, f"its processing baseline ({baseline[0]})")
    if dark:
        return decided(0, "its dark cells")
    dates = (notes.source.date, *days_in(path.stem)[:1], date_in_tags(scene.tags), date_of_folder(path))
    date = next((date for date in dates if date and date[0].isdigit()), None)
    numbered = any(re.match(r"B\d", x) for x in (*(band.name for band in scene.bands), *(band_in(path.stem) or ())))
    sentinel = numbered or len(scene.bands) >= 10 or re.search(r"\b(s 2|sentinel|msil)\b", words(scene.name))
    notes.warn(
        f"whether its counts hold Sentinel-2's offset of 1000 is not recorded, and indices depend on it. {_STATE}"
    )
    if date and sentinel:
        return decided(-0.1 if date >= _OFFSET_FROM else 0, f"its date ({date})")
    return decided(0, "the lack of any sign of an offset")
