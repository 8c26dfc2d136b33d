"""One loopback server that plays every service `aftermap fetch` uses, over a small world that arithmetic can check.

The area is 9.00 to 9.04 E, 50.00 to 50.02 N. Radar after the event shows a flood from 9.01 to 9.02 E, and both dates a
river from 9.030 to 9.035 E. West of 9.015 E lies DEU, with 2 people in each 3-second cell; east of it FRA, with 5.
"""

import json
import re
import threading
import zlib
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.io import MemoryFile

BBOX = "9.0,50.0,9.04,50.02"
WIDE = (8.9, 49.9, 9.1, 50.1)
OPTICAL = {"B02": 1500, "B03": 1800, "B04": 1500, "B08": 3000, "B11": 2500, "B12": 2000, "SCL": 4}
CELL = 1 / 1200


def geotiff(cells, transform, crs, nodata):
    profile = {"height": cells.shape[0], "width": cells.shape[1], "count": 1, "dtype": cells.dtype, "nodata": nodata}
    with MemoryFile() as file:
        tiling = {"tiled": True, "blockxsize": 128, "blockysize": 128}
        with file.open(driver="GTiff", crs=crs, transform=transform, **profile, **tiling) as dataset:
            dataset.write(cells, 1)
        return file.read()


@cache
def utm(zone, metres):
    """The transform of a 5 km square around the area, and each cell's longitude and latitude."""
    to_map = pyproj.Transformer.from_crs(4326, 32600 + zone, always_xy=True)
    x, y = (round(each, -2) for each in to_map.transform(9.02, 50.01))
    steps = np.arange(0.5, 5000 / metres) * metres
    places = to_map.transform(*np.meshgrid(x - 2500 + steps, y + 2500 - steps), direction="INVERSE")
    return Affine(metres, 0, x - 2500, 0, -metres, y + 2500), *places


@cache
def radar_file(band, flooded, south, north, zone):
    transform, lon, lat = utm(zone, 10)
    water = ((lon > 9.03) & (lon < 9.035)) | (flooded & (lon > 9.01) & (lon < 9.02))
    power = np.where(water, 0.004, 0.15) / (1 if band == "vv" else 5)
    power = power * np.random.default_rng(flooded).gamma(30, 1 / 30, lon.shape)
    return geotiff(np.where((lat > south) & (lat < north), power, -32768).astype("f4"), transform, 32600 + zone, -32768)


@cache
def optical_file(band, added):
    """Cloud lies east of 9.03 E."""
    transform, lon, _ = utm(32, 20 if band in ("B11", "B12", "SCL") else 10)
    cells = (
        np.where(lon > 9.03, 9, 4).astype("u1") if band == "SCL" else np.full(lon.shape, OPTICAL[band] - 1000 + added)
    )
    return geotiff(cells if band == "SCL" else cells.astype("u2"), transform, 32632, 0)


@cache
def population_file(country):
    """Each has an origin of its own, and 600 x 600 cells."""
    west, north = (8.6, 50.3) if country == "DEU" else (8.9, 50.2)
    lon = np.tile(west + np.arange(0.5, 600) * CELL, (600, 1))
    people = np.where(lon < 9.015, 2, -99999) if country == "DEU" else np.where(lon > 9.015, 5, -99999)
    return geotiff(people.astype("f4"), Affine(CELL, 0, west, 0, -CELL, north), 4326, -99999)


def population_path(country):
    folder = f"/worldpop/GIS/Population/Global_2015_2030/R2025A/2022/{country}/v1/100m/constrained"
    return f"{folder}/{country.lower()}_pop_2022_CN_100m_R2025A_v1.tif"


def way(id, points, **tags):
    return {"type": "way", "id": id, "geometry": [{"lon": x, "lat": y} for x, y in points], "tags": tags}


def node(id, lon, lat, **tags):
    return {"type": "node", "id": id, "lon": lon, "lat": lat, "tags": tags}


