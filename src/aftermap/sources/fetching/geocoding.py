"""Place names and countries, from Nominatim."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import shapely
from shapely.errors import ShapelyError

from aftermap.core.arrays import Geometry
from aftermap.core.errors import InputError
from aftermap.sources.fetching.countries import TWO_LETTERS, country_of
from aftermap.sources.fetching.services import endpoint
from aftermap.sources.fetching.web import Web, unexpected

# Nominatim's usage policy allows one request a second.
_PAUSE_S = 1.0
_DETAILS = {"format": "jsonv2", "addressdetails": 1}
_MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError, ShapelyError)


@dataclass(frozen=True)
class Place:
    # As `--place` takes it: R62422.
    id: str
    name: str
    kind: str
    area: Geometry
    # False where OpenStreetMap has only a point or a line, and `area` is Nominatim's box around it.
    outlined: bool
    country: str | None


def find_place(web: Web, text: str, countries: Sequence[str]) -> Place:
    if re.fullmatch(r"[NWR]\d+", text):
        url, query = f"{endpoint('NOMINATIM')}/lookup", {"osm_ids": text}
    else:
        url, query = f"{endpoint('NOMINATIM')}/search", {"q": text, "limit": "10"}
        query |= {"countrycodes": ",".join(TWO_LETTERS[x].lower() for x in countries)} if countries else {}
    web.announce(f"Looking up {text}")
    reply = web.document("GET", url, params={**query, **_DETAILS, "polygon_geojson": 1})
    try:
        # A postcode is no object of the map, and could not be asked for again.
        places = list({x.id: x for x in (_place(each) for each in reply if "osm_id" in each.keys())}.values())  # noqa: SIM118
    except _MALFORMED:
        raise unexpected(url, "a list of places") from None
    if not places:
        raise InputError(f"--place {text}: Nominatim knows no such place. Try its local spelling, or give --bbox.")
    if len(places) > 1:
        choices = "".join(f"\n  --place {each.id}  {each.name} ({each.kind})" for each in places)
        raise InputError(f"--place {text}: could be several places. Choose one:{choices}")
    return places[0]


def countries_at(web: Web, area: Geometry) -> set[str]:
    """Those in the middle of the area and near its corners."""
    url, middle, found = f"{endpoint('NOMINATIM')}/reverse", area.representative_point(), set()
    corners = shapely.points(shapely.get_coordinates(area.envelope)[:4])
    nearest = shapely.get_coordinates(shapely.shortest_line(area, corners))[::2]
    # A little inside, as an outline may run along a border.
    for x, y in [middle.coords[0], *(nearest * 0.98 + shapely.get_coordinates(middle) * 0.02)]:
        web.announce("Finding the country")
        web.pause(_PAUSE_S)
        reply = web.document("GET", url, params={"lat": f"{y:.6f}", "lon": f"{x:.6f}", "zoom": 5, **_DETAILS})
        try:
            # At sea there is an error in place of the address.
            found.add(country_of(reply.get("address", {})))
        except _MALFORMED:
            raise unexpected(url, "an address") from None
    return {country for country in found if country}


def _place(entry: Mapping[str, Any]) -> Place:
    south, north, west, east = map(float, entry["boundingbox"])
    outlined = entry.get("geojson", {}).get("type") in ("Polygon", "MultiPolygon")
    area = shapely.geometry.shape(entry["geojson"]) if outlined else shapely.box(west, south, east, north)
    return Place(
        id=f"{entry['osm_type'][0].upper()}{entry['osm_id']}",
        name=entry["display_name"],
        kind=entry.get("addresstype") or entry.get("type", "place"),
        area=shapely.make_valid(area, method="structure", keep_collapsed=False),
        outlined=outlined,
        country=country_of(entry.get("address", {})),
    )
