"""The population layers that an event's census tables give."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.core.errors import InputError
from aftermap.core.text import counted, fold, listing, suggest
from aftermap.layers.census.codes import STATE_JOIN, Match, best_match
from aftermap.layers.census.rows import unit_rows
from aftermap.layers.layer import Layer
from aftermap.layers.reading import columns
from aftermap.layers.reading.density import polygon_areas_m2
from aftermap.layers.reading.draft import Draft, as_text
from aftermap.layers.reading.feature_layers import WITHOUT_COORDINATES
from aftermap.layers.reading.names import cues, key, telling_name
from aftermap.layers.reading.notes import Notes
from aftermap.layers.source import Source
from aftermap.layers.table import Features, Table

# Without a name that says so, a column of "people" may count the displaced, or those who were given food.
_ANY_PEOPLE = ("people", "persons", "occupants")


def with_censuses(layers: Sequence[Layer]) -> list[Layer]:
    """A table that cannot be joined is an error if it was stated to be the population, and a warning if not."""
    drafts = {layer: draft for layer in layers if (draft := _as_census(layer)) is not None}
    stated = {table for table in drafts if _is_stated(table.sources[0]) and not table.sources[0].outranked}
    rivals = [*(table for table in drafts if table in stated), *_placed(layers)]
    joined: dict[Layer, Features] = {}
    problems: dict[Layer, InputError] = {}
    for table, draft in drafts.items():
        try:
            if rivals and table not in stated:
                remedy = f"To use it, give --layer population={draft.notes.title}."
                raise draft.notes.error(f"the event has {rivals[0].title}. {remedy}")
            joined[table] = _joined(table, draft, layers)
        except InputError as problem:
            problems[table] = problem
    for table in drafts:
        if table in stated and not any(table.sources[0] in x.sources for x in (*joined.values(), *_placed(layers))):
            raise problems[table]
    notes: dict[Layer, str] = {table: str(problem).split(": ", 1)[1] for table, problem in problems.items()}
    for table, people in joined.items():
        finest = max((x for x in joined.values() if x.date == people.date), key=_counted_zones)
        if _counted_zones(finest) > _counted_zones(people):
            notes[table] = f"{finest.name} counts more zones."
    result: list[Layer] = []
    for layer in layers:
        if layer not in drafts:
            result.append(layer)
            continue
        own = tuple(note for note in layer.warnings if WITHOUT_COORDINATES not in note)
        title = drafts[layer].notes.title
        if layer in notes:
            result.append(layer.changed(warnings=(*own, f"{title}: is not used as the population: {notes[layer]}")))
        else:
            result += [layer.changed(warnings=own), joined[layer]]
    return result


def _placed(layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if layer.role == "population"]


def _counted_zones(layer: Features) -> int:
    return int((layer.rows["people"].notna() & layer.rows["geometry"].notna()).sum())


def _is_stated(source: Source) -> bool:
    return source.role == "population" or bool(source.join_to or source.join_on or "people" in source.columns)


def _as_census(table: Layer) -> Draft | None:
    if not isinstance(table, Table) or isinstance(table, Features) or table.role or len(table.sources) != 1:
        return None
    source = table.sources[0]
    own = [note for note in table.warnings if WITHOUT_COORDINATES not in note]
    notes = Notes(source, table.part, list(table.assumptions), own)
    name = " ".join(filter(None, (telling_name(Path(source.path)), table.part)))
    draft = Draft(notes, (name,), table.rows, np.full(len(table), None))
    named = cues(name)
    if _is_stated(source) or (named & {"population", "census"} and "subset" not in named):
        return draft
    counts = [column for column in columns.people_columns(draft) if key(column) not in _ANY_PEOPLE]
    return draft if counts and named <= {"zones", "loose_zones"} else None


def _boundaries(layers: Sequence[Layer], notes: Notes) -> list[Features]:
    features = [x for x in layers if isinstance(x, Features) and x.sources]
    if wanted := notes.source.join_to:
        spelt = fold(wanted.replace("\\", "/").rsplit("/", 1)[-1])
        found = [x for x in features if spelt in map(fold, (x.name, x.title, f"{x.title}#{x.part}", x.role or ""))]
        if not found:
            raise notes.error(
                f"there is no layer '{wanted}' to join it to. {suggest(wanted, (x.name for x in features))}"
            )
    else:
        found = [x for x in features if x.role in ("zones", "area", None) and x.geometry_type == "polygon"]
    if not found:
        raise notes.error(
            "has no coordinates, and there are no zones to join it to. Add the boundaries that its codes refer to, or "
            'state columns = { longitude = "...", latitude = "..." } in event.toml.'
        )
    names = dict.fromkeys(name for layer in found for name in layer.header if name != "geometry")
    if (column := notes.source.join_on) and key(column) not in map(key, names):
        raise notes.error(f"its zones have no column '{column}' to join on. {suggest(column, names)}")
    return found


def _joined(table: Layer, draft: Draft, layers: Sequence[Layer]) -> Features:
    notes = draft.notes
    match = best_match(draft.rows, _boundaries(layers, notes), notes)
    _, people, per_m2 = columns.people_as_given(draft)
    kept = unit_rows(draft, people, match)
    _compare_names(draft, match)
    matched = kept & match.codes.isin(match.shared)
    if per_m2 and match.codes[matched].duplicated().any():
        raise notes.error("holds densities of units smaller than the zones, which cannot be added up. Give counts.")
    rows = _units(match)
    counts = people[matched].groupby(match.codes[matched]).sum(skipna=False)
    rows.insert(2, "people", rows.pop("unit").map(counts).astype("float64"))
    if per_m2:
        if match.zones.frame.pixels or match.zones.geometry_type != "polygon":
            raise notes.error("holds a density, which gives people only on polygons. Give counts.")
        rows["people"] *= polygon_areas_m2(rows["geometry"].to_numpy()) / per_m2
    uncounted = rows["people"].isna()
    if uncounted.all():
        raise notes.error(f"has no count of people for any zone of {match.zones.title}.")
    notes.assume(
        f"is the population, joined by '{match.column}' to '{match.zone_column}' of {match.zones.title}: "
        f"{rows['people'].sum():,.0f} people in {counted(int((~uncounted).sum()), 'zone')}."
    )
    if uncounted.any():
        unknown = zip(rows["name"][uncounted].fillna(""), rows["code"][uncounted].fillna("no code"), strict=True)
        labels = (f"{name} ({code})" if name else code for name, code in unknown)
        notes.warn(
            f"has no count for {counted(int(uncounted.sum()), 'zone')} of {match.zones.title}: "
            f"{listing(labels, limit=8)}. "
            "Their people are unknown, and are missing from every total."
        )
    strays = _strays(draft, people, kept & ~matched, match, is_density=bool(per_m2))
    fields = notes.layer_fields("population", draft.names[0], match.zones.credit)
    fields.update(name=f"{table.name}_joined", sources=(*table.sources, *match.zones.sources))
    return Features(
        rows=pd.concat([rows, strays], ignore_index=True) if len(strays) else rows,
        units={"people": "people"},
        measure="people",
        crs=match.zones.crs,
        frame=match.zones.frame,
        **fields,
    )


def _units(match: Match) -> pd.DataFrame:
    """A row for each code. Features that share one, such as islands or the districts of a province, become one."""
    zones, shapes = match.zones, match.zones.geometries
    names, written = zones.texts("name"), [as_text(code) or None for code in zones.column(match.zone_column)]
    members: dict[str, list[int]] = {}
    for at, code in enumerate(match.zone_codes):
        members.setdefault(code or f"\n{at}", []).append(at)
    groups = list(members.values())
    return pd.DataFrame(
        {
            "name": pd.array([names[x[0]] if len({names[at] for at in x}) == 1 else None for x in groups], dtype="str"),
            "code": pd.array([written[x[0]] for x in groups], dtype="str"),
            "unit": list(members),
            "geometry": [shapes[x[0]] if len(x) == 1 else shapely.union_all(shapes[x]) for x in groups],
        }
    )


def _strays(draft: Draft, people: pd.Series, lost: pd.Series, match: Match, *, is_density: bool) -> pd.DataFrame:
    """Rows without a zone stay, without a location, unless they show that the table covers a larger region."""
    codes = draft.text(match.column)[lost]
    elsewhere = is_density or match.codes[lost].nunique() > len(match.shared)
    if lost.any():
        which = listing(codes.replace("", "an empty code").unique(), limit=8)
        whose = "They" if is_density else f"Their {people[lost].sum():,.0f} people"
        outcome = "are taken to lie elsewhere, and are left out" if elsewhere else "count as without a location"
        rows = counted(int(lost.sum()), "row matches", "rows match")
        draft.notes.warn(f"{rows} no zone of {match.zones.title}: {which}. {whose} {outcome}.")
    strays = pd.DataFrame({"code": codes.where(codes != ""), "people": people[lost], "geometry": None})
    return strays.iloc[:0] if elsewhere else strays


def _compare_names(draft: Draft, match: Match) -> None:
    """Row numbers, and codes that were given out anew, match well and mean other places. Names show that."""
    notes, names = draft.notes, [key(name or "") for name in match.zones.texts("name")]
    pairs = [(names[zone], row) for zone, row in match.pairs]
    if all(name == key(match.codes[row]) for name, row in pairs) and not any(map(str.isdigit, match.shared)):
        notes.warn(f"is joined on '{match.column}', which holds the zones' names; check that no two places share one.")
        return
    confirmed = False
    for column in draft.rows.select_dtypes(exclude="number"):
        own = [key(text) for text in draft.text(column)]
        beside = set(zip(own, match.codes, strict=True))
        known = set(own) - {""}
        right = sum((name, match.codes[row]) in beside for name, row in pairs if name)
        wrong = sum(name in known for name, _ in pairs) - right
        confirmed |= right > wrong
        if 2 * wrong > len(pairs):
            problem = f"its '{match.column}' and '{match.zone_column}' of {match.zones.title} go with different names"
            if not (notes.source.join_on or "code" in notes.source.columns):
                raise notes.error(f"{problem}, so they are not the same codes. {STATE_JOIN}")
            notes.warn(f"{problem}; check that they are the same codes.")
    if not confirmed and match.shared <= set(map(str, range(len(match.zones) + 1))):
        notes.warn(f"'{match.column}' may be mere row numbers, and no names confirm the join; check it.")
