"""The situation report as a PDF, set by typst.

The template is fixed, and the document reaches it as JSON. No text of the user's is ever typst source.
"""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from aftermap.core.errors import AftermapError
from aftermap.core.files import atomic_path
from aftermap.reports.document import Cell, Document, Picture, Sheet
from aftermap.reports.pdf_fonts import choose_fonts

_TEMPLATES = Path(__file__).parent / "templates"
_SUFFIXES = {"image/png": ".png", "image/jpeg": ".jpg", "image/svg+xml": ".svg"}
# A wider table is split, and each part repeats the first column.
_MOST_COLUMNS = 11
# Typesetting takes time and memory by the cell, so a table of more is cut, though never below a page of rows.
_MOST_CELLS, _PAGE_OF_ROWS = 600, 50


def write_pdf(path: Path, document: Document) -> list[str]:
    """Returns a warning for each script that no installed font can write."""
    import typst

    # Typst reads nothing outside this folder.
    with tempfile.TemporaryDirectory(prefix="aftermap-pdf-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch)
        data = _plain(document, root)
        fonts = choose_fonts(json.dumps(data, ensure_ascii=False))
        (root / "document.json").write_bytes(
            json.dumps(data | {"fonts": fonts.families}, ensure_ascii=False).encode("utf-8", "replace")
        )
        for template in _TEMPLATES.glob("*.typ"):
            (root / template.name).write_bytes(template.read_bytes())
        try:
            content = typst.compile(str(root / "report.typ"), root=str(root), font_paths=fonts.book, format="pdf")
        except RuntimeError as error:
            raise AftermapError(f"{path.name}: cannot be typeset: {error}") from error
    with atomic_path(path) as unfinished:
        unfinished.write_bytes(content)
    return [f"{path.name}: {warning}" for warning in fonts.warnings]


def _plain(value: Any, root: Path) -> Any:
    """As JSON values, each dataclass with its `type`. Pictures are written to `root`."""
    if isinstance(value, list | tuple):
        return [_plain(item, root) for item in value]
    if isinstance(value, Picture):
        drawn = value.illustration
        name = f"picture-{len(list(root.iterdir()))}{_SUFFIXES[drawn.media_type]}"
        (root / name).write_bytes(drawn.content)
        described = {key: getattr(drawn, key) for key in ("kind", "title", "description", "width", "height")}
        return {"type": "Picture", "file": name, **described}
    if isinstance(value, Sheet):
        value = value.first(max(_MOST_CELLS // max(len(value.header), 1), _PAGE_OF_ROWS))
        return {"type": "Sheet", "title": value.title, "note": value.note, "parts": list(_parts(value, root))}
    if is_dataclass(value):
        plain = {field.name: _plain(getattr(value, field.name), root) for field in fields(value)}
        return plain | {"type": type(value).__name__} | ({"faint": value.faint} if isinstance(value, Cell) else {})
    return value


def _parts(sheet: Sheet, root: Path) -> Iterator[dict[str, Any]]:
    if not sheet.header:
        return
    others = len(sheet.header) - 1
    count = max(-(-others // (_MOST_COLUMNS - 1)), 1)
    size = max(-(-others // count), 1)
    groups = {"header": [sheet.header], "rows": sheet.rows, "remainders": sheet.remainders}
    groups["total"] = [sheet.total] if sheet.total else []
    for start in range(1, max(others, 1) + 1, size):
        yield {
            name: _plain([[row[0], *row[start : start + size]] for row in rows], root) for name, rows in groups.items()
        }
