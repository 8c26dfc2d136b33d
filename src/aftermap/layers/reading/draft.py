"""Rows and geometry as a file gave them, while their meaning is worked out."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Geometries, Ints
from aftermap.core.text import suggest
from aftermap.grid.frames import EARTH, Frame
from aftermap.layers.reading.names import key
from aftermap.layers.reading.notes import Notes

# Words for a missing number. They are never applied to names or codes: NA is Namibia.
NO_NUMBER = frozenset({"na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "unknown", "-", "--", "–", "—", "?", "\\n"})
_HSTORE_PAIR = re.compile(r'"((?:[^"\\]|\\.)*)"=>"((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True)
class Draft:
    notes: Notes
    # The names that may tell its role, the most telling first.
    names: tuple[str, ...]
    rows: pd.DataFrame
    geometries: Geometries
    crs: str | None = None
    frame: Frame = EARTH

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def dimensions(self) -> Ints:
        """0 for a point, 1 a line, 2 a polygon, -1 no location."""
        return shapely.get_dimensions(self.geometries)

    @cached_property
    def by_key(self) -> dict[str, str]:
        """Column names by their key. Of `name` and `Name`, the fuller one."""
        filled = self.rows.notna().sum()
        return {
            key(name): name
            for name in sorted(self.rows.columns, key=lambda name: (filled[name], name.islower()))
            if filled[name]
        }

    @cached_property
    def _other_tags(self) -> list[dict[str, str]]:
        packed = self.rows[self.by_key["othertags"]] if "othertags" in self.by_key else ()
        return [dict(_HSTORE_PAIR.findall(text)) if isinstance(text, str) else {} for text in packed]

    @cached_property
    def _texts(self) -> dict[str | None, pd.Series]:
        """Recognising a role asks for the same few columns many times."""
        return {}

    @cached_property
    def _tags(self) -> dict[str, pd.Series]:
        return {}

    def take(self, keep: Bools) -> "Draft":
        if keep.all():
            return self
        return replace(self, rows=self.rows.loc[keep].reset_index(drop=True), geometries=self.geometries[keep])

    def column(self, standard: str, keys: Iterable[str] = ()) -> str | None:
        """The column stated for `standard`, else the first of `keys` that holds anything."""
        if stated := stated_column(standard, self.rows.columns, self.notes):
            return stated
        return next((self.by_key[name] for name in keys if name in self.by_key), None)

    def text(self, column: str | None) -> pd.Series:
        """As trimmed text; '' where a value, or the column, is missing."""
        if column not in self._texts:
            if column is None:
                texts = pd.array([""], dtype="str").take(np.zeros(len(self), dtype=np.intp))
            else:
                codes, distinct = pd.factorize(self.rows[column], use_na_sentinel=False)
                texts = pd.array([as_text(value) for value in distinct.tolist()], dtype="str").take(codes)
            self._texts[column] = pd.Series(texts, index=self.rows.index)
        return self._texts[column].copy(deep=False)

    def tag(self, name: str) -> pd.Series:
        """An OpenStreetMap tag in lower case, from its own column or from `other_tags`."""
        if key(name) not in self.by_key and not self._other_tags:
            return self.text(None)
        if name not in self._tags:
            own = self.text(self.by_key.get(key(name)))
            if self._other_tags:
                own = own.where(own != "", [tags.get(name, "") for tags in self._other_tags])
            self._tags[name] = own.str.lower()
        return self._tags[name].copy(deep=False)

    def share(self, name: str) -> float:
        """Of the rows that have this tag."""
        return float((self.tag(name) != "").mean())

    def numbers(self, column: str) -> tuple[pd.Series, list[str]]:
        """As floats, and the values that are not plainly numbers, which come back missing."""
        values = self.rows[column]
        if pd.api.types.is_numeric_dtype(values):
            return values.astype("float64").replace([np.inf, -np.inf], np.nan), []
        texts = self.text(column)
        numbers = each(texts, _number).astype("float64")
        return numbers, [text for text in texts[numbers.isna()].unique() if text and text.lower() not in NO_NUMBER]


def stated_column(standard: str, columns: Iterable[str], notes: Notes) -> str | None:
    stated, names = notes.source.columns.get(standard), list(columns)
    if stated is None or stated in names:
        return stated
    alike = [name for name in names if key(name) == key(stated)]
    if len(alike) != 1:
        raise notes.error(f"has no column '{stated}', which is stated as its {standard}. {suggest(stated, names)}")
    return alike[0]


def each(values: pd.Series, function: Callable[[Any], Any]) -> pd.Series:
    """Apply `function` once to each distinct value."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    results = np.empty(len(distinct), dtype=object)
    results[:] = [function(value) for value in distinct.tolist()]
    return pd.Series(results[codes], index=values.index, dtype=object, copy=False)


def as_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    # A column of whole numbers with a gap in it arrives as floats.
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(str(value).split())


def _number(text: str) -> float:
    """'1,234' is left alone: it is a thousand times more in one country than in the next."""
    if re.fullmatch(r"[-+]?\d{1,3}( \d{3})+|[-+]?\d{1,3}(,\d{3}){2,}", text):
        return float(re.sub("[ ,]", "", text))
    if re.fullmatch(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)", text):
        return float(text.replace(",", "."))
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text) else np.nan
