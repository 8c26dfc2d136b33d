"""Which column of a table holds the codes of which column of zones."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from aftermap.core.text import fold, listing
from aftermap.layers.reading.columns import admin_level, is_count
from aftermap.layers.reading.draft import as_text, each, stated_column
from aftermap.layers.reading.names import key, words
from aftermap.layers.reading.notes import Notes
from aftermap.layers.table import Features

STATE_JOIN = 'State columns = { code = "..." }, join_to = "LAYER" and join_on = "COLUMN" for it in event.toml.'
_CODE_WORD = re.compile(r"\b(p?codes?|cod|cd|codigo|cve|kode|geoid|gid|id|ags|ars|fips|iso|insee|nuts|lau)\b|code$")
_NOT_A_CODE = re.compile(r"(ogc|source)?fid|objectid\d*|.*(date|year|valid(on|to)).*")


@dataclass(frozen=True, eq=False)
class Match:
    zones: Features
    column: str
    zone_column: str
    # Of each row and each zone, in the form in which they are compared; '' for none.
    codes: pd.Series
    zone_codes: pd.Series
    shared: frozenset[str]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The number of each matched zone, and of its first row."""
        first = {code: at for at, code in reversed(list(enumerate(self.codes)))}
        return [(at, first[code]) for at, code in enumerate(self.zone_codes) if code in self.shared]


def best_match(rows: pd.DataFrame, layers: list[Features], notes: Notes) -> Match:
    """The pair of columns with the most codes in common: the finest level that both have."""
    stated = stated_column("code", rows.columns, notes)
    own = [stated] if stated else code_columns(rows, notes)
    if not own:
        raise notes.error(f"has no column of codes among {listing(rows)}, and names are not joined on. {STATE_JOIN}")
    matches = [match for zones in layers for match in _matches(rows, own, zones, notes)]
    if not matches:
        shown = listing((f"'{name}' ({listing(_examples(rows[name]), limit=3)})" for name in own), limit=4, joiner="or")
        titles = listing(dict.fromkeys(zones.title for zones in layers), joiner="or")
        raise notes.error(f"too few of the codes in {shown} are those of {titles}. {STATE_JOIN}")

    def merit(match: Match) -> tuple[int, bool, int, int]:
        depth = admin_level(match.column) + admin_level(match.zone_column)
        return len(match.shared), match.zones.role == "zones", -len(match.zones), depth

    best = max(map(merit, matches))
    first, *others = sorted(
        (match for match in matches if merit(match) == best),
        # A layer's standard `code` repeats a column whose name the user knows.
        key=lambda match: (match.zones.sources[0].path, match.zones.name, match.zone_column == "code"),
    )
    for other in others:
        if not _same_ground(first.zones, other.zones) or other.pairs != first.pairs:
            ways = (f"'{x.column}' to '{x.zone_column}' of {x.zones.name}" for x in (first, other))
            raise notes.error(f"could be joined by {listing(ways, joiner='or')}. {STATE_JOIN}")
    return first


def code_columns(rows: pd.DataFrame, notes: Notes) -> list[str]:
    """By their names, or because nearly every value is one word with digits, as in BD4087."""
    return [
        name
        for name, values in rows.items()
        if name != "geometry" and not is_count(name, notes) and not _NOT_A_CODE.fullmatch(key(name))
        if _is_named_code(name) or each(values.dropna(), as_text).str.fullmatch(r"(?=.*\d)[\w.-]{4,}").mean() >= 0.8
    ]


def _is_named_code(name: str) -> bool:
    return bool(_CODE_WORD.search(words(name)))


def _matches(rows: pd.DataFrame, own: list[str], zones: Features, notes: Notes) -> Iterator[Match]:
    attributes, source = zones.attributes, notes.source
    if source.join_on:
        theirs = [name for name in attributes if key(name) == key(source.join_on)]
    else:
        theirs = list(attributes) if "code" in source.columns else code_columns(attributes, notes)
    is_stated = bool(source.join_on or "code" in source.columns)
    written = {name: each(rows[name], _plain) for name in own}
    for zone_column in theirs:
        zone_written = each(attributes[zone_column], _plain)
        # A spreadsheet drops leading zeros. They count only where they tell two zones apart.
        loose = each(zone_written, _unpadded).nunique() == zone_written.nunique()
        zone_codes = each(zone_written, _unpadded) if loose else zone_written
        for column in own:
            codes = each(written[column], _unpadded) if loose else written[column]
            sides = set(codes) - {""}, set(zone_codes) - {""}
            shared = sides[0] & sides[1]
            # Two columns of plain numbers, such as households, agree here and there by chance.
            by_chance = all(map(str.isdigit, shared)) and not (_is_named_code(column) or _is_named_code(zone_column))
            if shared and (is_stated or (2 * len(shared) >= min(map(len, sides)) and not by_chance)):
                yield Match(zones, column, zone_column, codes, zone_codes, frozenset(shared))


def _plain(value: object) -> str:
    return re.sub(r"^(\d+)\.0$", r"\1", fold(as_text(value)).replace(" ", "").lstrip("'"))


def _unpadded(code: str) -> str:
    return (code.lstrip("0") or "0") if code.isdigit() else code


def _examples(values: pd.Series) -> list[str]:
    return [as_text(value) for value in values.dropna().unique()]


def _same_ground(first: Features, second: Features) -> bool:
    return first is second or (len(first) == len(second) and list(first.geometries) == list(second.geometries))
