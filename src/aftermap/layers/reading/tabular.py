"""From rows of text, out of a CSV file or a sheet, to layers: the header, the rows that are no data, the locations."""

import re
from pathlib import Path

import pandas as pd

from aftermap.core.text import counted, fold
from aftermap.layers.layer import Layer
from aftermap.layers.reading.columns import is_count
from aftermap.layers.reading.coordinates import location_columns, locations
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.feature_layers import feature_layers, table_layer
from aftermap.layers.reading.formats import NotALayerError
from aftermap.layers.reading.names import key, telling_name
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.numerals import typed
from aftermap.layers.reading.placing import place

HEADER_WITHIN = 30
# HXL tags, or units.
_SUBHEADING = re.compile(r"#[a-z].*|[(\[][^\d]*[)\]]|°[NE]?|%|deg(rees)?|k?m|kg|people|persons|-", re.IGNORECASE)
_FOOTNOTE = re.compile(r"#|```|\*|(source|notes?|quelle|fuente|fonte|generated|exported|printed|page|end of)\b")
TOTAL = re.compile(r"(grand |sub[ -]?)?(totals?|totale?s?|totaal|sum|summe|(ins)?gesamt|jumlah)( general)?:?")
_HXL = {"latitude": r"#geo\+lat", "longitude": r"#geo\+lon", "population": r"#population(\+(total|all|num))*"}
# A line number, and its cells.
Row = tuple[int, list[str]]


def tabular_layers(cells: pd.DataFrame, notes: Notes, *, sheet: str = "", crs: str | None = None) -> list[Layer]:
    columns = location_columns(cells, notes)
    if not columns:
        return [table_layer(typed(cells, (), notes), notes)]
    geometries = locations(cells, columns, notes)
    in_degrees = crs is None and not notes.source.crs and re.match("lon|lng", key(columns[0]))
    geometries, crs, frame = place(geometries, "EPSG:4326" if in_degrees else crs, notes)
    rows = typed(cells, columns, notes).drop(columns=list(columns))
    file = telling_name(Path(notes.source.path))
    names = (sheet, file) if notes.part else (file, sheet)
    return feature_layers(Draft(notes, tuple(filter(None, names)), rows, geometries, crs, frame))


def cells_of(rows: list[Row], notes: Notes, *, separator: str = "", unfinished: bool = False) -> pd.DataFrame:
    """Text cells under the header, indexed by line number. `unfinished` says that the last line has no line end."""
    start = _header_at(rows, notes)
    if len(rows) <= start + 1:
        raise notes.error("has no rows under its header.")
    header, body = rows[start][1], rows[start + 1 :]
    if start:
        notes.assume(f"the header is taken to be line {rows[start][0]}; the lines above it are left out.")
    body = [row for row in body if row[1] != header]
    while body and all(_SUBHEADING.fullmatch(cell) for cell in body[0][1] if cell):
        line, tags = body.pop(0)
        notes.assume(f"line {line} is taken as part of the header.")
        header = _named_by_tags(header, tags, notes)
    width = max(at for at, name in enumerate(header, start=1) if name)
    located = bool(location_columns(_frame(header[:width], body[:50]), notes))
    body = _without_summaries(body, width, notes) if located else [(at, _without_formulas(row)) for at, row in body]
    needed = located or any(is_count(name, notes) for name in header)
    if needed and unfinished and body and len(body[-1][1]) < width and not _is_note(body[-1][1]):
        raise notes.error(f"line {body[-1][0]} stops before its last column; the file may be cut short.")
    if not body:
        raise notes.error("has no rows under its header.")
    for line, row in body:
        if any(row[len(header) :]):
            problem = f"line {line} has more cells than the header; put text that holds '{separator}' in quotes"
            raise notes.error(f"{problem}.") if located or not notes.source.found else NotALayerError(problem)
    return _frame(header[: max(width, *(len(header) if any(row[width:]) else 0 for _, row in body))], body)