def ring(*box):
    return shapely.box(*box).exterior.coords[:]


def relation(id, outer, inner=None, **tags):
    """The outer ring comes in two halves, as borders do."""
    lines = [("outer", outer[:3]), ("outer", outer[2:][::-1]), *([("inner", inner)] if inner else [])]
    members = [{**way(0, line), "role": role} for role, line in lines]
    return {"type": "relation", "id": id, "members": [*members, {**node(0, 9, 50), "role": "label"}], "tags": tags}


def street_map():
    border, yard = {"boundary": "administrative"}, ring(9.025, 50.005, 9.026, 50.006)
    return [
        way(1, [(9.0, 50.01), (9.005, 50.01), (9.025, 50.01)], highway="primary", name='=High "Street"'),
        way(2, [(9.025, 50.01), (9.04, 50.01)], highway="primary", bridge="yes", layer="1"),
        way(3, [(9.04, 50.01), (9.05, 50.01)], highway="primary"),
        # The detour, and the hospital it leads to, lie outside the area.
        way(4, [(9.0, 50.01), (8.99, 50.01)], highway="secondary"),
        way(5, [(8.99, 50.01), (8.99, 50.05), (9.05, 50.05), (9.05, 50.01)], highway="secondary", oneway="yes"),
        way(6, [(9.005, 50.01), (9.005, 50.012)], highway="service", tunnel="yes", layer="-1"),
        *(way(10 + n, ring(x, 50.011, x + 2e-4, 50.0112), building="house") for n, x in enumerate((9.004, 9.013))),
        way(12, ring(9.0159, 50.0099, 9.0161, 50.0101), building="yes"),
        relation(13, ring(9.024, 50.004, 9.027, 50.007), yard, building="yes", type="multipolygon"),
        way(14, [(9.002, 50.002), (9.003, 50.002)], building="yes"),
        way(20, ring(9.0495, 50.0095, 9.0505, 50.0105), amenity="hospital", name="General"),
        node(21, 9.05, 50.01, amenity="hospital"),
        node(22, 9.015, 50.012, amenity="school", name="Süd"),
        node(23, 9.003, 50.0101, place="village", name="Westend", population="99999"),
        relation(30, ring(8.95, 49.95, 9.015, 50.05), **border, admin_level="8", name="West"),
        relation(31, ring(9.015, 49.95, 9.04, 50.05), **border, admin_level="8", name="East"),
        relation(32, ring(9.04, 49.95, 9.1, 50.05), **border, admin_level="8", name="Neighbour"),
        relation(33, ring(9.0, 50.0, 9.005, 50.005), **border, admin_level="10", name="Quarter"),
        relation(34, ring(9.015, 49, 10, 51), **border, admin_level="2", **{"ISO3166-1": "FR"}),
    ]


def _shape(element):
    if element["type"] == "node":
        return shapely.Point(element["lon"], element["lat"])
    ways = [each for each in element.get("members", [element]) if each["type"] == "way"]
    return shapely.MultiLineString([[(point["lon"], point["lat"]) for point in x["geometry"]] for x in ways])


def _selects(kind, filters, box, element):
    south, west, north, east = map(float, box.split(","))
    for key, test, value in re.findall(r'\["([^"]+)"(?:(=|!=|~)"([^"]*)")?\]', filters):
        tag = element["tags"].get(key)
        if not {"": tag, "=": tag == value, "!=": tag != value, "~": tag and re.search(value, tag)}[test]:
            return False
    return kind in ("nwr", element["type"]) and _shape(element).intersects(shapely.box(west, south, east, north))


def reply(document, status=200, **headers):
    return SimpleNamespace(status=status, body=json.dumps(document).encode(), headers=headers, cut=None)


