"""The units of raster cells: reading a threshold in them, and converting between those that measure the same."""

import math

from aftermap.core.errors import InputError
from aftermap.core.units import UnitError, conversion, split_amount
from aftermap.layers.vocabulary import KELVIN, MICROGRAMS_PER_M3, MMI, MOLECULES_PER_CM2, MOLES_PER_M2

DEGREES, CELSIUS = "degrees", "°C"
_AVOGADRO = 6.02214076e23
# In moles per square metre.
_COLUMNS = {MOLES_PER_M2: 1.0, "mmol/m2": 1e-3, "umol/m2": 1e-6, MOLECULES_PER_CM2: 1e4 / _AVOGADRO}
_GROUND_LEVEL = (MICROGRAMS_PER_M3, "mg/m3", "ppb", "ppm")
# No column of NO2 on Earth lies outside this range, in moles per square metre.
_POSSIBLE_COLUMNS = (1e-9, 0.05)
_SPELLINGS = {
    **dict.fromkeys(("deg", "degree", "°"), DEGREES),
    **dict.fromkeys(("c", "°c", "degc", "celsius"), CELSIUS),
    **dict.fromkeys(("molecules/cm2", "molecule/cm2"), MOLECULES_PER_CM2),
    "kelvin": KELVIN,
    "percent": "%",
}
COLUMN_IS_NOT_GROUND_LEVEL = (
    "a satellite column counts the gas in the whole height of the air, while a limit in ug/m3 is for the air at "
    "ground level, and neither can be converted to the other"
)


def is_column(unit: str | None) -> bool:
    return _plain(unit) in _COLUMNS


def factor_between(source: str | None, target: str | None) -> float:
    """Raises UnitError, with the reason, where the two measure different things."""
    first, second = _plain(source), _plain(target)
    if first.casefold() == second.casefold():
        return 1.0
    if first in _COLUMNS and second in _COLUMNS:
        return _COLUMNS[first] / _COLUMNS[second]
    cause = "they measure different things"
    if {first, second} & set(_COLUMNS) and {first, second} & set(_GROUND_LEVEL):
        cause = COLUMN_IS_NOT_GROUND_LEVEL
    elif MMI.casefold() in (first.casefold(), second.casefold()):
        cause = "ground motion, such as PGA or PGV, is not intensity"
    elif not first or not second:
        cause = "the unit of one is not known. State its `unit` in event.toml"
    elif _convertible(first, second):
        return conversion(first, second)
    raise UnitError(f"{source or 'A plain number'} cannot be compared with {target or 'a plain number'}: {cause}.")


def _convertible(source: str, target: str) -> bool:
    try:
        return bool(conversion(source, target))
    except UnitError:
        return False


def threshold_in(given: float | str, unit: str | None, role: str | None) -> float:
    """A number, or an amount such as '30 degrees', in the unit of a layer."""
    number, own = (split_amount(given) or (math.nan, None)) if isinstance(given, str) else (given, None)
    if own is None:
        return number
    if (_plain(own), unit) == (CELSIUS, KELVIN):
        # A change of temperature has no offset.
        return number + (273.15 if role in ("temperature", "temperature_normal") else 0)
    if (_plain(own), unit) == ("%", DEGREES):
        return math.degrees(math.atan(number / 100))
    if _plain(own) == "%" and (role or "").endswith("_ratio"):
        return number / 100
    return number * factor_between(own, unit)


def require_possible(threshold: float, unit: str | None) -> None:
    """A bare number such as 25, set against columns, is a ground-level limit that has lost its unit."""
    low, high = _POSSIBLE_COLUMNS
    if threshold and is_column(unit) and not low <= abs(threshold) * _COLUMNS[_plain(unit)] <= high:
        usual = 1e-4 / _COLUMNS[_plain(unit)]
        raise InputError(
            f"A threshold of {threshold:g} is far from any column in {unit}, where polluted air has about {usual:.0e}. "
            f"If it is a limit in ug/m3, it cannot be used: {COLUMN_IS_NOT_GROUND_LEVEL}."
        )


def _plain(unit: str | None) -> str:
    text = (unit or "").translate(str.maketrans("µμ²³", "uu23", "^ "))
    return _SPELLINGS.get(text.casefold(), text)
