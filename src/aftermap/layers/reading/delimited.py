"""Reading CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from aftermap.core.text import counted, fold
from aftermap.layers.layer import Layer
from aftermap.layers.reading.coordinates import location_columns, locations
from aftermap.layers.reading.draft import NO_NUMBER, Draft
from aftermap.layers.reading.feature_layers import feature_layers, table_layer
from aftermap.layers.reading.formats import NotALayerError, decode, read_bytes
from aftermap.layers.reading.names import key, telling_name
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.placing import place
from aftermap.layers.source import Source

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_SPACES = "\u00a0\u202f'’"
# HXL tags, or units.
_SUBHEADING = re.compile(r"#[a-z].*|[(\[][^\d]*[)\]]|°[NE]?|%|deg(rees)?|k?m|kg|people|persons|-", re.IGNORECASE)
_FOOTNOTE = re.compile(r"#|```|\*|(source|notes?|quelle|fuente|fonte|generated|exported|printed|page|end of)\b")
_TEXT_COLUMN = re.compile(r"name|nom|nome|nombre|.*(code|phone|zip)")
# A line number, and its cells.
_Row = tuple[int, list[str]]


def read_delimited(source: Source) -> list[Layer]:
    path, notes = Path(source.path), Notes(source)
    text, guessed = decode(read_bytes(path))
    if "\0" in text:
        raise notes.error("is not a text file. If it is a spreadsheet, save it as CSV.")
    if guessed:
        notes.warn("is not UTF-8, and is read as Western European text; check its names.")
    cells = _cells(text, notes)
    columns = location_columns(cells, notes)
    if not columns:
        return [table_layer(_typed(cells, ()), notes)]
    geometries = locations(cells, columns, notes)
    projection = path.with_suffix(".prj")
    crs = decode(read_bytes(projection))[0] if projection.is_file() else None
    in_degrees = crs is None and not source.crs and re.match("lon|lng", key(columns[0]))
    geometries, crs, frame = place(geometries, "EPSG:4326" if in_degrees else crs, notes)
    rows = _typed(cells, columns).drop(columns=list(columns))
    return feature_layers(Draft(notes, (telling_name(path),), rows, geometries, crs, frame))


def read_cells(notes: Notes) -> pd.DataFrame:
    """A table as text, so that an id such as 007 stays as it is written."""
    text = decode(read_bytes(Path(notes.source.path)))[0]
    if "\0" in text:
        raise notes.error("is not a text file. If it is a spreadsheet, save it as CSV.")
    if not text.strip():
        raise notes.error("is empty.")
    return _cells(text, notes)


def _cells(text: str, notes: Notes) -> pd.DataFrame:
    """Text cells under the header, indexed by line number."""
    declared = re.match(r'"?sep=(.)"?[^\S\r\n]*[\r\n]', text, re.IGNORECASE)
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _regularity(text[:200_000], mark))
    try:
        rows = _rows(text, separator, strict=True)[1 if declared else 0 :]
    except csv.Error as error:
        if "end of data" in str(error):
            raise notes.error("has a quotation mark that is never closed; it may be cut short.") from error
        rows = _rows(text, separator, strict=False)[1 if declared else 0 :]
    start = _header_at(rows, notes)
    if len(rows) <= start + 1:
        raise notes.error("has no rows under its header.")
    header, body = rows[start][1], rows[start + 1 :]
    if start:
        notes.assume(f"the header is taken to be line {rows[start][0]}; the lines above it are left out.")
    if all(_SUBHEADING.fullmatch(cell) for cell in body[0][1] if cell):
        notes.assume(f"line {body.pop(0)[0]} is taken as part of the header.")
    body = [row for row in body if row[1] != header]
    width = max(at for at, name in enumerate(header, start=1) if name)
    located = bool(location_columns(_frame(header[:width], body[:50]), notes))
    if located:
        body = _without_summaries(body, width, notes)
        if body and len(body[-1][1]) < width and not text.endswith(("\n", "\r")):
            raise notes.error(f"line {body[-1][0]} stops before its last column; the file may be cut short.")
    if not body:
        raise notes.error("has no rows under its header.")
    for line, row in body:
        if any(row[len(header) :]):
            problem = f"line {line} has more cells than the header; put text that holds '{separator}' in quotes"
            raise notes.error(f"{problem}.") if located or not notes.source.found else NotALayerError(problem)
    return _frame(header[: max(width, *(len(header) if any(row[width:]) else 0 for _, row in body))], body)


def _rows(text: str, separator: str, *, strict: bool) -> list[_Row]:
    """Without blank rows."""
    csv.field_size_limit(2**31 - 1)  # One WKT polygon can be longer than the default allows.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    rows = ((reader.line_num, [cell.strip().strip("\ufeff\u200b") for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows share one width, if a row of words has that width too: decimal commas also split evenly."""
    rows = [row for _, row in _rows(text, separator, strict=False)[:200] if len(row) > 1]
    widths = Counter(map(len, rows))
    headers = {len(row) for row in rows[:_HEADER_WITHIN] if not any(re.fullmatch(r"[-\d. ]+", x) for x in row)}
    return max(((count, width) for width, count in widths.items() if width in headers), default=(0, len(rows)))


