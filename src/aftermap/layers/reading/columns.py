"""The standard columns that several roles share: name, code, people and capacity."""

import re
from pathlib import Path

import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.reading.density import STATE_UNIT, density_area, is_per_area, polygon_areas_m2
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.names import cues, key, words
from aftermap.layers.reading.notes import Notes

_NAMES = (
    *("name", "nameen", "nombre", "nom", "nome", "naam", "nama", "bezeichnung", "shapename", "namelsad", "gen"),
    *("facilityname", "sitename", "placename", "zonename"),
)
_LOOSE_NAMES = (
    *("label", "title", "facility", "shelter", "hospital", "school", "site", "place", "village", "settlement", "town"),
    *("zone", "ward", "neighbourhood", "neighborhood", "commune", "municipality", "gemeinde", "municipio", "district"),
    *("county", "province", "region", "locality"),
)
_CODES = ("code", "pcode", "geoid", "shapeid", "ags", "codigo", "zonecode", "zoneid", "uid", "id", "osmid")
_LEVEL_CODE = re.compile(r"adm(?:in)?(\d)p?code?|gid(\d)")
_LEVEL_NAME = re.compile(r"adm(?:in)?(\d)(?:name(?:en)?|[a-z]{2})?|name(\d)")
_PEOPLE = re.compile(
    r"(total|tot|t|est|sum|num|n)?(population|pop|popn|people|persons|inhabitants|residents|occupants|einwohner(zahl)?"
    r"|ewz|poblacion|habitantes|habitants|populacao|popolazione|inwoners|penduduk)"
    r"(total|tot|count|est|sum)?(\d\d|\d{4})?|ttl"
)
_WHO, _AREA = r"(?:population|pop|people|persons|inhabitants|inh|hab|einwohner|ew)", r"(?:sq)?(?:km2?|mi2?|ha)"
_DENSITY = re.compile(
    rf"(?:{_WHO}?(?:dens|densit[ye]|densidade?|dichte){_WHO}?(?:(?:per)?{_AREA})?|{_WHO}(?:per)?{_AREA})(?:\d{{4}})?"
)
# What a table of people may call its count, where nothing else does.
_PLAIN_TOTALS = ("count", "total", "bothsexes")
_CAPACITY = ("capacity", "capacitypersons", "maxcapacity", "sheltercapacity", "kapazitat", "capacidad", "capacite")


def is_ems(draft: Draft) -> bool:
    keys = set(draft.by_key)
    return bool({"emsrid", "dmgsrcid", "orsrcid"} & keys) or any(re.search(r"EMS[RN]\d", name) for name in draft.names)


def _levels(draft: Draft, pattern: re.Pattern[str]) -> dict[int, str]:
    """The column for each administrative level; English where there are several languages."""
    matches = [(pattern.fullmatch(name), column) for name, column in draft.by_key.items()]
    matches.sort(key=lambda pair: key(pair[1]).endswith(("en", "name")))
    return {int(match[1] or match[2]): column for match, column in matches if match}


def admin_level(column: str) -> int:
    """The administrative level whose codes a column holds, by its name; -1 for any other column."""
    match = _LEVEL_CODE.fullmatch(key(column))
    return int(match[1] or match[2]) if match else -1


def admin_columns(draft: Draft) -> tuple[str | None, str | None]:
    """The name and code columns of the deepest administrative level."""
    names, codes = _levels(draft, _LEVEL_NAME), _levels(draft, _LEVEL_CODE)
    deepest = max([*names, *codes], default=-1)
    return names.get(deepest), codes.get(deepest)


def name_and_code(draft: Draft, role: str | None) -> dict[str, pd.Series]:
    # On a hospital or a village, ADM2 columns say where it lies, not what it is called.
    is_unit = role in ("zones", "area", "population") and (draft.dimensions == 2).any()
    admin_name, admin_code = admin_columns(draft) if is_unit else (None, None)
    name = draft.column("name") or admin_name or draft.column("name", _NAMES) or _loose_name(draft, role)
    code = draft.column("code") or admin_code or draft.column("code", _CODES[:-3]) or _loose_code(draft, is_unit)
    columns = {standard: draft.text(column) for standard, column in (("name", name), ("code", code)) if column}
    if name and is_ems(draft):
        columns["name"] = columns["name"].replace(["Unknown", "Not Applicable"], "")
    if role == "zones" and not name:
        draft.notes.warn(
            'has no name column, so zones go by code or row. State columns = { name = "..." } in event.toml.'
        )
    return {standard: values.where(values != "") for standard, values in columns.items()}


def _loose_name(draft: Draft, role: str | None) -> str | None:
    if role not in ("zones", "places", "facilities", "shelters", "population"):
        return None
    options = [
        column
        for name, column in draft.by_key.items()
        if (name in _LOOSE_NAMES or re.search(r"\b(name|nm|nom|nombre|nome)\b", words(column)))
        and not (name == "place" and role == "places" and draft.tag("place").duplicated().any())
        and not pd.api.types.is_numeric_dtype(draft.rows[column])
    ]
    best = max(options, key=lambda column: draft.rows[column].nunique(), default=None)
    if best and len(options) > 1:
        draft.notes.assume(f"names are taken from '{best}', the most varied of {listing(options)}.")
    return best


def _loose_code(draft: Draft, is_unit: bool) -> str | None:
    """A column such as id or ward_code, if it tells every row apart."""
    options = [column for column in draft.by_key.values() if is_unit and re.search(r"\bp?code$", words(column))]
    options += [draft.by_key[name] for name in _CODES[-3:] if name in draft.by_key]
    return next((column for column in options if draft.rows[column].dropna().is_unique), None)


