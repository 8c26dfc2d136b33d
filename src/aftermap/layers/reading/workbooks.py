"""Reading the sheets of an Excel workbook as rows of text, the form in which a CSV file has them."""

import datetime
import io
import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from aftermap.core.errors import InputError
from aftermap.core.limits import require
from aftermap.core.text import counted, fold, listing, suggest
from aftermap.layers.layer import Layer
from aftermap.layers.reading.formats import NotALayerError, read_bytes
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.tabular import HEADER_WITHIN, Row, cells_of, tabular_layers
from aftermap.layers.source import Source
from aftermap.layers.table import Features

_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
# Text by row number, then by column number; empty cells are left out.
_Sheet = dict[int, dict[int, str]]


def read_workbook(source: Source) -> tuple[list[Layer], list[str]]:
    """A layer for each sheet that holds a table, and notes on the others."""
    whole = Notes(source)
    sheets = _sheets(whole)
    layers: list[Layer] = []
    problems: list[InputError] = []
    for title, (rows, notes) in sheets.items():
        try:
            layers += tabular_layers(cells_of(rows, notes), notes, sheet=title)
        except InputError as problem:
            # A cover sheet is no table, and is no reason to stop. A fault in a table is.
            is_table = sum(sum(map(bool, row)) > 1 for _, row in rows) > 1
            lacks_stated = re.search("has no (column|coordinates)", str(problem))
            if (len(sheets) == 1 and (is_table or not source.found)) or (is_table and not lacks_stated):
                raise
            problems.append(problem)
            whole.warn(f"the sheet '{title}' is passed over: it {str(problem).split(': ', 1)[-1].split('. ')[0]}")
    if not layers:
        raise problems[0] if source.role else NotALayerError("a workbook without a table")
    placed = list(dict.fromkeys(layer.part for layer in layers if isinstance(layer, Features)))
    if source.role and len(placed) > 1:
        raise whole.error(
            f"has locations in the sheets {listing(placed)}. Pick one, as in "
            f'--layer {source.role}={whole.title}#{placed[0]}, or with layer = "{placed[0]}" in event.toml.'
        )
    return layers, [f"{note.rstrip('.')}." for note in whole.warnings]


def sheet_cells(notes: Notes) -> list[pd.DataFrame]:
    """The text of each sheet that has rows under a header."""
    return [cells_of(rows, notes) for rows, _ in _sheets(notes).values() if len(rows) > 1]


def _sheets(whole: Notes) -> dict[str, tuple[list[Row], Notes]]:
    content = read_bytes(Path(whole.source.path))
    if not content:
        raise whole.error("is empty.")
    if content.startswith(_OLD_OR_LOCKED):
        raise whole.error("has a password, or is in the old .xls format. Save it as .xlsx, without a password.")
    try:
        with warnings.catch_warnings():
            # openpyxl warns of styles and extensions that it would lose in saving.
            warnings.simplefilter("ignore")
            return _read_sheets(content, whole)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever the archive, the XML or its own checks raise.
        raise whole.error(
            f"cannot be read as a workbook; it may be cut short, damaged, or another format renamed ({error})"
        ) from error


def _read_sheets(content: bytes, whole: Notes) -> dict[str, tuple[list[Row], Notes]]:
    source = whole.source
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            require("text_bytes", member.file_size, source.path)
    with closing(_opened(content, values=True)) as book:
        shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if source.layer:
            chosen = [sheet for sheet in book.worksheets if fold(sheet.title) == fold(source.layer)]
            if not chosen:
                raise whole.error(f"has no sheet '{source.layer}'. {suggest(source.layer, book.sheetnames)}")
        else:
            skipped = set(map(fold, source.skip_layers))
            chosen = [sheet for sheet in shown if fold(sheet.title) not in skipped]
            if hidden := [sheet.title for sheet in book.worksheets if sheet not in shown]:
                whole.warn(f"hidden sheets are not read unless picked by name: {listing(hidden)}.")
        read = {sheet.title: _read_sheet(sheet, content, source) for sheet in chosen}
        several = len(book.worksheets) > 1 if source.layer or source.skip_layers else None
    filled = {title: each for title, each in read.items() if each[0]}
    if not filled and not source.found:
        raise whole.error("is empty.")
    sheets = {}
    for title, (rows, uncomputed) in filled.items():
        notes = Notes(source, title if several or len(filled) > 1 else None)
        if uncomputed:
            notes.warn(
                f"has {counted(len(uncomputed), 'formula')} without a stored result, first in {uncomputed[0]}. "
                "Open the workbook in a spreadsheet program and save it."
            )
        sheets[title] = rows, notes
    return sheets


