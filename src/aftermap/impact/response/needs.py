"""What a number of people need, by the Sphere minimum standards."""

from dataclasses import dataclass, replace

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.core.text import counted
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value

# Each figure's column in `rows`, and its unit.
NEEDS = {
    "people": ("people", "people"),
    "water": ("water_l", "L"),
    "water_per_day": ("water_l_per_day", "L/day"),
    "food": ("food_kcal", "kcal"),
    "covered_space": ("covered_space_m2", "m2"),
    "camp_area": ("camp_area_m2", "m2"),
    "toilets": ("toilets", "toilets"),
    "taps": ("taps", "taps"),
}


@dataclass(frozen=True)
class Standards:
    """Water and food are per person and day, and areas per person."""

    water_l: float = 15.0
    food_kcal: float = 2100.0
    covered_m2: float = 3.5
    camp_m2: float = 45.0
    people_per_toilet: float = 20.0
    people_per_tap: float = 250.0


SPHERE = Standards()


def whole_up(amounts: Floats) -> Floats:
    """Rounded up, but not for the last digits of a sum."""
    return np.ceil(np.round(amounts, 6))


def amounts_for(people: Floats, days: float, standards: Standards = SPHERE) -> dict[str, Floats]:
    return {
        "people": people,
        "water": people * standards.water_l * days,
        "water_per_day": people * standards.water_l,
        "food": people * standards.food_kcal * days,
        "covered_space": people * standards.covered_m2,
        "camp_area": people * standards.camp_m2,
        "toilets": whole_up(people / standards.people_per_toilet),
        "taps": whole_up(people / standards.people_per_tap),
    }


def needs_of(
    table: Table, column: str, *, days: float, share_pct: float, standards: Standards, reason: str | None = None
) -> Record:
    """`column` holds people. `reason` is given for the figures if no row has a number."""
    people = table.rows[column].to_numpy(dtype=float, na_value=np.nan) * share_pct / 100
    unknown = np.isnan(people)
    untold = bool(len(people) and unknown.all())
    fields: dict[str, Value] = {}
    for name, (amount,) in amounts_for(np.array([np.nansum(people)]), days, standards).items():
        value = int(amount) if name in ("toilets", "taps") else float(amount)
        why = (reason or "The number of people is unknown.") if untold else None
        fields[name] = Quantity(value=None if untold else value, unit=NEEDS[name][1], reason=why)
    added = {NEEDS[name][0]: amounts for name, amounts in amounts_for(people, days, standards).items()}
    units = {**table.units, **dict(NEEDS.values())}
    rows = table.rows.assign(**added)
    fields["rows"] = replace(table, rows=rows, units=units, measure="water_l", assumptions=(), warnings=())

    who = "Everyone counted is" if share_pct == 100 else f"Of those counted, {share_pct:g}% are"
    assumptions = [
        f"{who} taken to need full support for {days:g} day{'' if days == 1 else 's'} (share_pct, days). Exposed is "
        "not displaced, and no stock or working supply is deducted.",
        f"Per person: {standards.water_l:g} L of water and {standards.food_kcal:,g} kcal a day, "
        f"{standards.covered_m2:g} m2 under cover and {standards.camp_m2:g} m2 of camp; a toilet for "
        f"{standards.people_per_toilet:g} and a tap for {standards.people_per_tap:g}"
        + (" (the Sphere minimum standards)." if standards == SPHERE else " (Sphere's, with your changes)."),
    ]
    if len(people) > 1:
        assumptions.append(
            "Toilets and taps are rounded up in each row, so the rows may add up to more than the total."
        )
    warnings = []
    if unknown.any() and not untold:
        warnings.append(f"The totals leave out {counted(int(unknown.sum()), 'row')} with no number of people.")
    if "state" in table.rows and (others := np.nansum(people[(table.rows["state"] != "affected").to_numpy()])) >= 0.5:
        warnings.append(
            f"The totals include {others:,.0f} people who are not known to be exposed. For the exposed alone, keep "
            "the rows whose state is affected."
        )
    return Record(fields=fields, assumptions=tuple(assumptions), warnings=tuple(warnings))
