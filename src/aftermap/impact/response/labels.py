"""What the rows of a table are called."""

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools
from aftermap.layers.table import Features, Table
from aftermap.spatial.zones import OUTSIDE, UNLOCATED


def labels_of(table: Table, column: str | None = None) -> NDArray[np.object_]:
    """By `column`; else features by their labels, and a table by its first column of text or by row number."""
    if column is None and isinstance(table, Features):
        return np.array(table.labels(), dtype=object)
    column = column or next((name for name, each in table.columns().items() if each.type == "text"), None)
    cells = [None] * len(table) if column is None else table.rows[column].astype(object).tolist()
    known = [False] * len(table) if column is None else table.rows[column].notna().tolist()
    return np.array([str(cells[row]) if known[row] else f"#{row + 1}" for row in range(len(table))], dtype=object)


def is_remainder(labels: NDArray[np.object_]) -> Bools:
    return np.isin(labels, [OUTSIDE, UNLOCATED])
