"""The units of rasters that measure something other than water: fire, shaking, forest, growth, heat and air."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from aftermap.core.text import fold, listing
from aftermap.layers import vocabulary as v
from aftermap.layers.raster import Band
from aftermap.layers.reading import cells
from aftermap.layers.reading.masks import hazard_mask, own_legend
from aftermap.layers.reading.names import key, words
from aftermap.layers.reading.scene import Scene

_STATE_SCALE = "State scale, and offset if it has one, in event.toml."
_MODIS_FILL = -3000.0
_LARGEST_DIGESTED = 2**22
# Kelvin = value x factor + shift.
_TO_KELVIN = {
    r"k|kelvins?|deg(rees?)?k(elvin)?": (1, 0),
    r"(deg(rees?)?)?(c|celsius|centigrade)": (1, 273.15),
    r"(deg(rees?)?)?(f|fahrenheit)": (5 / 9, 459.67 * 5 / 9),
}
_NO2_UNITS = {
    r"molec\w*cm2": (v.MOLECULES_PER_CM2, 1),
    r"molec\w*m2": (v.MOLECULES_PER_CM2, 1e-4),
    r"mol(es?)?(per)?m2": (v.MOLES_PER_M2, 1),
    r"(u|μ|micro)mol(es?)?(per)?m2": (v.MOLES_PER_M2, 1e-6),
    r"(u|μ|micro)g(rams?)?(per)?m3": (v.MICROGRAMS_PER_M3, 1),
    r"kgm3": (v.MICROGRAMS_PER_M3, 1e9),
}


def _converted(bands: Iterable[Band], factor: float, shift: float = 0) -> tuple[Band, ...]:
    return tuple(replace(band, scale=band.scale * factor, offset=band.offset * factor + shift) for band in bands)


def burn(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("burn")
    found = scene.survey(band)
    values = found.classes(band.scale, band.offset)
    named = re.search(r"\b(d ?nbr|(delta|differenced) nbr)\b", words(f"{scene.name} {band.name} {scene.unit or ''}"))
    has_legend = notes.source.legend or own_legend(scene, "burn")
    if has_legend or (values and values <= {*range(-1, 9), 255} and not (named and scene.is_float)):
        return hazard_mask(scene, "burn")
    low, high = np.percentile(scene.samples[0], [1, 99])
    # Without a negative value, it could as well be a day of burning or a percentage.
    if not (named or low < 0 or (notes.source.role and not 2 < high <= 366)) or max(-low, high) > 2500:
        return scene.unusable(
            f"holds values from {found.low:g} to {found.high:g}, which are neither classes nor plainly dNBR. "
            'State unit = "dNBR" or a legend in event.toml.'
        )
    bands = scene.without([band], found.fills)
    if max(-low, high) > 5 and notes.source.scale is None:
        notes.assume("its values are taken as dNBR x 1000.")
        bands = _converted(bands, 0.001)
    elif not named:
        notes.assume("its values are taken as dNBR.")
    return {"bands": bands, "unit": v.DNBR}


def shaking(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("shaking")
    bands, unit = scene.without([band], scene.fills), scene.unit
    motion = re.search(r"\b(pga|pgv|psa)\b", words(f"{scene.name} {band.name}"))
    if key(unit or "") not in ("", "mmi", "intensity") or (motion and not unit):
        if not unit:
            notes.warn('holds ground motion without a unit. State one in event.toml, as in unit = "%g".')
        return {"bands": bands, "unit": "%g" if unit == "pctg" else unit, "gives_way": "is not an intensity"}
    values = scene.samples[0]
    if values.min() < 0 or values.max() > 12 or (values.max() <= 1 and not unit):
        return scene.unusable(
            f"holds values from {values.min():g} to {values.max():g}, which are not intensities (1 to 12). "
            'State its unit in event.toml, as in unit = "%g".'
        )
    if not unit and "mmi" not in words(scene.name).split():
        notes.assume("its values are taken as Modified Mercalli intensity.")
    fields = {"bands": bands, "unit": v.MMI}
    if scene.grid.shape[0] * scene.grid.shape[1] <= _LARGEST_DIGESTED:
        fields["digest"] = cells.digest(scene.dataset.read(band.index) * band.scale + band.offset, scene.grid)
    return fields


def years(scene: Scene, role: str) -> dict[str, Any]:
    """The year of forest loss or of first building, 0 for never; or a mask."""
    notes, band = scene.notes, scene.only_band(role)
    found = scene.survey(band, lambda value: cells.is_usual_fill(value) or value == 65535)
    values = {value for value in found.distinct or () if value}
    named = re.search(r"\b(loss ?)?years?\b", words(f"{scene.name} {band.name} {scene.unit or ''}"))
    whole = found.distinct is None or all(value == round(value) for value in values)
    calendar = whole and 1800 < found.high <= 2100 and min(values, default=1900) > 1800
    if found.distinct is None:
        sampled = scene.samples[0]
        calendar = calendar and bool(((sampled == 0) | (sampled > 1800)).all())
    counts = values - {255}
    since_2000 = role == "forest_loss" and whole and found.low >= 0 and found.distinct and max(counts, default=0) < 50
    has_legend = notes.source.legend or own_legend(scene, role)
    if has_legend or not (calendar or (since_2000 and (named or max(counts, default=0) > 1))):
        return hazard_mask(scene, role)
    (band,) = scene.without([band], found.fills | (set() if calendar else values & {255}))
    if not calendar:
        notes.assume("a value n is taken as loss in the year 2000 + n, and 0 as no loss.")
        band = replace(band, scale=1.0, offset=2000.0, zero_stays=True)
    elif role == "built_up":
        notes.assume("each value is taken as the first year in which the cell counts as built.")
        # GHSL has observed up to 2020.
        last = 2020 if values and all(year % 5 == 0 for year in values) else datetime.date.today().year
        if later := sorted(int(year) for year in values if year > last):
            notes.warn(f"the years {listing(later)} are taken to be projections, not observations.")
    never = scene.dataset.nodatavals[band.index - 1] == 0
    if role == "built_up" and found.has_gaps and found.low > 0 and not never:
        never = True
        notes.assume("has years and no-data cells but no zero, so no data inside the grid is taken as never built.")
    elif never:
        notes.assume("its no-data value is 0, which here means never; those cells are taken so.")
    return {"bands": (band,), "unit": v.YEAR, "gap_value": 0.0 if never else None, "date": None}


def tree_cover(scene: Scene) -> dict[str, Any]:
    notes, band = scene.notes, scene.only_band("tree_cover")
    found = scene.survey(band, lambda value: cells.is_usual_fill(value) or value in (200, 253, 254, 255))
    low, high = (value * band.scale + band.offset for value in (found.low, found.high))
    if low < 0 or high > 100 or "height" in words(scene.name).split():
        return scene.unusable(f"holds values from {low:g} to {high:g}, not plainly a percentage. {_STATE_SCALE}")
    bands = scene.without([band], found.fills)
    if 0 < high <= 1 and scene.unit not in ("%", "percent"):
        notes.assume("its values reach only 1, and are taken as fractions of full cover.")
        bands = _converted(bands, 100)
    return {"bands": bands, "unit": v.PERCENT}


def vegetation(scene: Scene) -> dict[str, Any]:
    notes, band, values = scene.notes, scene.only_band("vegetation"), scene.samples[0]
    fills, reach = set(scene.fills), np.percentile(np.abs(values), 99)
    if band.scale == 10000:
        # MODIS tags give the divisor.
        band, values, reach = replace(band, scale=1.0), values / 10000, reach / 10000
    if reach > 1.5:
        if band.scale != 1 or not 255 < reach < 12000:
            return scene.unusable(f"holds values up to {values.max():g}, and NDVI ends at 1. {_STATE_SCALE}")
        notes.assume("has no scale, and its values are taken as NDVI x 10,000.")
        band, values = replace(band, scale=1e-4), values * 1e-4
    modis = "sinusoidal" in (scene.grid.crs or "").lower() or re.search(r"\b(m[oy]d 13|modis)\b", words(scene.name))
    if np.isclose(band.scale, 1e-4) and not band.offset:
        filled = np.isclose(values, _MODIS_FILL * 1e-4)
        if filled.any() and (modis or filled.sum() == (values < -0.2).sum()):
            fills.add(_MODIS_FILL)
        if modis and (odd := ((values < -0.2) & ~filled) | (values > 1)).any():
            notes.assume(
                f"{odd.mean():.2%} of its cells lie outside MODIS's valid range of -0.2 to 1. "
                "They are kept, and cut to NDVI's own -1 to 1."
            )
    return {"bands": scene.without([replace(band, limits=(-1.0, 1.0))], fills), "unit": v.NDVI}


def temperature(scene: Scene) -> dict[str, Any]:
    notes, unit = scene.notes, scene.unit
    times = {
        when: replace(band, name=when)
        for when in ("day", "night")
        for band in scene.bands
        if when in words(band.name).split() and not re.search(r"\b(qc|view|time|clear)\b", words(band.name))
    }
    bands = list(times.values()) or [scene.only_band("temperature")]
    if len(bands) == 2:
        notes.assume("holds day and night; the day band is used unless the night band is asked for.")
    values = scene.samples[[band.index for band in scene.bands].index(bands[0].index)]
    middle = float(np.median(values[values != 0])) if values.any() else 0.0
    known = next((to for pattern, to in _TO_KELVIN.items() if re.fullmatch(pattern, key(unit or ""))), None)
    if unit and not known:
        return scene.unusable(f'\'{unit}\' is not a unit of temperature. State unit = "K", "C" or "F" in event.toml.')
    if 7500 <= middle <= 20000 and bands[0].scale == 1 and known in (None, (1, 0)):
        notes.assume("has no scale, and its values are taken as kelvin x 50, as in MODIS.")
        known = (0.02, 0)
    elif not known:
        known = (1, 0) if middle > 150 else (1, 273.15)
        notes.assume(f"has no unit, and is taken as {'Celsius' if known[1] else 'kelvin'}, from its values.")
    if not 150 < middle * known[0] + known[1] < (360 if unit else 345):
        return scene.unusable(f"its values (median {middle:g}) are not plainly temperatures. State unit and scale.")
    zero = {0.0} if not known[1] and not bands[0].offset and (values == 0).any() else set()
    fields = {"bands": _converted(scene.without(bands, scene.fills | zero), *known), "unit": v.KELVIN}
    return fields | ({"gives_way": "is of the night"} if "night" in words(scene.name).split() else {})


def no2(scene: Scene) -> dict[str, Any]:
    notes, band, unit = scene.notes, scene.only_band("no2"), scene.unit
    middle = float(np.median(np.abs(scene.samples[0])))
    power = re.match(r"\s*[x×]?\s*(?:10\s*(?:\^|\*\*)|1(?:\.0)?e)\s*\(?([-+]?\d\d?)\)?", fold(unit or ""))
    plain = key(fold(unit or "")[power.end() if power else 0 :])
    known = next((to for pattern, to in _NO2_UNITS.items() if re.fullmatch(pattern, plain)), None)
    if not unit and (middle > 1e12 or 0 < middle < 0.005):
        known = (v.MOLECULES_PER_CM2 if middle > 1 else v.MOLES_PER_M2, 1)
        notes.assume(f"has no unit, and is taken as {known[0]}, from its values (median {middle:.3g}).")
    if known is None:
        return scene.unusable(
            f"its unit ({unit or 'none'}) is not a known one for NO2. "
            'State unit = "molec/cm2", "mol/m2", "umol/m2" or "ug/m3" in event.toml.'
        )
    factor = known[1]
    if power and known[0] == v.MOLECULES_PER_CM2 and middle > 1e12:
        notes.assume(f"its unit is given as {unit}, but its values are of the size of plain molec/cm2, and taken so.")
    elif power:
        factor *= 10.0 ** int(power[1])
    if known[0] == v.MOLECULES_PER_CM2 and 0 < middle * factor < 1e11:
        return scene.unusable(f"its values (median {middle:.3g}) are far too small for {unit}. {_STATE_SCALE}")
    return {"bands": _converted(scene.without([band], scene.fills), factor), "unit": known[0]}
