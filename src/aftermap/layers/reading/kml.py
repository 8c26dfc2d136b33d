"""The attributes that GIS programs write into a KML description, as a table or as lines of `name: value`."""

import html
import re

import pandas as pd

from aftermap.core.text import listing
from aftermap.layers.reading.names import key
from aftermap.layers.reading.notes import Notes

# Copernicus EMS writes the captions of its fields here, and their names in every other format.
_EMS_FIELDS = {
    "eventtype": "event_type",
    "objecttype": "obj_type",
    "objectdescription": "obj_desc",
    "determinationmethod": "det_method",
    "damagesourceidentifier": "dmg_src_id",
    "damagegrading": "damage_gra",
    "damagegrade": "damage_gra",
    "information": "info",
}
_MOST_COLUMNS = 500
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9]*+)[^<>]*+>")
_LINE = re.compile(r"([^\W\d][\w ()/.-]{0,39}+)[:=](?!//)(.*)")
# A leading zero makes it a code.
_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"


def with_described(rows: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """The rows, with a column for each attribute that they do not have already."""
    column = next((name for name in rows if name.lower() == "description"), None)
    if column is None or rows[column].isna().all():
        return rows
    records = [_attributes(text) if isinstance(text, str) else {} for text in rows[column]]
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names or len(names) > _MOST_COLUMNS:
        notes.assume("its descriptions are free text, from which no attributes are read.")
        return rows
    is_ems = bool({"determinationmethod", "damagesourceidentifier"} & set(map(key, names)))
    taken = {key(name) for name in rows if rows[name].notna().any()}
    found = {}
    for name in names:
        texts = pd.Series([record.get(name) or None for record in records], dtype="str")
        numeric = bool(texts.dropna().str.fullmatch(_NUMBER).all())
        field = _EMS_FIELDS.get(key(name), name) if is_ems else name
        field = "notation" if is_ems and key(name) == "comment" and not numeric else field
        # The placemark's own name and id are often a class and a serial number.
        field = f"described_{field}" if key(field) in taken and key(field) not in ("name", "id") else field
        if texts.notna().any():
            found[field] = pd.to_numeric(texts) if numeric else texts
    notes.assume(f"{listing(found, limit=6)} are read from its descriptions." if found else "has empty descriptions.")
    replaced = {
        name: f"placemark_{name.lower()}" for name in rows if key(name) in map(key, found) and key(name) in taken
    }
    unused = [name for name in rows if name == column or (name in found and name not in replaced)]
    # Markup is of no use once read, but plain text may say more than its attributes.
    unused = unused if rows[column].str.contains("<t[dh]", case=False).any() else unused[:0]
    kept = rows.drop(columns=unused).rename(columns=replaced)
    return pd.DataFrame({**dict(kept.items()), **found})


def _attributes(text: str) -> dict[str, str]:
    return _from_table(text) or _from_lines(text)


def _from_table(text: str) -> dict[str, str]:
    """Rows of two cells, or a row of headings above one of values."""
    table: list[list[tuple[str, str]]] = [[]]
    start, kind = None, ""
    for tag in _TAG.finditer(text):
        if (name := tag[2].lower()) in ("td", "th", "tr", "table"):
            if start is not None and (tag[1] or name != "table"):
                table[-1].append((kind, _plain(text[start : tag.start()])))
            start, kind = tag.end() if name in ("td", "th") and not tag[1] else None, name
            if name in ("tr", "table") and table[-1]:
                table.append([])
    table = [row for row in table if len(row) > 1]
    headings = [row for row in table if all(kind == "th" for kind, _ in row)]
    body = [row for row in table if row not in headings[:1]]
    if headings and len(body) == 1 and len(body[0]) == len(headings[0]):
        return {name: value for (_, name), (_, value) in zip(headings[0], body[0], strict=True) if name}
    return {row[0][1].rstrip(": "): row[1][1] for row in body if len(row) == 2 and key(row[0][1])}


def _from_lines(text: str) -> dict[str, str]:
    broken = _TAG.sub(lambda tag: "\n" if tag[2].lower() in ("br", "p", "li", "div") else "", text)
    lines = (_LINE.fullmatch(line.strip()) for line in broken.splitlines())
    return {line[1].strip(): _plain(line[2]) for line in lines if line}


def _plain(markup: str) -> str:
    text = " ".join(html.unescape(_TAG.sub(" ", markup)).split())
    return "" if text == "<Null>" else text
