"""Finding and parsing the coordinates in a table of text."""

import re

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.text import counted, listing
from aftermap.layers.reading.draft import NO_NUMBER, stated_column
from aftermap.layers.reading.names import key, words
from aftermap.layers.reading.notes import Notes

_LONGITUDE = r"lon|lng|long|longitude?|longitudine|lae?nge(ngrad)?|lengtegraad|bujur"
_LATITUDE = r"lat|latitude?|latitudine|breite(ngrad)?|breedtegraad|lintang"
_AFFIX = r"(?:geo|gps|point|coord\w*|decimal|dd|deg(?:rees?)?|wgs(?:84)?|utm|[enm])*"
_SHAPE_COLUMN = re.compile(r"wkt|(the|wkt)?geom(etry)?(wkt)?|(geo)?shape")
_WKT = re.compile(r"(SRID=\d+;)?[a-z ]+\(", re.IGNORECASE)
_PAIR_COLUMN = re.compile(
    r"geopoint(2d)?|coord\w*|location|position|gps|geolocation|lat\w*(lon|lng)\w*|(lon|lng)\w*lat\w*"
)
# Two numbers with decimal points (a survey form adds height and accuracy), with decimal commas, or with hemispheres.
_PAIRS = (
    re.compile(r"([-+]?\d+\.\d+) ?[,; /] ?([-+]?\d+\.\d+)(?: -?[\d.]+ [\d.]+)?"),
    re.compile(r"([-+]?\d+\.\d+) ?[,;] ?([-+]?\d+)"),
    re.compile(r"([-+]?\d+) ?[,;] ?([-+]?\d+\.\d+)"),
    re.compile(r"([-+]?\d+,\d+)(?:, | ?[; /] ?)([-+]?\d+,\d+)"),
    re.compile(r"(\d[^A-Z]*[NS])[,; ]*(\d[^A-Z]*[EW])"),
    re.compile(r"([NS] ?\d[^A-Z]*?)[,; ]+([EW] ?\d[^A-Z]*)"),
)
_NUMBER = r"(\d+(?:\.\d*)?)"
_ANGLE = re.compile(
    rf"([NSEW])?\s*([-+])?{_NUMBER}(?:[°º: ]\s*(?:{_NUMBER}['′’: ]?\s*(?:{_NUMBER}[\"″”']*)?)?)?\s*([NSEW])?"
)
_STATE_COLUMNS = 'columns = { longitude = "...", latitude = "..." } in event.toml'


def location_columns(cells: pd.DataFrame, notes: Notes) -> tuple[str, ...]:
    """The x and y columns, or the one column that holds a whole location; empty if there is none."""
    names = list(cells.columns)
    if shape := stated_column("geometry", names, notes):
        return (shape,)
    x, y = stated_column("longitude", names, notes), stated_column("latitude", names, notes)
    if x and y:
        return x, y
    if x or y:
        raise notes.error(f"state both coordinates: {_STATE_COLUMNS}.")
    if pair := _pair(names, _LONGITUDE, _LATITUDE, notes):
        return pair
    for pattern, holds in ((_SHAPE_COLUMN, _WKT.match), (_PAIR_COLUMN, _halves)):
        for name in names:
            if pattern.fullmatch(key(name)) and any(map(holds, cells[name][:50])):
                return (name,)
    return _pair(names, "x|easting|rechtswert", "y|northing|hochwert", notes)


def _pair(names: list[str], x_words: str, y_words: str, notes: Notes) -> tuple[str, ...]:
    """Whole names first, then names that hold the word, such as site_lon and site_lat."""

    def whole(pattern: str) -> list[str]:
        return [name for name in names if re.fullmatch(rf"{_AFFIX}(?:{pattern}){_AFFIX}", key(name))]

    def holding(pattern: str, other: str) -> list[str]:
        found = [name for name in names if re.search(rf"\b(?:{pattern})\b", words(name))]
        return [name for name in found if not re.search(rf"\b(?:{other})\b", words(name))]

    xs, ys = whole(x_words), whole(y_words)
    if not (xs and ys) and x_words == _LONGITUDE:
        xs, ys = holding(x_words, y_words), holding(y_words, x_words)
    if xs and ys and len(xs) + len(ys) > 2:
        if not notes.source.found or notes.source.role:
            raise notes.error(f"has several coordinate columns: {listing(xs + ys)}. Choose with {_STATE_COLUMNS}.")
        return ()
    return (xs[0], ys[0]) if xs and ys else ()


