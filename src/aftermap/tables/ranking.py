"""Rows in order of one column."""

import numpy as np

from aftermap.core.text import listing
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Quantity, Record
from aftermap.spatial.zones import OUTSIDE, UNLOCATED


def rank_rows(table: Table, *, by: str, label: str | None, top: int | None, lowest_first: bool) -> Record:
    """Remainder rows and rows without a value are left out. Rows tied at the cut are all kept."""
    if label:
        labels = np.array(["(none)" if text is None else text for text in table.texts(label)], dtype=object)
    else:
        labels = np.array(
            table.labels() if isinstance(table, Features) else [f"#{n + 1}" for n in range(len(table))], dtype=object
        )
    values = table.column(by).to_numpy(dtype=float, na_value=np.nan)
    remainder = (labels == OUTSIDE) | (labels == UNLOCATED)
    order = np.flatnonzero(~remainder & ~np.isnan(values))
    order = order[np.argsort(values[order] if lowest_first else -values[order], kind="stable")]
    warnings = []
    if (unknown := ~remainder & np.isnan(values)).any():
        warnings.append(f"Not ranked, because nothing is known of them: {listing(labels[unknown], limit=6)}.")
    if len(order) and not lowest_first and (values[remainder] > values[order[0]]).any():
        warnings.append("More lies outside the zones, or has no location, than in any one zone.")
    reason = None if len(order) else "There is nothing to rank."
    if top is not None and len(order) and not lowest_first and (values[order] >= 0).all():
        order = order[values[order] > 0]
        reason = None if len(order) else "All are zero, so none has the most."
    if top is not None and len(order) > top:
        tied = np.isclose(values[order[top:]], values[order[top - 1]], rtol=1e-9, atol=0)
        if tied.any():
            warnings.append(f"Tied for the last place, and so included: {listing(labels[order[top:][tied]], limit=6)}.")
        order = order[: top + tied.sum()]
    unit = table.units.get(by)
    leaders = labels[order][np.isclose(values[order], values[order[:1]], rtol=1e-9, atol=0)].tolist()
    fields = {
        "first": Quantity(value=leaders[0] if len(leaders) == 1 else leaders or None, reason=reason),
        "first_value": Quantity(value=float(values[order[0]]) if len(order) else None, unit=unit, reason=reason),
        "names": Quantity(value=labels[order].tolist()),
        "values": Quantity(value=values[order].tolist(), unit=unit),
        "rows": table.taking(order).changed(assumptions=(), warnings=()),
    }
    return Record(fields=fields, warnings=tuple(warnings))
