"""Short ways to read one file."""

from aftermap.layers.loading import read_source
from aftermap.layers.source import Source


def read(path, **stated):
    (layer,) = read_source(Source(path=str(path), **stated)).layers
    return layer


def said(layer):
    return " ".join((*layer.assumptions, *layer.warnings))


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def workbook(path, change=lambda book: None, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(path)
    return path
