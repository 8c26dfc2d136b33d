"""Roads, buildings, facilities, places and boundaries from OpenStreetMap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import shapely

from aftermap.core.arrays import Geometry
from aftermap.core.errors import AftermapError
from aftermap.core.files import atomic_path
from aftermap.core.limits import require
from aftermap.core.text import counted
from aftermap.grid.lonlat import WGS84
from aftermap.sources.fetching.overpass import Overpass
from aftermap.sources.fetching.request import Box, Found, Part, Request, Written
from aftermap.sources.fetching.services import OPENSTREETMAP, endpoint, public
from aftermap.sources.fetching.web import Web, unexpected

_AMENITIES = "hospital|clinic|doctors|pharmacy|school|fire_station|police|nursing_home"
_BOUNDARY = 'relation["boundary"="administrative"]["admin_level"~"^({})$"]'


@dataclass(frozen=True)
class _Theme:
    selectors: tuple[str, ...]
    tags: tuple[str, ...]
    # A rough size of one element in a reply.
    bytes_each: int
    piece_degrees: float
    # Whether it is needed around the area too: a detour or a hospital may lie outside.
    margin: bool = False


THEMES = {
    "roads": _Theme(
        ('way["highway"]["area"!="yes"]',),
        ("highway", "oneway", "junction", "bridge", "tunnel", "layer", "maxspeed", "ford", "surface", "ref"),
        1200,
        0.25,
        margin=True,
    ),
    "buildings": _Theme(
        ('way["building"]["building"!="no"]', 'relation["building"]["building"!="no"]["type"="multipolygon"]'),
        ("building", "building:levels"),
        700,
        0.125,
    ),
    "facilities": _Theme(
        (f'nwr["amenity"~"^({_AMENITIES})$"]', 'nwr["healthcare"~"^(hospital|clinic|centre|doctor)$"]'),
        ("amenity", "healthcare"),
        900,
        1,
        margin=True,
    ),
    "places": _Theme(('node["place"~"^(city|town|suburb|village|hamlet)$"]',), ("place",), 400, 1),
    "zones": _Theme((_BOUNDARY.format("4|5|6|7|8|9|10"),), ("admin_level", "ref:pcode"), 200_000, 2),
}
_HEALTHCARE = {"centre": "clinic", "doctor": "doctors"}


def streets(web: Web, request: Request, role: str) -> Found:
    theme, overpass = THEMES[role], Overpass(web, request.scratch)
    box = request.box(request.margin_km if theme.margin else 0)
    level = request.admin_level if role == "zones" else None
    selectors = (_BOUNDARY.format(level),) if level else theme.selectors

    def measure() -> int | None:
        count = overpass.count(selectors, box)
        return None if count is None else count * theme.bytes_each

    part = Part(
        file=f"{role}.gpkg",
        title=f"OpenStreetMap {role}" + f", {request.margin_km:g} km around the area" * theme.margin,
        stated={"role": role},
        terms=OPENSTREETMAP,
        origin={"service": public(endpoint("OVERPASS")), "selectors": list(selectors), "bbox": list(box)},
        measure=measure,
        write=partial(_write, overpass, request, role, selectors, box),
        estimated=True,
    )
    return Found([part])


def _write(overpass: Overpass, request: Request, role: str, selectors: Sequence[str], box: Box, to: Path) -> Written:
    theme, rows, stamps = THEMES[role], {}, []
    try:
        for reply in overpass.replies(selectors, box, theme.piece_degrees, role):
            stamps.append(str(reply.get("osm3s", {}).get("timestamp_osm_base", "")))
            for element in reply["elements"]:
                tags = [element.get("tags", {}).get(tag) for tag in ("name", *theme.tags)]
                rows[f"{element['type']}/{element['id']}"] = (*tags, _shape(element, role))
            require("features", len(rows), to.name, or_more=True)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise unexpected(endpoint("OVERPASS"), "a list of map elements with their geometry") from None
    drawn = [(key, *row) for key, row in rows.items() if row[-1] is not None]
    frame = gpd.GeoDataFrame(drawn, columns=["osm_id", "name", *theme.tags, "geometry"], crs=WGS84)
    warnings = []
    if broken := len(rows) - len(drawn):
        warnings.append(f"{to.name} leaves out {counted(broken, 'OpenStreetMap element')} without a usable shape.")
    details: dict[str, Any] = {"map_as_of": min(filter(None, stamps), default=None)}
    if role == "facilities" and len(frame):
        frame = _each_facility_once(frame)
    if role == "zones" and len(frame):
        frame, covered = _one_level(frame, request)
        details["admin_level"] = next(iter(frame["admin_level"]), None)
        warnings += [f"The zones cover only {covered:.0%} of the area."] if 0 < covered < 0.95 else []
    if len(frame):
        with atomic_path(to) as unfinished:
            try:
                frame.to_file(unfinished, layer=role, driver="GPKG", promote_to_multi=False, index=False)
            except RuntimeError as error:
                raise AftermapError(f"{to}: cannot be written: {error}") from error
    return Written(len(frame) > 0, tuple(warnings), details | {"features": len(frame)})


def _shape(element: Mapping[str, Any], role: str) -> Geometry | None:
    if element["type"] == "node":
        return shapely.Point(element["lon"], element["lat"])
    members = element["members"] if element["type"] == "relation" else [element]
    ways = [x for x in members if x["type"] == "way" and x.get("role", "") in ("", "outer", "inner")]
    lines = [[(point["lon"], point["lat"]) for point in way.get("geometry") or [] if point] for way in ways]
    if not (lines := [line for line in lines if len(set(line)) > 1]):
        return None
    if role == "roads":
        return shapely.LineString(lines[0])
    if len(lines) == 1 and len(lines[0]) > 3 and lines[0][0] == lines[0][-1]:
        area = shapely.make_valid(shapely.Polygon(lines[0]), method="structure", keep_collapsed=False)
    else:
        area = shapely.build_area(shapely.node(shapely.MultiLineString(lines)))
    if not area.is_empty:
        return area
    return shapely.MultiLineString(lines).centroid if role == "facilities" else None


def _each_facility_once(frame: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A hospital is often mapped as grounds, and again as a point or a building inside them."""
    frame = frame.assign(amenity=frame["amenity"].fillna(frame["healthcare"].map(lambda x: _HEALTHCARE.get(x, x))))
    shapes, kinds, names = frame.geometry.to_numpy(), frame["amenity"].to_numpy(), frame["name"].fillna("").to_numpy()
    inner, outer = shapely.STRtree(shapes).query(shapes, predicate="within")
    same = (kinds[inner] == kinds[outer]) & (shapely.area(shapes[outer]) > shapely.area(shapes[inner]))
    same &= (names[inner] == names[outer]) | (names[inner] == "")
    return frame.drop(frame.index[inner[same]])


def _one_level(frame: gpd.GeoDataFrame, request: Request) -> tuple[gpd.GeoDataFrame, float]:
    """The finest level that covers about as much of the area as any, without the units that only border it."""
    frame = frame[[request.share(shape) > 1e-6 for shape in frame.geometry]]
    covered = {int(level): request.share(rows.union_all()) for level, rows in frame.groupby("admin_level")}
    if not covered:
        return frame[:0], 0
    level = max(each for each in covered if covered[each] >= 0.95 * max(covered.values()))
    frame = frame[frame["admin_level"] == str(level)]
    return frame.assign(code=frame["ref:pcode"].fillna(frame["osm_id"])).drop(columns="ref:pcode"), covered[level]
