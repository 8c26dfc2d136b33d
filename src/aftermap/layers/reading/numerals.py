"""Which columns of a table of text are numbers, and which mark in them is the decimal one."""

import re

import pandas as pd

from aftermap.layers.reading.columns import is_count
from aftermap.layers.reading.draft import NO_NUMBER
from aftermap.layers.reading.names import key
from aftermap.layers.reading.notes import Notes

_SPACES = "\u00a0\u202f\u2009'’"
_TEXT_COLUMN = re.compile(r"name|nom|nome|nombre|.*(code|phone|zip)")


def typed(cells: pd.DataFrame, coordinates: tuple[str, ...], notes: Notes) -> pd.DataFrame:
    """Columns of numbers as numbers. Leading zeros and very long digits mark codes, which stay text."""

    def shows_decimal(mark: str) -> bool:
        # Three digits after the mark could be thousands, except in a coordinate.
        digits = {name: r"\d+" if name in coordinates else r"(?:\d{1,2}|\d{4,})" for name in cells}
        return any(cells[name].str.fullmatch(rf"-?\d+[{mark}]{digits[name]}").any() for name in cells)

    decimals = [mark for mark in ",." if shows_decimal(mark)]
    styles = [(",", ".")] * ("," in decimals) + [(".", "," if "." in decimals else " ")]
    stated_code = key(notes.source.columns.get("code", ""))
    columns = {}
    for name, values in cells.items():
        present = values[(values != "") & ~values.str.lower().isin(NO_NUMBER)]
        columns[name] = values.where(values != "")
        if present.empty or _TEXT_COLUMN.fullmatch(key(name)) or key(name) == stated_code:
            continue
        grouping = _thousands(present, decimals, notes) if is_count(name, notes) else []
        for decimal, group in grouping or styles:
            whole = rf"(?:0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:[{group} {_SPACES}][0-9]{{3}}){{1,4}})"
            if present.str.fullmatch(rf"-?{whole}(?:[{decimal}][0-9]+)?(?:[eE][-+][0-9][0-9])?").all():
                plain = present.str.replace(rf"[{group} {_SPACES}]", "", regex=True).str.replace(decimal, ".")
                columns[name] = pd.to_numeric(plain).reindex(values.index)
                break
    return pd.DataFrame(columns).reset_index(drop=True)


def _thousands(counts: pd.Series, decimals: list[str], notes: Notes) -> list[tuple[str, str]]:
    """The decimal and the grouping mark of a column of people such as 1.500 and 40, which reads either way."""
    for group, decimal in (".,", ",."):
        marked = counts[counts.str.contains(group, regex=False)]
        if marked.empty or not counts.str.fullmatch(rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+").all():
            continue
        shown = f"line {marked.index[0]} has '{marked.iloc[0]}' under '{counts.name}'"
        if decimals == [decimal] or (marked.str.count(f"[{group}]") > 1).any():
            return [(decimal, group)]
        if group not in decimals:
            notes.warn(f"{shown}; '{group}' is taken to separate thousands.")
            return [(decimal, group)]
        if len(marked) < len(counts):
            raise notes.error(f"{shown}, where '{group}' could mark decimals or thousands. Write plain digits.")
        notes.warn(f"{shown}; '{group}' is taken to mark decimals, as in other columns, and not thousands.")
    return []
