"""The tables as an Excel workbook. Cells hold unrounded numbers, and show them as the report does."""

import datetime
import io
import math
import re
from pathlib import Path
from typing import Any

from aftermap.core.display import is_number
from aftermap.core.files import atomic_path
from aftermap.reports.display import label, sentence_case, shown, unit_sign
from aftermap.reports.exports.listings import ZONES, Heading, Listing, as_text
from aftermap.reports.exports.zone_totals import NOTHING_OBSERVED
from aftermap.reports.summary import Summary

# Excel's limits.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, _LONGEST_NAME = 1_048_576, 16_384, 32_767, 31
# Counted from 0. The title and the status stand above it.
_HEADER_ROW = 2
_WIDEST, _SAMPLED_ROWS = 100, 200
_HEADER = {"bold": True, "font_color": "white", "bg_color": "#26313c", "text_wrap": True, "valign": "vcenter"}


def write_workbook(path: Path, tables: list[Listing], summary: Summary, created: str) -> list[str]:
    """Returns a warning for each table that had to be cut."""
    import xlsxwriter

    content, warnings = io.BytesIO(), []
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"author": "Aftermap", "created": datetime.datetime.fromisoformat(created)})
        writer = _Writer(book, summary, created)
        for table in tables:
            if not writer.add(table):
                warnings.append(
                    f"{path.name}: {table.title} is cut to Excel's limits. tables/{table.name}.csv is whole."
                )
    with atomic_path(path) as unfinished:
        unfinished.write_bytes(content.getvalue())
    return warnings


def number_format(value: float, unit: str | None) -> str:
    """The Excel format that shows `value` as the report does."""
    text = shown(value, unit)
    if text.startswith(("<", ">")):
        return f'[{text.replace(" ", "")}]"{text}";General' if value > 0 else "General"
    decimals = len(text.partition(".")[2])
    # Excel rounds a half up, and the report to even; with one more digit neither contradicts the other.
    decimals += math.isclose(abs(value) * 10**decimals % 1, 0.5, abs_tol=1e-9)
    return "#,##0" + ("." + "0" * decimals if decimals else "")


class _Writer:
    def __init__(self, book: Any, summary: Summary, created: str) -> None:
        self._book, self._summary, self._created = book, summary, created
        self._formats: dict[tuple[Any, ...], Any] = {}
        self._whole = True

    def add(self, table: Listing) -> bool:
        """Whether all of it fitted."""
        sheet, summary = self._book.add_worksheet(self._sheet_name(table.title)), self._summary
        headings, rows = table.headings[:MOST_COLUMNS], table.rows[: MOST_ROWS - _HEADER_ROW - 4]
        self._whole = (len(headings), len(rows)) == (len(table.headings), len(table.rows))
        title = f"{table.title}: {summary.event}" if summary.event else table.title
        status = f"{sentence_case(summary.hazard)}. Preliminary, not checked on the ground. Made {self._created[:10]}."
        self._text(sheet, 0, 0, "SYNTHETIC. " * summary.synthetic + title, bold=True, font_size=14)
        self._text(sheet, 1, 0, status, font_color="#5b6570")
        last = _HEADER_ROW + len(rows)
        for column, heading in enumerate(headings):
            sample = [row[heading.name] for row in rows[:_SAMPLED_ROWS] if row.get(heading.name) is not None]
            side = "right" if any(map(is_number, sample)) else "left"
            longest = max((len(as_text(x)) for x in sample if not is_number(x)), default=0)
            sheet.set_column(column, column, min(max(longest + 2, 16 if side == "right" else 12), _WIDEST))
            sign = unit_sign(heading.unit)
            text = label(heading.name, summary.hazard) + (f" ({sign})" if sign else "")
            self._text(sheet, _HEADER_ROW, column, text, align=side, **_HEADER)
            for number, row in enumerate(rows, start=_HEADER_ROW + 1):
                self._cell(sheet, number, column, table, heading, row, align=side)
            if table.total is not None:
                self._cell(sheet, last + 1, column, table, heading, table.total, bold=True, top=1)
            if heading.step and (table.name == ZONES or column == 0):
                self._text(
                    sheet, last + 3, column, f"Step: {heading.step}", font_color="#5b6570", font_size=9, align=side
                )
        sheet.set_row(_HEADER_ROW, 48 if table.name == ZONES else 32)
        sheet.freeze_panes(_HEADER_ROW + 1, 2 if table.name == ZONES else 0)
        if table.total is None:
            sheet.autofilter(_HEADER_ROW, 0, last, len(headings) - 1)
        else:
            # Sorting leaves the remainders and the total where they are.
            sheet.autofilter(_HEADER_ROW, 0, max(last - 2, _HEADER_ROW), len(headings) - 1)
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.fit_to_pages(math.ceil(len(headings) / 14), 0)
        sheet.repeat_rows(0, _HEADER_ROW)
        return self._whole

    def _cell(
        self, sheet: Any, row: int, column: int, table: Listing, heading: Heading, values: dict[str, Any], **look: Any
    ) -> None:
        value = values.get(heading.name)
        if value is None or (is_number(value) and not math.isfinite(value)):
            sheet.write_blank(row, column, None, self._format(**look))
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value, self._format(**look))
        elif not is_number(value):
            text = as_text(value)
            # The text format keeps a code such as 0101 when its cell is edited, but shows long text as ####.
            kind = {"num_format": "@"} if len(text) <= _WIDEST else {"text_wrap": True}
            self._text(sheet, row, column, text, valign="top", **kind, **look)
        else:
            pattern = number_format(value, heading.unit or values.get("unit"))
            if heading.name.endswith(("longitude", "latitude")):
                pattern = "0.00000"
            elif value == 0 and "observed" not in heading.name and _unseen(values):
                pattern = '[=0]"not observed";General'
            sheet.write_number(row, column, value, self._format(num_format=pattern, valign="top", **look))

    def _text(self, sheet: Any, row: int, column: int, text: str, **look: Any) -> None:
        # Excel counts in UTF-16.
        fitting = text.encode("utf-16-le", "replace")[: 2 * LONGEST_TEXT].decode("utf-16-le", "ignore")
        self._whole &= len(fitting) == len(text)
        if fitting.startswith("<r>") and fitting.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            sheet.write_rich_string(row, column, fitting[0], fitting[1], fitting[2:], self._format(**look))
        else:
            sheet.write_string(row, column, fitting, self._format(**look))

    def _format(self, **look: Any) -> Any:
        if (key := tuple(look.items())) not in self._formats:
            self._formats[key] = self._book.add_format(look)
        return self._formats[key]

    def _sheet_name(self, title: str) -> str:
        taken = {sheet.name.lower() for sheet in self._book.worksheets()} | {"history", ""}
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title)[:_LONGEST_NAME].strip()
        return f"{name[: _LONGEST_NAME - 5]} {len(taken)}" if name.lower() in taken else name


def _unseen(values: dict[str, Any]) -> bool:
    return is_number(values.get("observed_pct")) and values["observed_pct"] < NOTHING_OBSERVED
