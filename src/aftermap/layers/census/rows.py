"""Which rows of a census are units of their own, and which repeat the people of other rows."""

from bisect import bisect_left
from itertools import accumulate

import numpy as np
import pandas as pd

from aftermap.core.text import counted, fold, listing
from aftermap.layers.census.codes import Match, code_columns
from aftermap.layers.reading.columns import admin_level
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.tabular import TOTAL

# A published total differs from the sum of its rounded parts.
_ROUNDING = 0.005


def unit_rows(draft: Draft, people: pd.Series, match: Match) -> pd.Series:
    """True for the rows that count. A code may repeat among them only where finer codes tell its rows apart."""
    notes, codes, written = draft.notes, match.codes, draft.text(match.column)
    matched = codes.isin(match.shared)
    # A footnote, or a heading between rows.
    kept = matched | people.notna()
    repeats = _totals(draft, people, match) | _other_levels(people, match)
    finer = _finer_codes(draft, match)
    if finer is not None:
        repeats |= (finer == "") & codes.isin(set(codes[finer != ""]))
    if (repeats := repeats & kept).any():
        named = [code for code in written[repeats].unique() if code]
        which = f" ({listing(named, limit=6)})" if named else ""
        rows = counted(int(repeats.sum()), "row is", "rows are")
        notes.assume(f"{rows} left out as totals, or as another administrative level{which}.")
    kept &= ~repeats
    units = (codes if finer is None else codes + "\n" + finer)[kept & matched]
    if units.duplicated().any():
        twice = written[units.index[units.duplicated()]].unique()
        raise notes.error(
            f"has several rows for {listing(twice, limit=6)} under '{match.column}'. Keep one row for each code, "
            "with its whole population."
        )
    if codes[kept & matched].duplicated().any():
        notes.assume(f"rows of a finer level are added up for each '{match.column}'.")
    return kept


def _totals(draft: Draft, people: pd.Series, match: Match) -> pd.Series:
    """Rows without a zone that are called a total, or that hold the sum of the rows with one."""
    matched = match.codes.isin(match.shared)
    labelled = pd.Series(False, index=people.index)
    for name in draft.rows.select_dtypes(exclude="number"):
        firsts_and_lasts = (fold(text).split() or [""] for text in draft.text(name))
        labelled |= np.array([any(map(TOTAL.fullmatch, (each[0], each[-1]))) for each in firsts_and_lasts])
    blank = match.codes == ""
    for name in draft.rows:
        if 0 <= admin_level(name) < admin_level(match.column):
            # It has the code of a larger unit alone, and that unit's parts have rows.
            parents = draft.text(name)
            sums = parents.map(people[~blank].groupby(parents[~blank]).sum())
            labelled |= blank & (parents != "") & (people >= sums * (1 - _ROUNDING))
    rest = people.where(~labelled, 0)
    whole = _alike(people, people[matched].sum()) | _alike(people, rest.sum() - people)
    return ~matched & (labelled | (whole & (blank | (len(match.shared) > 2))))


def _other_levels(people: pd.Series, match: Match) -> pd.Series:
    """Codes nest, as BD40 holds BD4087 and 05000 holds 05315."""
    matched = match.codes.isin(match.shared)
    units = people[matched].groupby(match.codes[matched]).sum().sort_index()
    ordered, running = list(units.index), [0.0, *accumulate(units)]
    lengths = set(map(len, ordered))

    def is_another_level(code: str, count: float) -> bool:
        if len(code) not in lengths and any(code[:n] in match.shared for n in lengths if 1 < n < len(code) - 1):
            return True
        stem = code.rstrip("0") if code.isdigit() else code.removesuffix("_1")
        first, last = bisect_left(ordered, stem), bisect_left(ordered, stem + "\uffff")
        if not stem or first == last:
            return False
        parts = running[last] - running[first]
        # Among plain numbers, 1 may be a neighbour of 10 and 11; then only their sum shows it to be their parent.
        nested = len(code) + 2 <= min(map(len, ordered[first:last]))
        return count >= parts * (1 - _ROUNDING) if nested else abs(count - parts) <= _ROUNDING * parts

    rows = zip(match.codes, people, matched, strict=True)
    return pd.Series([not found and is_another_level(code, count) for code, count, found in rows], index=people.index)


def _finer_codes(draft: Draft, match: Match) -> pd.Series | None:
    level = admin_level(match.column)
    finer = [name for name in code_columns(draft.rows, draft.notes) if admin_level(name) > level >= 0]
    return draft.text(max(finer, key=admin_level)) if finer else None


def _alike(people: pd.Series, sums: pd.Series | float) -> pd.Series:
    return (people > 0) & ((people - sums).abs() <= _ROUNDING * people)