def _header_at(rows: list[_Row], notes: Notes) -> int:
    """The first row that names coordinates, or else the first that is about as full as the fullest."""
    top = [row for _, row in rows[:_HEADER_WITHIN]]
    stated = {key(name) for name in notes.source.columns.values()}
    for at, row in enumerate(top):
        keys = set(map(key, row))
        if stated <= keys and sum(map(bool, row)) > 1 and (stated or location_columns(_frame(row, []), notes)):
            return at
    filled = [sum(map(bool, row)) for row in top]
    return next((at for at, count in enumerate(filled) if count > max(filled) / 2), 0)


def _without_summaries(body: list[_Row], width: int, notes: Notes) -> list[_Row]:
    """A total or a footnote would count as one more place without a location."""

    def is_summary(row: list[str]) -> bool:
        filled = [fold(cell) for cell in row if cell]
        if len(filled) == 1 and _FOOTNOTE.match(filled[0]):
            return True
        only_numbers = not any(re.search(r"[^\W\d]", cell) for cell in filled[1:])
        whole_label = re.fullmatch(r"(grand |sub ?)?(totals?|totale?s?|sum|summe|gesamt):?", filled[0])
        return bool(whole_label and only_numbers and (len(filled) < width or row is body[-1][1]))

    kept = [(line, row) for line, row in body if not is_summary(row)]
    if len(kept) < len(body):
        notes.assume(
            f"{counted(len(body) - len(kept), 'row of totals or notes is', 'rows of totals or notes are')} left out."
        )
    return kept


def _frame(header: list[str], body: list[_Row]) -> pd.DataFrame:
    names: list[str] = []
    for number, name in enumerate(header, start=1):
        name = " ".join(name.split())
        names.append(name if name and name not in names else f"{name or 'column'}_{number}")
    rows = [(row + [""] * len(names))[: len(names)] for _, row in body]
    return pd.DataFrame(rows, columns=names, index=[line for line, _ in body], dtype="str")


def _typed(cells: pd.DataFrame, coordinates: tuple[str, ...]) -> pd.DataFrame:
    """Columns of numbers as numbers. Leading zeros and very long digits mark codes, which stay text."""

    def shows_decimal(mark: str) -> bool:
        # Three digits after the mark could be thousands, except in a coordinate.
        digits = {name: r"\d+" if name in coordinates else r"(?:\d{1,2}|\d{4,})" for name in cells}
        return any(cells[name].str.fullmatch(rf"-?\d+[{mark}]{digits[name]}").any() for name in cells)

    comma, point = shows_decimal(","), shows_decimal(".")
    styles = [(",", ".")] * comma + [(".", "," if point else " ")]
    columns = {}
    for name, values in cells.reset_index(drop=True).items():
        present = values[(values != "") & ~values.str.lower().isin(NO_NUMBER)]
        columns[name] = values.where(values != "")
        if present.empty or _TEXT_COLUMN.fullmatch(key(name)):
            continue
        for decimal, group in styles:
            whole = rf"(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{group} {_SPACES}]\d{{3}})+)"
            if present.str.fullmatch(rf"-?{whole}(?:[{decimal}]\d+)?(?:[eE][-+]\d\d)?").all():
                plain = present.str.replace(rf"[{group} {_SPACES}]", "", regex=True).str.replace(decimal, ".")
                columns[name] = pd.to_numeric(plain).reindex(values.index)
                break
    return pd.DataFrame(columns)