def _opened(content: bytes, *, values: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)


def _read_sheet(sheet: Any, content: bytes, source: Source) -> tuple[list[Row], list[str]]:
    """Its rows, and the cells whose formula was never computed. Those hold the formula, and so never pass for 0."""
    # A streamed sheet does not report its merged cells, and a loaded one makes an object for each cell they cover.
    with sheet._get_source() as stream:
        markup = stream.read()
    stored = _filled_cells(sheet, source)
    texts: _Sheet = {}
    for (row, column), cell in stored.items():
        texts.setdefault(row, {})[column] = _text(cell)
    formulas = {}
    if _FORMULA.search(markup):
        with closing(_opened(content, values=False)) as book:
            formulas = {at: x for at, x in _filled_cells(book[sheet.title], source).items() if x.data_type == "f"}
    # Programs that write formulas without computing them store nothing, or 0 for every one.
    all_zero = all(at in stored and stored[at].value == 0 for at in formulas)
    uncomputed = [at for at in formulas if all_zero or at not in stored]
    for row, column in uncomputed:
        formula = formulas[row, column].value
        texts.setdefault(row, {})[column] = formula if isinstance(formula, str) else "=(formula)"
    _spread_merged(texts, [match.decode() for match in _MERGED.findall(markup)])
    columns = sorted({column for cells in texts.values() for column, text in cells.items() if text})
    require("sheet_cells", len(texts) * len(columns), source.path)
    rows = [(number, [cells.get(column, "") for column in columns]) for number, cells in sorted(texts.items())]
    return [row for row in rows if any(row[1])], [formulas[at].coordinate for at in uncomputed]


def _filled_cells(sheet: Any, source: Source) -> dict[tuple[int, int], Any]:
    # The size that a sheet states of itself is often wrong.
    sheet.reset_dimensions()
    filled, seen = {}, 0
    for row in sheet.iter_rows():
        require("sheet_cells", seen := seen + max(len(row), 1), source.path, or_more=True)
        # A formula whose result is empty text has no value, but has this type.
        filled.update({(x.row, x.column): x for x in row if x.value is not None or x.data_type == "str"})
    return filled


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip().strip("\ufeff\u200b")
    if float(value).is_integer():
        # A code shown with leading zeros is stored without them.
        zeros = len(cell.number_format) if re.fullmatch("0+", cell.number_format or "") else 0
        return str(int(value)).zfill(zeros)
    # Three decimals could be taken for thousands.
    return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))


def _spread_merged(texts: _Sheet, ranges: list[str]) -> None:
    """Words merged down a column hold for each row; a number would be counted twice. Two header rows become one."""
    from openpyxl.utils import range_boundaries

    boxes = [range_boundaries(each) for each in ranges]
    headers = set(sorted(texts)[:HEADER_WITHIN]) & {top for _, top, _, bottom in boxes if bottom == top + 1}
    joined = set()
    for left, top, right, bottom in boxes:
        text = texts.get(top, {}).get(left, "")
        if not re.search(r"[^\W\d]", text) or text.startswith("="):
            continue
        if left == right:
            for row in (row for row in range(top + 1, min(bottom, top + len(texts)) + 1) if row in texts):
                texts[row][left] = text
        elif top == bottom and top in headers:
            below = texts.get(top + 1, {})
            below.update({at: f"{text} {name}" for at, name in below.items() if left <= at <= right})
            joined.add(top)
    for top in joined:
        texts[top + 1] = texts.pop(top) | texts.get(top + 1, {})
