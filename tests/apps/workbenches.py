"""A workbench called in process, and a town whose routes can be worked out by hand.

              300 +-------+ 700      a detour, 400 m to the north
hospital 0 -------+-------+------- 1000 ---~~~--- 1500      water over 1200 to 1300
people                              40             7
"""

import contextlib
import io
import math

import numpy as np
import shapely
from fastapi.testclient import TestClient
from PIL import Image

from aftermap.api.workbench.bench import Workbench
from aftermap.apps.web.app import create_app
from aftermap.grid.lonlat import to_lonlat
from tests.builders import METRES, line, write_features

API = "http://127.0.0.1:8750/api/v1/"


def write_town(folder):
    folder.mkdir(exist_ok=True)
    roads = [
        line((0, 0), (300, 0), (700, 0), (1000, 0)),
        line((300, 0), (300, 400), (700, 400), (700, 0)),
        line((1000, 0), (1500, 0)),
    ]
    write_features(folder / "roads.gpkg", roads, highway=["residential"] * 3, name=["High St", "Loop", "Ford"])
    write_features(folder / "flood.gpkg", [shapely.box(1200, -100, 1300, 100)])
    write_features(folder / "facilities.gpkg", [shapely.Point(0, 5)], amenity=["hospital"], name=["General"])
    write_features(folder / "population.gpkg", shapely.points([(1000, 5), (1500, 5)]), people=[40, 7])
    return folder


@contextlib.contextmanager
def opened(home, *paths, access=None, **options):
    with contextlib.closing(Workbench(paths, home=home, **options)) as bench:
        yield TestClient(create_app(bench, access), base_url=API)


def place(x, y):
    [point] = to_lonlat(np.array([shapely.Point(x, y)]), METRES)
    return [point.x, point.y]


def finished(client, **work):
    run = client.post("runs", json=work).raise_for_status().json()
    while run["status"] in ("queued", "running"):
        run = client.get(f"runs/{run['id']}", params={"seen": len(run["progress"])}).json()
    return run


def figures(run):
    assert run["status"] == "done", run["error"]
    return {figure["name"]: figure["value"] for figure in run["outcome"]["figures"]}


def colour_at(client, drawn, at, zoom):
    """By the usual formula for web tiles."""
    x, y = (at[0] + 180) / 360, (1 - math.log(math.tan(math.pi / 4 + math.radians(at[1]) / 2)) / math.pi) / 2
    (column, across), (row, down) = (divmod(int(each * 2**zoom * 256), 256) for each in (x, y))
    return tile(client, drawn, zoom, column, row).getpixel((across, down))


def tile(client, drawn, z, x, y):
    return Image.open(io.BytesIO(client.get(f"maps/{drawn}/tiles/{z}/{x}/{y}.png").raise_for_status().content))
