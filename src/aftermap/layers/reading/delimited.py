"""Reading CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from aftermap.layers.layer import Layer
from aftermap.layers.reading.formats import decode, read_bytes
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.tabular import HEADER_WITHIN, Row, cells_of, tabular_layers
from aftermap.layers.source import Source

_SEPARATORS = ",;\t|"


def read_delimited(source: Source) -> list[Layer]:
    notes, projection = Notes(source), Path(source.path).with_suffix(".prj")
    crs = decode(read_bytes(projection))[0] if projection.is_file() else None
    return tabular_layers(read_cells(notes), notes, crs=crs)


def read_cells(notes: Notes) -> pd.DataFrame:
    """A table as text, so that an id such as 007 stays as it is written."""
    text, guessed = decode(read_bytes(Path(notes.source.path)))
    if "\0" in text:
        raise notes.error("is not a text file: it holds NUL bytes. If it is a workbook, give it the ending .xlsx.")
    if not text.strip():
        raise notes.error("is empty.")
    if guessed:
        notes.warn("is not UTF-8, and is read as Western European text; check its names.")
    declared = re.match(r'"?sep=(.)"?[^\S\r\n]*[\r\n]', text, re.IGNORECASE)
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda mark: _regularity(text[:200_000], mark))
    try:
        rows = _rows(text, separator, strict=True)[1 if declared else 0 :]
    except csv.Error as error:
        if "end of data" in str(error):
            raise notes.error("has a quotation mark that is never closed; it may be cut short.") from error
        rows = _rows(text, separator, strict=False)[1 if declared else 0 :]
    return cells_of(rows, notes, separator=separator, unfinished=not text.endswith(("\n", "\r")))


def _rows(text: str, separator: str, *, strict: bool) -> list[Row]:
    """Without blank rows."""
    csv.field_size_limit(2**31 - 1)  # One WKT polygon can be longer than the default allows.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    rows = ((reader.line_num, [cell.strip().strip("\ufeff\u200b") for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row)]


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many rows share one width, if a row of words has that width too: decimal commas also split evenly."""
    rows = [row for _, row in _rows(text, separator, strict=False)[:200] if len(row) > 1]
    widths = Counter(map(len, rows))
    headers = {len(row) for row in rows[:HEADER_WITHIN] if not any(re.fullmatch(r"[-\d. ]+", x) for x in row)}
    return max(((count, width) for width, count in widths.items() if width in headers), default=(0, len(rows)))