class Services:
    """`faults` are (part of a path, function): each alters one reply, in turn. `always` ones alter every reply."""

    def __init__(self, url):
        self.url, self.requests, self.faults, self.always = url, [], [], []
        self.items, self.files, self.elements, self.places = [], {}, street_map(), []
        self.tokens, self.valid, self.token_minutes = [], set(), 45
        self.paging, self.page_size, self.ranges, self.most_elements = "POST", 2, True, 1000
        self.files |= {population_path(x): lambda x=x: population_file(x) for x in ("DEU", "FRA")}
        self.add_radar("2022-07-04T05:40:00Z", 37, flooded=False)
        self.add_radar("2022-07-16T05:40:00Z", 37)
        self.add_optical("2022-07-01T10:30:00Z", "03.01")
        self.add_optical("2022-07-18T10:30:00Z", "04.00")
        for name, south in (("N49", 49.9), ("N50", 50.0)):
            cells, transform = np.full((360, 720), 100, "f4"), Affine(1 / 3600, 0, 8.9, 0, -1 / 3600, south + 0.1)
            self.files[f"/dem/{name}.tif"] = lambda c=cells, t=transform: geotiff(c, t, 4326, None)
            assets = {"data": {"href": f"s3://copernicus-dem-30m/{name}.tif"}}
            self.add("cop-dem-glo-30", name, "2021-04-22T00:00:00Z", (8.9, south, 9.1, south + 0.1), {}, assets)

    def environment(self):
        paths = {"PLANETARY": "pc", "EARTH_SEARCH": "es", "DEM": "dem", "WORLDPOP": "worldpop"}
        paths |= {"OVERPASS": "overpass", "NOMINATIM": "nominatim"}
        return {f"AFTERMAP_{name}_URL": f"{self.url}/{path}" for name, path in paths.items()}

    def add(self, collection, id, time, box, properties, assets):
        item = {"id": id, "collection": collection, "geometry": shapely.box(*box).__geo_interface__}
        self.items.append(item | {"properties": {"datetime": time, **properties}, "assets": assets})

    def add_radar(self, time, orbit, *, flooded=True, south=49.9, north=50.1, zone=32, direction="descending"):
        id = f"S1_{orbit}_{re.sub('[-:]', '', time)}"
        files = {band: lambda band=band: radar_file(band, flooded, south, north, zone) for band in ("vv", "vh")}
        properties = {"sat:relative_orbit": orbit, "sat:orbit_state": direction}
        self.add("sentinel-1-rtc", id, time, (8.9, south, 9.1, north), properties, self._signed(id, files))

    def add_optical(self, time, baseline, cloud=20):
        id, added = f"S2_{re.sub('[-:]', '', time)}", 1000 * (baseline >= "04")
        files = {band: lambda band=band: optical_file(band, added) for band in OPTICAL}
        properties = {"s2:processing_baseline": baseline, "eo:cloud_cover": cloud}
        self.add("sentinel-2-l2a", id, time, WIDE, properties, self._signed(id, files))

    def add_place(self, id, name, shape, country="de"):
        west, south, east, north = (shape if shape.area else shape.buffer(0.01)).bounds
        place = {"osm_type": "relation", "osm_id": id, "display_name": name, "addresstype": "town"}
        place |= {"boundingbox": list(map(str, (south, north, west, east))), "address": {"country_code": country}}
        self.places.append(place | {"geojson": shape.__geo_interface__})

    def drop(self, collection):
        self.items = [item for item in self.items if item["collection"] != collection]

    def asked(self, part):
        return [request for request in self.requests if part in request.path]

    def _signed(self, id, files):
        self.files |= {f"/blobs/{id}/{band}.tif": file for band, file in files.items()}
        return {band: {"href": f"{self.url}/blobs/{id}/{band}.tif"} for band in files}

    def answer(self, request):
        self.requests.append(request)
        answer = self._sound_answer(request)
        once = next((fault for fault in self.faults if fault[0] in request.path), None)
        if once:
            self.faults.remove(once)
        for part, fault in [*self.always, *([once] if once else [])]:
            answer = (fault(answer) or answer) if part in request.path else answer
        request.sent = len(answer.body[: answer.cut])
        return answer

    def _sound_answer(self, request):
        path, query = request.path, request.query
        if path in ("/pc/stac/v1/search", "/es/search"):
            return self._search(request)
        if path == "/pc/sas/v1/token/127/blobs":
            self.tokens.append(secret := f"SECRET{len(self.tokens)}")
            self.valid.add(secret)
            expiry = datetime.now(UTC) + timedelta(minutes=self.token_minutes)
            return reply({"token": f"sp=rl&sig={secret}", "msft:expiry": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"})
        if path == "/overpass":
            return self._overpass(dict(parse_qsl(request.body.decode()))["data"])
        if path == "/nominatim/search":
            return reply([x for x in self.places if query["q"] in x["display_name"]])
        if path == "/nominatim/lookup":
            return reply([x for x in self.places if query["osm_ids"] == f"R{x['osm_id']}"])
        if path == "/nominatim/reverse":
            return reply({"address": {"country_code": "de" if float(query["lon"]) < 9.015 else "fr"}})
        if path.startswith("/blobs") and query.get("sig") not in self.valid:
            return reply("", 403)
        return self._file(request) if path in self.files else reply("", 404)

    def _file(self, request):
        content = self.files[request.path]()
        answer = reply("", ETag=f'"{zlib.crc32(content)}"')
        answer.body = content
        if self.ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            answer.status, answer.body = 206, content[int(span[1]) : int(span[2]) + 1]
            answer.headers["Content-Range"] = f"bytes {span[1]}-{int(span[1]) + len(answer.body) - 1}/{len(content)}"
        return answer

    def _search(self, request):
        """The first page is always empty."""
        asked = json.loads(request.body or request.query["asked"])
        first, last = asked.get("datetime", "0/9").split("/")
        found = [x for x in self.items if x["collection"] in asked["collections"]]
        found = [x for x in found if first <= x["properties"]["datetime"] <= last]
        found = [x for x in found if shapely.geometry.shape(x["geometry"]).intersects(shapely.box(*asked["bbox"]))]
        page = asked.get("page", 0)
        link, following = {"rel": "next", "href": self.url + request.path}, asked | {"page": page + 1}
        link |= {
            "POST": {"method": "POST", "body": following},
            "merge": {"method": "POST", "body": {"page": page + 1}, "merge": True},
            "GET": {"href": f"search?asked={json.dumps(following)}"},
            "loop": {"method": "POST", "body": asked},
        }[self.paging]
        features = found[(page - 1) * self.page_size : page * self.page_size] if page else []
        return reply({"features": features, "links": [link] if page * self.page_size < len(found) else []})

    def _overpass(self, query):
        body, out = re.fullmatch(r"\[out:json\]\[timeout:\d+\];\((.*)\);out (count|tags|geom);", query).groups()
        selectors = re.findall(r"(node|way|relation|nwr)((?:\[.*?\])+)\(([-\d.,]+)\);", body)
        found = [x for x in self.elements if any(_selects(*selector, x) for selector in selectors)]
        if out == "count":
            return reply({"elements": [{"type": "count", "tags": {"total": str(len(found))}}]})
        document = {"osm3s": {"timestamp_osm_base": "2022-07-20T00:00:00Z"}, "elements": found[: self.most_elements]}
        late = {"remark": 'runtime error: Query timed out in "print" at line 1 after 181 seconds.'}
        return reply(document | (late if len(found) > self.most_elements else {}))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(path=parts.path, query=dict(parse_qsl(parts.query)), headers=self.headers, body=body)
        answer = self.server.services.answer(request)
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in ({"Content-Length": len(answer.body)} | answer.headers).items():
                if value is not None:
                    self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(answer.body[: answer.cut])

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.services = Services(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server.services
        finally:
            server.shutdown()
