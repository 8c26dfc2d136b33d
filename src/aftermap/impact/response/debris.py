"""The volume and mass of debris by FEMA 325, and the truck trips that clear it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.core.units import conversion
from aftermap.impact.response.needs import whole_up
from aftermap.impact.ways import DAMAGE_RANKS
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.metric import metric_of

_US_TON_T, _YARD3_M3 = 0.90718474, 0.9144**3
# 0.20 cubic yards for each square foot of floor, and 2 cubic yards to the US ton.
HOUSE_M3_PER_M2, TONNES_PER_M3 = 0.20 * _YARD3_M3 / 0.3048**2, _US_TON_T / (2 * _YARD3_M3)
TRUCK_T = 25 * _US_TON_T
VEGETATION = {"none": 1.0, "light": 1.1, "medium": 1.3, "heavy": 1.5}
DEBRIS_UNITS = {"footprint_m2": "m2", "volume_m3": "m3", "mass_t": "t"}
# The part of a building's bulk that is left as debris.
_SOLID = 0.33


@dataclass(frozen=True)
class Rates:
    """`storeys` and `height_m` are a number, or a column. With a height, the formula is not that of a house."""

    storeys: float | str = 1.0
    height_m: float | str | None = None
    m3_per_m2: float = HOUSE_M3_PER_M2
    vegetation: str = "none"
    tonnes_per_m3: float = TONNES_PER_M3
    truck_t: float = TRUCK_T
    truck_m3: float | None = None


def truck_trips(load: float, capacity: float) -> int:
    return int(whole_up(np.array(load / capacity)))


def debris_of_volume(volume_m3: float, rates: Rates) -> Record:
    return _record(Table(rows=pd.DataFrame({"footprint_m2": [np.nan]})), np.array([volume_m3]), rates)


def debris_of_area(footprint_m2: float, rates: Rates) -> Record:
    table = Table(rows=pd.DataFrame({"footprint_m2": [float(footprint_m2)]}))
    return _from_footprints(table, rates).noting(assumptions=["All of the area given is taken as destroyed buildings."])


def debris_of_buildings(buildings: Features, grades: Sequence[str], each_m2: float | None, rates: Rates) -> Record:
    """`each_m2` is the footprint of a building that has no outline."""
    grade = buildings.rows["grade"]
    if grade.isna().all():
        raise NotApplicableError(f"{buildings.title}: no building has a damage grade, so debris cannot be told.")
    chosen = grade.isin(grades).to_numpy()
    shapes = buildings.geometries[chosen]
    outlined, areas = shapely.area(shapes) > 0, np.full(len(shapes), each_m2 or np.nan)
    if outlined.any():
        areas[outlined] = metric_of(buildings.frame, buildings.title).areas(shapes[outlined])
    words = listing(
        [each for each in grades if each in set(grade.astype("category").cat.categories)] or grades, joiner="or"
    )
    assumptions = [f"Debris is that of buildings graded {words} (debris_grades), each taken as a total loss."]
    if bare := int((~outlined).sum()):
        if each_m2 is None:
            raise NotApplicableError(
                f"{buildings.title}: has no outline, and so no floor area, for {counted(bare, 'building')} graded "
                f"{words}. State the footprint of one with --set debris_building_m2=NUMBER."
            )
        assumptions.append(
            f"Taken as {each_m2:g} m2 each (debris_building_m2): {counted(bare, 'building')} with no outline."
        )
    damaged = grade.isin([name for name, rank in DAMAGE_RANKS.items() if rank]).to_numpy() & ~chosen
    left_out = {"with another grade of damage": int(damaged.sum()), "with no grade": int(grade.isna().sum())}
    warnings = [f"No debris is counted for {counted(n, 'building')} {why}." for why, n in left_out.items() if n]
    rows = buildings.rows[chosen].reset_index(drop=True).assign(footprint_m2=areas)
    record = _from_footprints(replace(buildings, rows=rows, assumptions=(), warnings=()), rates)
    fields = {"buildings": Quantity(value=len(rows), unit="buildings"), **record.fields}
    return replace(record, fields=fields).noting(assumptions=assumptions, warnings=warnings)


def _from_footprints(table: Table, rates: Rates) -> Record:
    area = table.rows["footprint_m2"].to_numpy()
    if rates.height_m is not None:
        height, words = _numbers(table, rates.height_m, "m")
        volume, method = area * height * _SOLID, f"footprint x height ({words}) x {_SOLID}, as for a general building"
    else:
        storeys, words = _numbers(table, rates.storeys, None)
        factor = VEGETATION[rates.vegetation]
        volume = area * storeys * rates.m3_per_m2 * factor
        method = (
            f"footprint x storeys ({words}) x {rates.m3_per_m2:.4g} m3 per m2 (debris_m3_per_m2) x {factor:g} for "
            "vegetation (debris_vegetation), as for a destroyed house"
        )
    note = f"Debris volume is {method} in FEMA 325. That is made for the United States; masonry may leave more."
    return _record(table, volume, rates).noting(assumptions=[note])


def _numbers(table: Table, given: float | str, unit: str | None) -> tuple[Floats, str]:
    if not isinstance(given, str):
        return np.full(len(table), given), f"taken as {given:g}{f' {unit}' if unit else ''}"
    # Tags such as building:levels arrive as text.
    numbers = pd.to_numeric(table.rows[given].astype(object), errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if missing := int((~(np.isfinite(numbers) & (numbers > 0))).sum()):
        raise InputError(
            f"{table.title}: '{given}' has no number above 0 for {counted(missing, 'building')}. State one number for "
            "all, or filter the buildings first."
        )
    return numbers * (conversion(table.units[given], unit) if unit and given in table.units else 1), f"from '{given}'"


def _record(table: Table, volume: Floats, rates: Rates) -> Record:
    rows = table.rows.assign(volume_m3=volume, mass_t=volume * rates.tonnes_per_m3)
    m3, tonnes = float(volume.sum()), float(volume.sum() * rates.tonnes_per_m3)
    trips = truck_trips(m3, rates.truck_m3) if rates.truck_m3 else truck_trips(tonnes, rates.truck_t)
    fields: dict[str, Value] = {
        "volume": Quantity(value=m3, unit="m3"),
        "mass": Quantity(value=tonnes, unit="t"),
        "truck_trips": Quantity(value=trips, unit="trips"),
        "rows": replace(table, rows=rows, units={**table.units, **DEBRIS_UNITS}, measure="volume_m3"),
    }
    truck = f"{rates.truck_m3:g} m3 (truck_m3)" if rates.truck_m3 else f"{rates.truck_t:.3g} t (truck_t)"
    note = f"Debris weighs {rates.tonnes_per_m3:.3g} t per m3 (debris_t_per_m3), and a truck carries {truck}."
    return Record(fields=fields, assumptions=(note,))
