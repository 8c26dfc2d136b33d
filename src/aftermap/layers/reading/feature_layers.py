"""From rows and geometry to layers with a role and the standard columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from aftermap.core.text import counted, listing
from aftermap.layers.layer import Layer
from aftermap.layers.reading import columns, flood_shapes, hazard_shapes
from aftermap.layers.reading.draft import Draft, as_text, each
from aftermap.layers.reading.feature_roles import LINE, SHAPES, fits, recognise
from aftermap.layers.reading.formats import NotALayerError
from aftermap.layers.reading.grades import grades
from aftermap.layers.reading.kinds import facility_kinds, known_kinds
from aftermap.layers.reading.names import cues, ems_issue, words
from aftermap.layers.reading.notes import COPERNICUS_EMS, OPENSTREETMAP, OVERTURE, Notes
from aftermap.layers.reading.roads import road_columns
from aftermap.layers.table import Features, Table
from aftermap.layers.vocabulary import DRY, EXTENT_ROLES, FLOOD, NOT_OBSERVED, PERMANENT_WATER, UNSPECIFIED, columns_of

WITHOUT_COORDINATES = "has no coordinates that could be recognised, so it is a table without a role."
_SHAPE_WORDS = ("points", "lines", "polygons")
_UNITS = {"people": "people", "capacity": "people", "depth_m": "m", "speed_kmh": "km/h"}


def table_layer(rows: pd.DataFrame, notes: Notes) -> Table:
    """Rows without coordinates have no role, whatever the file is called. A census gains one by a join."""
    if notes.source.role not in (None, "population"):
        raise notes.error(
            f"has no coordinates, so it cannot be the {notes.source.role} layer. Its columns are {listing(rows)}; "
            'state columns = { longitude = "...", latitude = "..." } in event.toml if two of them are.'
        )
    notes.warn(WITHOUT_COORDINATES)
    return Table(rows=rows.rename(columns={"geometry": "source_geometry"}), **notes.layer_fields(None, ""))


def feature_layers(draft: Draft) -> list[Layer]:
    """Usually one. A flood map may hold clouds too, and an OpenStreetMap export holds everything."""
    notes, role = draft.notes, draft.notes.source.role
    if role is None:
        if themes := _themes(draft):
            return [one_layer(_with_fitting_shapes(part, theme), theme, suffix=theme) for theme, part in themes.items()]
        role, evidence = recognise(draft)
        notes.recognised(role, evidence, draft.names[0])
    if role is None:
        return [one_layer(draft, None)]
    draft = _with_fitting_shapes(draft, role)
    if role in ("flood", "flood_depth"):
        return _flood_layers(draft, role)
    if role in ("burn", *EXTENT_ROLES):
        return _hazard_layers(draft, role)
    if role == "not_observed":
        draft = draft.take((draft.tag("obj_type") != "image footprint").to_numpy())
        if not len(draft):
            raise NotALayerError("image footprints, with no ground marked as not analysed")
    if role in ("roads", "buildings") and not notes.source.role and "subset" in cues(draft.names[0]):
        notes.warn(f"its name suggests that it holds only the affected {role}, so totals and routes may be incomplete.")
        # Graded buildings are what a damage question is about, so they do not give way to bare footprints.
        if role == "roads":
            return [replace(one_layer(draft, role), gives_way="holds only the affected roads")]
    return [one_layer(draft, role)]


def _themes(draft: Draft) -> dict[str, Draft]:
    """The parts of a file that mixes tagged roads with buildings or amenities."""
    lines = draft.dimensions == LINE
    if lines.all() or not lines.any():
        return {}
    roads = lines & ((draft.tag("highway") != "") | (draft.tag("railway") != "")).to_numpy()
    chosen = {
        "roads": roads,
        "buildings": ~lines & ~draft.tag("building").isin(["", "no"]).to_numpy(),
        "facilities": ~lines & ((draft.tag("amenity") != "") | (draft.tag("healthcare") != "")).to_numpy(),
        "places": ~lines & (draft.tag("place") != "").to_numpy(),
    }
    chosen = {role: keep for role, keep in chosen.items() if (keep & (draft.dimensions >= 0)).any()}
    if len(chosen) < 2:
        return {}
    draft.notes.assume(f"is split by its tags into {listing(chosen)}; other features are left out.")
    return {role: replace(draft.take(keep), notes=draft.notes.copy()) for role, keep in chosen.items()}


def _with_fitting_shapes(draft: Draft, role: str) -> Draft:
    notes, allowed = draft.notes, SHAPES.get(role)
    if allowed is None:
        graded = " Graded footprints are a buildings layer: --layer buildings=PATH." if role == "damage" else ""
        raise notes.error(f"holds features, but a {role} layer must be a raster, such as a GeoTIFF.{graded}")
    wrong = ~np.isin(draft.dimensions, (*allowed, -1))
    held = listing(_SHAPE_WORDS[shape] for shape in np.unique(draft.dimensions[wrong]))
    needed = listing((_SHAPE_WORDS[shape] for shape in allowed), joiner="or")
    if not fits(draft, role):
        raise notes.error(f"holds {held if wrong.any() else 'no usable shape'}, but a {role} layer needs {needed}.")
    if wrong.any():
        notes.warn(f"{counted(int(wrong.sum()), 'feature')} left out: a {role} layer needs {needed}, not {held}.")
    unplaced = draft.dimensions == -1
    # What is counted stays, to be reported as without a location; what is measured has nothing to measure.
    is_counted = len(allowed) > 1
    if unplaced.any():
        outcome = "" if is_counted else ", left out"
        notes.warn(f"has {counted(int(unplaced.sum()), 'row')} without a location{outcome}.")
    return draft.take(~wrong if is_counted else ~wrong & ~unplaced)


def _flood_layers(draft: Draft, role: str) -> list[Layer]:
    notes = draft.notes
    floods = flood_shapes.flood_events(draft)
    layers: list[Layer] = []
    if not floods.all():
        others = listing(draft.text(draft.by_key["eventtype"])[~floods].unique())
        if not floods.any():
            raise notes.error(f"maps {others}, not a flood.")
        notes.assume(flood_shapes.left_out(int((~floods).sum()), f"of another event type ({others})"))
        layers += _other_events(draft, hazard_shapes.event_roles(draft).where(~floods, ""))
        draft = draft.take(floods)
    if not notes.source.role and "flood_zoning" in cues(draft.names[0]):
        notes.warn("its name suggests ground at risk of flooding, which may not be what is under water now.")
    depth = flood_shapes.depth_column(draft)
    if depth is None and role == "flood_depth":
        raise notes.error(
            f'has no depth column. State columns = {{ depth_m = "..." }} in event.toml, '
            f"or use --layer flood={notes.title}."
        )
    states = flood_shapes.states(draft, skip=depth)
    if not (states == FLOOD).any():
        raise notes.error("marks none of its polygons as flooded.")
    for state, side_role in ((DRY, None), (PERMANENT_WATER, "permanent_water"), (NOT_OBSERVED, "not_observed")):
        if count := int((states == state).sum()):
            if side_role:
                side = replace(draft.take((states == state).to_numpy()), notes=Notes(notes.source, notes.part))
                side.notes.assume(f"its {counted(count, 'polygon')} of this class form a {side_role} layer.")
                layers.append(one_layer(side, side_role, suffix=side_role))
            notes.assume(flood_shapes.left_out(count, f"marked as {state}"))
    draft = draft.take((states == FLOOD).to_numpy())
    standard: dict[str, Any] = {}
    if depth:
        depths = flood_shapes.depths(draft, depth)
        if depths.notna().all():
            if role == "flood":
                notes.assume(f"'{depth}' gives each polygon a depth, so it is read as a flood_depth layer.")
            role, standard["depth_m"] = "flood_depth", depths
        elif role == "flood_depth":
            raise notes.error(
                f"'{depth}' is empty in {counted(int(depths.isna().sum()), 'row')}. Fill it in, or use the polygons "
                f"without depths: --layer flood={notes.title}."
            )
        else:
            notes.warn(f"'{depth}' is empty in some rows, so depths are not used, except that 0 is dry.")
            draft = draft.take((~(depths <= 0)).to_numpy())
    column = draft.column("class", flood_shapes.CLASS_COLUMNS[:5])
    if column:
        standard["class"] = _categories(draft.text(column).replace("", UNSPECIFIED))
    return [one_layer(draft, role, standard=standard), *layers]


def _hazard_layers(draft: Draft, role: str) -> list[Layer]:
    """One layer for each event type among the rows. A stated role holds for all of them, unless it is among those."""
    roles = hazard_shapes.event_roles(draft).replace("", role)
    if role not in set(roles) or role == "hazard" == draft.notes.source.role:
        roles[:] = role
    others = _other_events(draft, roles.where(roles != role, ""))
    return [one_layer(hazard_shapes.affected(draft.take((roles == role).to_numpy())), role), *others]


def _other_events(draft: Draft, roles: pd.Series) -> list[Layer]:
    layers: list[Layer] = []
    for role in dict.fromkeys(roles[roles != ""]):
        side = replace(draft.take((roles == role).to_numpy()), notes=Notes(draft.notes.source, draft.notes.part))
        side.notes.assume(f"its {counted(len(side), 'polygon')} of this event type form a {role} layer.")
        layers.append(one_layer(side, role, suffix=role))
    return layers


def one_layer(
    draft: Draft,
    role: str | None,
    *,
    suffix: str = "",
    standard: dict[str, Any] | None = None,
    date: str | None = None,
    credit: str | None = None,
) -> Features:
    named = columns.name_and_code(draft, role)
    found = {**named, **(standard or _role_columns(draft, role, named)), "grade": grades(draft)}
    found = {name: values for name, values in found.items() if values is not None}
    rows = pd.DataFrame({**found, **_own_columns(draft, role, found), "geometry": draft.geometries})
    if role == "buildings" and (draft.tag("notation") == "building block").any():
        draft.notes.warn("some features are whole blocks, and each counts as one building.")
    fields = draft.notes.layer_fields(role, draft.names[0], credit or _credit(draft), date=date)
    fields["name"] += f"_{suffix}" if suffix else ""
    return Features(
        rows=rows,
        units={name: unit for name, unit in _UNITS.items() if name in found},
        measure="people" if role == "population" else None,
        crs=draft.crs,
        frame=draft.frame,
        issue=ems_issue(draft.names),
        **fields,
    )


def _role_columns(draft: Draft, role: str | None, named: dict[str, pd.Series]) -> dict[str, Any]:
    if role == "roads":
        return road_columns(draft)
    if role in ("burn", *EXTENT_ROLES):
        return {"class": _categories(draft.text(hazard_shapes.class_column(draft)))}
    if role == "population":
        return {"people": columns.population(draft)}
    if role == "zones":
        return {"people": columns.optional_people(draft)}
    if role == "shelters":
        return {"capacity": columns.capacity(draft)}
    if role == "facilities":
        return {"kind": _categories(facility_kinds(draft, named.get("name", draft.text(None)).fillna("")))}
    if role == "buildings":
        return {"kind": _categories(known_kinds(draft)), "people": columns.optional_people(draft)}
    if role == "places":
        kinds = draft.text(draft.column("kind", ("kind", "place", "fclass", "type"))).str.lower()
        return {"kind": _categories(kinds), "people": columns.optional_people(draft)}
    return {}


def _categories(texts: pd.Series) -> pd.Series | None:
    return texts.astype("str").where(texts != "").astype("category") if (texts != "").any() else None


def _own_columns(draft: Draft, role: str | None, standard: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """The file's columns, out of the way of the standard ones. Case is ignored, as it is in a GeoPackage."""
    reserved = {"geometry", *columns_of(role)}
    taken, own = set(reserved), {}
    for name, values in draft.rows.items():
        if name.lower() in standard and _alike(values, standard[name.lower()]):
            continue
        while name.lower() in taken:
            name = f"source_{name}"
        taken.add(name.lower())
        own[name] = values
    return own


def _alike(first: pd.Series, second: pd.Series) -> bool:
    """As text. The first rows tell most columns apart."""
    heads = ((first.head(100), second.head(100)), (first, second))
    return first.equals(second) or all(each(one, as_text).equals(each(other, as_text)) for one, other in heads)


def _credit(draft: Draft) -> str | None:
    if columns.is_ems(draft):
        return COPERNICUS_EMS
    if "overtureid" in draft.by_key:
        return OVERTURE
    tagged = {"osmid", "osmwayid", "osmtype", "othertags", "highway", "amenity"} & set(draft.by_key)
    named = any(re.search(r"\b(hot)?osm\b|open ?street ?map", words(name)) for name in draft.names)
    return OPENSTREETMAP if tagged or named else None
