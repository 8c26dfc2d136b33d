"""The standard columns that several roles share: name, code, people and capacity."""

import re

import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.names import key, words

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
_CAPACITY = ("capacity", "capacitypersons", "maxcapacity", "sheltercapacity", "kapazitat", "capacidad", "capacite")


def is_ems(draft: Draft) -> bool:
    keys = set(draft.by_key)
    return bool({"emsrid", "dmgsrcid", "orsrcid"} & keys) or any(re.search(r"EMS[RN]\d", name) for name in draft.names)


def _levels(draft: Draft, pattern: re.Pattern[str]) -> dict[int, str]:
    """The column for each administrative level; English where there are several languages."""
    matches = [(pattern.fullmatch(name), column) for name, column in draft.by_key.items()]
    matches.sort(key=lambda pair: key(pair[1]).endswith(("en", "name")))
    return {int(match[1] or match[2]): column for match, column in matches if match}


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


def population(draft: Draft) -> pd.Series:
    """People in each row of a population layer, where every doubt is an error."""
    notes, options = draft.notes, people_columns(draft) or [draft.by_key[x] for x in ("count",) if x in draft.by_key]
    if len(options) != 1:
        numeric = [name for name in draft.rows if pd.api.types.is_numeric_dtype(draft.rows[name])]
        problem = (
            f"{listing(options)} could each be" if options else f"none of its columns ({listing(numeric)}) is plainly"
        )
        raise notes.error(f'{problem} the count of people. State columns = {{ people = "..." }} in event.toml.')
    column = options[0]
    if re.search(r"/|\bper\b|densit", notes.source.unit or "") or re.search(r"dens|sq(km|mi)|km2", key(column)):
        raise notes.error(f"'{column}' is a density, which cannot be summed. Give a column of counts.")
    people, unread = draft.numbers(column)
    if unread:
        raise notes.error(f"'{column}' holds {listing(map(repr, unread), limit=3)}: write counts as plain digits.")
    if key(column) not in ("people", "population") and not draft.column("people"):
        notes.assume(f"people are counted from '{column}'.")
    people = people.where(people >= 0)
    if people.isna().all():
        raise notes.error(f"'{column}' holds no count of people.")
    if missing := int(people.isna().sum()):
        notes.warn(f"'{column}' is empty or negative in {counted(missing, 'row')}; nobody is counted there.")
    return people.fillna(0.0)


def optional_people(draft: Draft) -> pd.Series | None:
    options = people_columns(draft)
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
