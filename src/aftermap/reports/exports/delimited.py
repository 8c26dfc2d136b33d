"""A table as CSV that both a spreadsheet and a GIS read rightly."""

import math
import re
from pathlib import Path
from typing import Any

from aftermap.core.display import is_number
from aftermap.core.files import write_text
from aftermap.reports.exports.listings import KEY_FIGURES, Listing, as_text

# A signed number, such as the code -99, is no formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")
# Without it, Excel takes UTF-8 for the local code page.
_BYTE_ORDER_MARK = "\ufeff"


def write_csv(path: Path, table: Listing, *, synthetic: bool = False) -> None:
    """With a .csvt beside it, from which GDAL and QGIS take each column's type."""
    names, rows = [heading.name for heading in table.headings], table.rows
    if table.name == KEY_FIGURES:
        # A figure may be a name, which would make text of the whole column.
        names.append("text")
        rows = [row if is_number(row["value"]) else row | {"value": None, "text": row["value"]} for row in rows]
    if synthetic:
        names.append("synthetic")
        rows = [row | {"synthetic": True} for row in rows]
    lines: list[list[Any]] = [names, *([row.get(name) for name in names] for row in rows)]
    write_text(path, _BYTE_ORDER_MARK + "".join(",".join(map(_field, line)) + "\r\n" for line in lines))
    types = [_type([row[name] for row in rows if row.get(name) is not None]) for name in names]
    write_text(path.with_suffix(".csvt"), ",".join(map(_field, types)) + "\n")


def _field(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if is_number(value):
        return str(value) if math.isfinite(value) else ""
    text = as_text(value).replace("\0", " ")
    return '"' + ("'" if _FORMULA.match(text) else "") + text.replace('"', '""') + '"'


def _type(values: list[Any]) -> str:
    if values and all(isinstance(value, bool) for value in values):
        return "Integer(Boolean)"
    if values and all(map(is_number, values)):
        return "Integer64" if all(isinstance(value, int) for value in values) else "Real"
    return "String"
