"""The figures and standard tables of an exposure, from its rows."""

import numpy as np
import pandas as pd

from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record, Value
from aftermap.spatial.footprint import STATES
from aftermap.spatial.zones import OUTSIDE, UNLOCATED, Zones
from aftermap.tables.conditions import Condition
from aftermap.tables.totals import Total, total_of

# What the three states are called in results.
STATE_FIELDS = dict(zip(STATES, ("exposed", "unexposed", "unobserved"), strict=True))


def breakdown(rows: Table, zones: Zones | None, *, zone_km2: np.ndarray | None = None) -> Record:
    """With `zone_km2`, the rows are ground, and `by_zone` says how much of each zone was observed."""
    unit = rows.units[str(rows.measure)]
    total = Total("sum", rows.measure, None, unit, 1)
    figures: dict[str, Quantity] = {
        field: total_of(rows, total, [Condition(column="state", value=state)]) for state, field in STATE_FIELDS.items()
    }
    # Nothing is hidden from the figure that counts the hidden.
    fields: dict[str, Value] = {
        name: Quantity(value=f.value, unit=unit, reason=f.reason) for name, f in figures.items()
    }
    fields["total"] = total_of(rows, total)
    fields["rows"] = rows
    units = dict.fromkeys(STATE_FIELDS.values(), unit)
    fields["by_band"] = Table(rows=_by(rows, "band")[["band", "exposed"]], units={"exposed": unit}, measure="exposed")
    if "kind" in rows.rows:
        by_kind = _by(rows, "kind")
        by_kind = by_kind[by_kind[list(units)].sum(axis=1) > 0].reset_index(drop=True)
        fields["by_kind"] = Table(rows=by_kind, units=units, measure="exposed")
    if zones is not None:
        by_zone = _by(rows, "zone")
        by_zone.insert(1, "name", pd.array([*zones.names, OUTSIDE, UNLOCATED], dtype="str"))
        by_zone.insert(2, "code", pd.array([*zones.codes, None, None], dtype="str"))
        if zone_km2 is not None:
            whole = np.r_[np.where(zone_km2 > 0, zone_km2, np.nan), np.nan, np.nan]
            by_zone["observed_pct"] = np.minimum(100 * (by_zone["exposed"] + by_zone["unexposed"]) / whole, 100)
            units = units | {"observed_pct": "%"}
        fields["by_zone"] = Table(rows=by_zone, units=units, measure="exposed")
    assumptions = (*rows.assumptions, *(zones.assumptions if zones is not None else ()))
    return Record(fields=fields, assumptions=assumptions, warnings=rows.warnings)


def _by(table: Table, column: str) -> pd.DataFrame:
    keys = [table.rows[column].astype("category"), table.rows["state"]]
    groups = table.rows[table.measure].groupby(keys, observed=False)
    sums = groups.sum(skipna=False)
    if table.measure == "people":
        # As in a total: those who were counted, if there are any.
        sums = sums.fillna(groups.sum().replace(0, np.nan))
    sums = sums.unstack("state").reindex(columns=list(STATES), fill_value=0)
    return pd.DataFrame(
        {column: sums.index, **{field: sums[state].to_numpy() for state, field in STATE_FIELDS.items()}}
    )
