"""Recognising the role of features from their columns, shapes and names."""

import re

import numpy as np
import shapely

from aftermap.layers.reading import flood_shapes
from aftermap.layers.reading.columns import admin_columns, has_known_density, is_ems, people_columns
from aftermap.layers.reading.draft import Draft, each
from aftermap.layers.reading.grades import estimate_sources
from aftermap.layers.reading.hazard_shapes import event_roles
from aftermap.layers.reading.kinds import kinds_in, known_kinds
from aftermap.layers.reading.names import cues, words
from aftermap.layers.reading.roads import class_of_road
from aftermap.layers.vocabulary import EXTENT_ROLES

POINT, LINE, POLYGON = 0, 1, 2
_POLYGON_ROLES = ("flood", "flood_depth", "permanent_water", "burn", "shaking", "forest_loss", "tree_cover", "zones")
_HAZARD_ROLES = ("burn", "shaking", "forest_loss", "tree_cover", *EXTENT_ROLES)
# The geometry that each role can have.
SHAPES = {
    **dict.fromkeys((*_POLYGON_ROLES, *EXTENT_ROLES, "built_up", "area", "not_observed"), (POLYGON,)),
    **dict.fromkeys(("population", "buildings", "facilities", "shelters", "places"), (POINT, POLYGON)),
    "roads": (LINE,),
}
_EMS_LAYERS = {
    "area of interest": "area",
    "observed event": "flood",
    "flood depth": "flood_depth",
    "image footprint": "not_observed",
    "not analysed": "not_observed",
    "built up": "buildings",
    "transportation": "roads",
    "facilities": "facilities",
    "hydrography": "permanent_water",
}
_PLACE_KINDS = ("city", "town", "village", "hamlet", "suburb", "neighbourhood", "locality", "isolated_dwelling")
# A role, and the evidence for it; no evidence where a published convention leaves no doubt.
Recognition = tuple[str | None, str | None]


def fits(draft: Draft, role: str) -> bool:
    return bool(np.isin(draft.dimensions, SHAPES.get(role, ())).any())


def recognise(draft: Draft) -> Recognition:
    """A name that says what the features are beats their columns: shelters are often tagged as schools.

    'Flood' comes after both, because files of every kind are named after the event.
    """
    if estimate_sources(draft) is not None:
        return "buildings", None
    for step in (_by_ems, _by_subject, _by_tags, _by_hazard_name, _by_plain_columns):
        if found := step(draft):
            role, evidence = found
            if role is None or fits(draft, role):
                return role, (None if step is _by_subject and _by_tags(draft) == (role, None) else evidence)
    return None, None


def _by_ems(draft: Draft) -> Recognition | None:
    types = draft.tag("obj_type")
    if types.isin(["not analysed", "image footprint"]).all():
        return "not_observed", None
    if "eventtype" in draft.by_key and fits(draft, "flood"):
        if not flood_shapes.flood_events(draft).any():
            return str(event_roles(draft).mode()[0]), None
        if draft.tag("event_type").str.contains("flood").any() and (is_ems(draft) or "notation" in draft.by_key):
            return ("flood_depth" if any("flood_depth" in cues(name) for name in draft.names) else "flood"), None
    if not is_ems(draft) and "damagegra" not in draft.by_key:
        return None
    for name in draft.names:
        for phrase, role in _EMS_LAYERS.items():
            if re.search(rf"\b{phrase} [apl]\b", words(name)):
                # Without event_type, an observed event could be any hazard.
                unsure = role == "flood" and not any("flood" in cues(each_name) for each_name in draft.names)
                return (role if fits(draft, role) and not unsure else None), ("its name" if role == "flood" else None)
    if {"emsrid", "maptype"} <= set(draft.by_key):
        return "area", None
    for codes, role in ((r"1[12]-", "buildings"), (r"21[124]-", "roads"), (r"2[2-4]\d?-", "facilities")):
        if types.str.match(codes).mean() > 0.5:
            return role, None
    return None