def people_columns(draft: Draft) -> list[str]:
    stated = draft.column("people")
    return [stated] if stated else [column for name, column in draft.by_key.items() if _PEOPLE.fullmatch(name)]


def is_count(column: str, notes: Notes) -> bool:
    """Whether a column counts people, by its name or as stated."""
    stated = [key(notes.source.columns[x]) for x in ("people", "capacity") if x in notes.source.columns]
    in_census = key(column) in _PLAIN_TOTALS and cues(Path(notes.source.path).stem) & {"population", "census"}
    return bool(in_census or key(column) in (*stated, *_CAPACITY) or _PEOPLE.fullmatch(key(column)))


def density_columns(draft: Draft) -> list[str]:
    return [column for name, column in draft.by_key.items() if _DENSITY.fullmatch(name)]


def has_known_density(draft: Draft) -> bool:
    """Whether one column is a density of people, in a unit that is stated or named."""
    options = density_columns(draft)
    return len(options) == 1 and _per_m2(draft, options[0]) is not None


def _per_m2(draft: Draft, column: str) -> float | None:
    if unit := draft.notes.source.unit:
        return density_area(unit)
    named = re.sub(r"(?<=[a-z])(?<!sq)(sq|per|km)", r" \1", words(column))
    spellings = (column, re.sub(r" ha$", " per ha", named), words(draft.names[0]))
    return next(filter(None, map(density_area, spellings)), None)


def people_as_given(draft: Draft) -> tuple[str, pd.Series, float | None]:
    """The column of people, its values, and the square metres they are per if it is a density. Doubts are errors."""
    notes, unit = draft.notes, draft.notes.source.unit
    counts, densities = people_columns(draft), density_columns(draft)
    if unit and is_per_area(unit) and not draft.column("people"):
        counts = densities or counts
    options = counts or densities or [draft.by_key[x] for x in _PLAIN_TOTALS if x in draft.by_key]
    if len(options) != 1:
        numeric = [name for name in draft.rows if pd.api.types.is_numeric_dtype(draft.rows[name])]
        problem = (
            f"{listing(options)} could each be" if options else f"none of its columns ({listing(numeric)}) is plainly"
        )
        raise notes.error(f'{problem} the count of people. State columns = {{ people = "..." }} in event.toml.')
    column, per_m2 = options[0], None
    named_so = column in densities or re.search(r"(?<!resi)dens|sq(km|mi)|km2", key(column))
    is_density = is_per_area(unit) if unit else named_so or (not densities and "density" in cues(draft.names[0]))
    if is_density and (per_m2 := _per_m2(draft, column)) is None:
        raise notes.error(f"'{column}' seems to be a density, which cannot be summed. {STATE_UNIT}")
    people, unread = draft.numbers(column)
    if unread:
        formulas = any(text.startswith("=") for text in unread)
        remedy = "save the workbook with its formulas computed" if formulas else "write counts as plain digits"
        row = draft.text(column).tolist().index(unread[0]) + 1
        shown = listing(map(repr, unread), limit=3)
        raise notes.error(f"'{column}' holds {shown}, first in row {row} of its data: {remedy}.")
    if per_m2:
        notes.assume(f"'{column}' is people per {per_m2:,.0f} m2, and is multiplied by the area of each polygon.")
    elif key(column) not in ("people", "population") and not draft.column("people"):
        notes.assume(f"people are counted from '{column}'.")
    people = people.where(people >= 0)
    if people.isna().all():
        raise notes.error(f"'{column}' holds no count of people.")
    return column, people, per_m2


def population(draft: Draft) -> pd.Series:
    """People in each row of a population layer."""
    column, people = _counted(draft)
    if missing := int(people.isna().sum()):
        draft.notes.warn(f"'{column}' is empty or negative in {counted(missing, 'row')}; nobody is counted there.")
    return people.fillna(0.0)


def _counted(draft: Draft) -> tuple[str, pd.Series]:
    column, people, per_m2 = people_as_given(draft)
    if per_m2 and (draft.frame.pixels or (draft.dimensions != 2).any()):
        raise draft.notes.error(f"'{column}' is a density, which gives people only on polygons. Give counts.")
    return column, people * polygon_areas_m2(draft.geometries) / per_m2 if per_m2 else people


def optional_people(draft: Draft) -> pd.Series | None:
    options = people_columns(draft)
    stated_density = is_per_area(draft.notes.source.unit or "") or set(options) & set(density_columns(draft))
    if (options and stated_density) or (not options and (draft.dimensions == 2).all() and has_known_density(draft)):
        return _counted(draft)[1]
    if len(options) > 1:
        draft.notes.warn(
            f"{listing(options)} could each count people, so none is used. "
            'State columns = { people = "..." } in event.toml.'
        )
    return _counts(draft, options[0]) if len(options) == 1 else None


def capacity(draft: Draft) -> pd.Series | None:
    column = draft.column("capacity", (*_CAPACITY, "capacidade", "cap"))
    return _counts(draft, column) if column else None


def _counts(draft: Draft, column: str) -> pd.Series:
    values, unread = draft.numbers(column)
    unread += [f"{value:g}" for value in values[values < 0].unique()]
    if unread:
        draft.notes.warn(
            f"'{column}' holds {listing(map(repr, unread), limit=3)}, not plainly a count; taken as unknown."
        )
    return values.where(values >= 0)