def _halves(text: str) -> tuple[str, ...]:
    """The two coordinates in one cell; empty if it holds anything else."""
    plain = " ".join(text.strip("()[] ").replace("−", "-").upper().split()) if len(text) < 100 else ""
    return next((match.groups() for pattern in _PAIRS if (match := pattern.fullmatch(plain))), ())


def locations(cells: pd.DataFrame, columns: tuple[str, ...], notes: Notes) -> Geometries:
    """One geometry for each row; None where it has no coordinates."""
    if len(columns) == 2:
        x, y = (_angles(cells[name], marks, notes) for name, marks in zip(columns, ("EW", "NS"), strict=True))
    else:
        texts = cells[columns[0]]
        texts = texts.where(~texts.str.lower().isin(NO_NUMBER), "")
        halves = [_halves(text) for text in texts]
        if not any(halves):
            return _shapes(texts, notes)
        pairs = np.array([(_angle(x[0], "NS"), _angle(x[1], "EW")) if x else (np.nan, np.nan) for x in halves])
        _refuse_unread(texts[(texts != "") & np.isnan(pairs).any(axis=1)], "a pair of coordinates", notes)
        longitude_first = re.match("lon|lng", key(columns[0])) and not texts.str.contains("[NSns]").any()
        if not longitude_first:
            notes.assume(f"'{columns[0]}' is taken as latitude, then longitude.")
        x, y = pairs.T if longitude_first else pairs.T[::-1]
    at_zero = (x == 0) & (y == 0)
    if at_zero.any() and not notes.source.crs and np.nanmax(np.hypot(x, y)) > 1:
        notes.assume(f"{counted(int(at_zero.sum()), 'row')} at 0, 0 taken to have no location.")
        x = np.where(at_zero, np.nan, x)
    geometries = shapely.points(x, y)
    geometries[np.isnan(x) | np.isnan(y)] = None
    return geometries


def _shapes(texts: pd.Series, notes: Notes) -> Geometries:
    plain = texts.str.replace(r"^SRID=4326;", "", regex=True)
    geometries = shapely.from_wkt(np.array([text or None for text in plain], dtype=object), on_invalid="ignore")
    _refuse_unread(texts[(texts != "") & shapely.is_missing(geometries)], "well-known text (WKT)", notes)
    return geometries


def _angles(texts: pd.Series, hemispheres: str, notes: Notes) -> np.ndarray:
    values = np.array([_angle(text, hemispheres) for text in texts], dtype=np.float64)
    _refuse_unread(texts[np.isnan(values) & (texts != "") & ~texts.str.lower().isin(NO_NUMBER)], "a coordinate", notes)
    return values


def _angle(text: str, hemispheres: str) -> float:
    """Decimal, with a point or a comma, or degrees, minutes and seconds."""
    text = text.replace(",", ".").replace("−", "-").lstrip("'").upper()
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d{1,2})?", text):
        return float(text)
    match = _ANGLE.fullmatch(text)
    if not match:
        return np.nan
    before, sign, degrees, minutes, seconds, after = match.groups("")
    if (before or after) not in hemispheres or float(minutes or 0) >= 60 or float(seconds or 0) > 60:
        return np.nan
    size = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if sign == "-" or (before or after) in ("S", "W") else size


def _refuse_unread(texts: pd.Series, expected: str, notes: Notes) -> None:
    if len(texts):
        raise notes.error(
            f"line {texts.index[0]} has '{texts.iloc[0][:60]}' under '{texts.name}', which is not {expected}. "
            "Mend it, or leave the cell empty."
        )