def _by_subject(draft: Draft) -> Recognition | None:
    for name in draft.names:
        named = set(cues(name))
        if "negated" in named:
            return None, None
        if kinds_in(name):
            named.add("facilities")
        if "service_zones" in named and fits(draft, "zones"):
            return "zones", "its name"
        if named & {"burn", *EXTENT_ROLES} and re.search(r"\b(extents?|outlines?|perimeters?|scars?)\b", words(name)):
            named -= {"zones", "area", "places", "census"} if fits(draft, "hazard") else set()
        if "flood_extent" in named or "flood_depth" in named:
            named -= {"zones", "area", "places", "census", "facilities"} if fits(draft, "flood") else set()
        if "flood" in named and "zones" in named and not _has_names(draft) and fits(draft, "flood"):
            return None, None
        if "flood" in named and not re.search(r"\b(permanent|perm|reference|pre)", words(name)):
            named.discard("permanent_water")
        if named & {"population", "census"}:
            counted = bool(people_columns(draft)) and not named & {"subset", "density"}
            if "density" in named and "subset" not in named and fits(draft, "zones"):
                counted = has_known_density(draft)
            if counted and not (named & {"places"} and "population" not in named):
                named.add("population")
            elif named & {"zones", "census", "places", "subset", "density"}:
                named = (named - {"population"}) | ({"zones"} if "census" in named else set())
        order = ("not_observed", "permanent_water", "shelters", "facilities", "buildings", "roads", "population")
        for role in (*order, "area", "zones", "places"):
            if role in named and fits(draft, role):
                return role, "its name"
    return None


def _by_tags(draft: Draft) -> Recognition | None:
    if fits(draft, "roads") and draft.share("highway") + draft.share("railway") > 0:
        return "roads", None
    if (
        draft.tag("emergency").isin(["assembly_point", "shelter"]).all()
        or (draft.tag("social_facility") == "shelter").all()
    ):
        return "shelters", "its tags"
    serving = ((draft.tag("amenity") != "") | (draft.tag("healthcare") != "")).mean()
    if draft.share("building") > 0.5 and draft.share("building") > serving:
        return "buildings", None
    if serving > 0.5:
        return ("shelters", "its tags") if (draft.tag("amenity") == "shelter").all() else ("facilities", None)
    if draft.tag("place").isin(_PLACE_KINDS).mean() > 0.5:
        return "places", None
    if (draft.tag("boundary") == "administrative").all():
        return "zones", None
    if (draft.tag("natural") == "water").all():
        return "permanent_water", "its tags"
    return None


def _by_hazard_name(draft: Draft) -> Recognition | None:
    for name in draft.names:
        named = cues(name)
        if named & {"other_measure", "vegetation", "temperature", "land_cover", "no2"}:
            return None, None
        for cue in ("flood_depth", "flood", "flood_zoning", *_HAZARD_ROLES):
            if cue in named:
                return ("flood" if cue == "flood_zoning" else cue), "its name"
        if named & {"loose_zones", "loose_area"}:
            return ("zones" if "loose_zones" in named else "area"), "its name"
    return None


def _by_plain_columns(draft: Draft) -> Recognition | None:
    evidence = "its columns"
    if fits(draft, "roads"):
        typed = [draft.text(draft.by_key[x]) for x in ("roadclass", "fclass", "class", "type") if x in draft.by_key]
        classed = any((~each(texts, class_of_road).isin(["", "not_a_road"])).mean() > 0.5 for texts in typed)
        return ("roads", evidence) if classed or {"oneway", "maxspeed", "roadclass"} & set(draft.by_key) else None
    kinds = known_kinds(draft)
    if (kinds != "").mean() >= 0.5:
        return ("shelters" if (kinds == "shelter").all() else "facilities"), evidence
    if draft.tag("type").isin(_PLACE_KINDS).mean() > 0.5 or draft.tag("fclass").isin(_PLACE_KINDS).mean() > 0.5:
        return "places", evidence
    if not fits(draft, "zones"):
        return (("places" if _has_names(draft) else "population"), evidence) if people_columns(draft) else None
    if any(admin_columns(draft)) or {"pcode", "shapename"} & set(draft.by_key):
        return "zones", "its administrative codes"
    if people_columns(draft):
        return "population", evidence
    if not _has_names(draft) and any(re.fullmatch(r"(flood|water)depth.*|depthm", name) for name in draft.by_key):
        return "flood_depth", evidence
    classes = [draft.tag(name) for name in flood_shapes.CLASS_COLUMNS if name in draft.by_key]
    if any(texts.str.fullmatch(r"flood(ed)?( (area|water|trace|extent))?").any() for texts in classes):
        return "flood", evidence
    if _has_names(draft) and _tile_the_ground(draft):
        return "zones", "its named polygons, which border each other"
    return None


def _has_names(draft: Draft) -> bool:
    named = any(re.search(r"name|^nom|code|district|ward|municip", name) for name in draft.by_key)
    return named or any(admin_columns(draft))


def _tile_the_ground(draft: Draft) -> bool:
    shapes = draft.geometries[draft.dimensions == POLYGON][:5000]
    # Houses in a terrace border each other too. This is about a hectare, in square degrees.
    if len(shapes) < 2 or np.median(shapely.area(shapes)) < 1e-6:
        return False
    first, second = shapely.STRtree(shapes).query(shapes, predicate="intersects")
    return len(np.unique(first[first != second])) >= 0.8 * len(shapes)
