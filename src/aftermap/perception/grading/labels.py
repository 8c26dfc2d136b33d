"""The labels file: reading it, and writing the rows to fill in."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from aftermap.core.text import listing
from aftermap.layers.reading.delimited import read_cells
from aftermap.layers.reading.formats import WORKBOOK_SUFFIXES, NotALayerError
from aftermap.layers.reading.grades import xbd_code
from aftermap.layers.reading.names import key
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.workbooks import sheet_cells
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import XBD_GRADES

CANNOT_TELL = "un-classified"
# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
_FORMULA = r"'*[=+\-@]"


def read_labels(path: Path) -> dict[str, str]:
    """Each uid's grade, or CANNOT_TELL. Rows with an empty grade are passed over."""
    notes = Notes(Source(path=str(path)))
    try:
        tables = sheet_cells(notes) if path.suffix.lower() in WORKBOOK_SUFFIXES else [read_cells(notes)]
    except NotALayerError as reason:
        raise notes.error(f"{reason}.") from None
    graded = [table for table in tables if {"uid", "grade"} <= set(map(key, table))]
    if len(graded) > 1 or not tables:
        raise notes.error(f"needs one sheet with the columns uid and grade, and has {len(graded)}.")
    cells = (graded or tables)[0].rename(columns=key)
    if list(cells).count("uid") != 1 or list(cells).count("grade") != 1:
        raise notes.error(f"needs the columns uid and grade, once each, and has {listing(cells)}.")
    labels: dict[str, str] = {}
    for line, uid, text in zip(cells.index, cells["uid"], cells["grade"], strict=True):
        if not text:
            continue
        if (code := xbd_code(text)) is None:
            raise notes.error(f"line {line} has the grade '{text}'. Use {listing(XBD_GRADES, joiner='or')}.")
        if not uid:
            raise notes.error(f"line {line} has a grade, but no uid.")
        uid = " ".join(re.sub(f"^'(?={_FORMULA})", "", uid).split())
        grade = XBD_GRADES[code] if code >= 0 else CANNOT_TELL
        if labels.setdefault(uid, grade) != grade:
            raise notes.error(f"line {line} grades {uid} as {grade}, and an earlier line as {labels[uid]}.")
    return labels


def labels_text(proposed: Sequence[str], given: Mapping[str, str]) -> str:
    """The proposed buildings, numbered as on the sheet, then every label so far: one file for the next round."""
    rows = [(uid, "", str(number)) for number, uid in enumerate(proposed, start=1)]
    rows += [(uid, grade, "") for uid, grade in given.items()]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(("uid", "grade", "picture"))
    writer.writerows((f"'{uid}" if re.match(_FORMULA, uid) else uid, *rest) for uid, *rest in rows)
    return text.getvalue()