def _header_at(rows: list[Row], notes: Notes) -> int:
    """The first row that names coordinates or labels, or else the first that is about as full as the fullest."""
    top = [row for _, row in rows[:HEADER_WITHIN]]
    stated = {key(name) for name in notes.source.columns.values()}
    for at, row in enumerate(top):
        keys = set(map(key, row))
        if {"uid", "grade"} <= keys:
            return at
        if stated <= keys and sum(map(bool, row)) > 1 and (stated or location_columns(_frame(row, []), notes)):
            # HXL tags name coordinates too, but belong under the row of names.
            return at - (at > 0 and _is_hxl(row) and sum(map(bool, top[at - 1])) >= sum(map(bool, row)))
    filled = [sum(map(bool, row)) for row in top]
    full = [at for at, count in enumerate(filled) if count > max(filled) / 2]
    # Above a narrow table, a line such as "Year, 2020" is about as full as the header.
    fullest = filled.index(max(filled, default=0)) if filled else 0
    if full and not any(map(_is_number, top[fullest])) and any(is_count(name, notes) for name in top[fullest]):
        return full[0] if _is_hxl(top[fullest]) else fullest
    return full[0] if full else 0


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d[\d., ]*", cell))


def _is_hxl(row: list[str]) -> bool:
    return all(re.match("#[A-Za-z]", cell) for cell in row if cell)


def _named_by_tags(header: list[str], tags: list[str], notes: Notes) -> list[str]:
    """An HXL tag names a column whose own name says nothing that is understood."""
    header = list(header)
    placed = bool(location_columns(_frame(header, []), notes))
    has_people = any(is_count(name, notes) for name in header)
    for meaning, pattern in _HXL.items():
        tagged = [at for at, tag in enumerate(tags[: len(header)]) if re.fullmatch(pattern, fold(tag).replace(" ", ""))]
        if len(tagged) == 1 and not (has_people if meaning == "population" else placed):
            notes.assume(f"'{header[tagged[0]]}' is taken as {meaning}, from its HXL tag.")
            header[tagged[0]] = meaning
    return header


def _is_note(row: list[str]) -> bool:
    filled = [fold(cell) for cell in row if cell]
    return len(filled) == 1 and bool(_FOOTNOTE.match(filled[0]))


def _without_formulas(row: list[str]) -> list[str]:
    """A total that was never computed is no reason to read its column as text."""
    is_total = any(cell.startswith("=") for cell in row) and any(TOTAL.fullmatch(fold(cell)) for cell in row)
    return ["" if cell.startswith("=") else cell for cell in row] if is_total else row


def _without_summaries(body: list[Row], width: int, notes: Notes) -> list[Row]:
    """A total or a footnote would count as one more place without a location."""

    def is_summary(row: list[str]) -> bool:
        filled = [fold(cell) for cell in row if cell]
        only_numbers = not any(re.search(r"[^\W\d]", cell) for cell in filled[1:] if not cell.startswith("="))
        is_total = TOTAL.fullmatch(filled[0]) and only_numbers and (len(filled) < width or row is body[-1][1])
        return bool(is_total) or _is_note(row)

    kept = [(line, row) for line, row in body if not is_summary(row)]
    if len(kept) < len(body):
        notes.assume(
            f"{counted(len(body) - len(kept), 'row of totals or notes is', 'rows of totals or notes are')} left out."
        )
    return kept


def _frame(header: list[str], body: list[Row]) -> pd.DataFrame:
    names: list[str] = []
    for number, name in enumerate(header, start=1):
        name = " ".join(name.split())
        while not name or name in names:
            name = f"{name or 'column'}_{number}"
        names.append(name)
    rows = [(row + [""] * len(names))[: len(names)] for _, row in body]
    return pd.DataFrame(rows, columns=names, index=[line for line, _ in body], dtype="str")
