"""A village of four 100 m cells in a row, whose figures can be worked out by hand.

cell        0      1      2    3
depth m     1.5    0.4    0    not observed
people      10     20     30   40
zone        West   West   East East
"""

import numpy as np
import pytest
import shapely

from tests.builders import line, write_features, write_raster


def write_village(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_raster(folder / "flood_depth.tif", [[1.5, 0.4, 0, np.nan]], nodata=np.nan)
    write_raster(folder / "population.tif", [[10, 20, 30, 40]])
    halves = [shapely.box(0, -100, 200, 0), shapely.box(200, -100, 400, 0)]
    write_features(folder / "zones.gpkg", halves, name=["West", "East"], code=["0101", "NA"])
    points = [shapely.Point(50, -40), shapely.Point(250, -40), shapely.Point(260, -40)]
    kinds = {"amenity": ["school", "hospital", "school"], "name": ["Low School", "General", "High School"]}
    write_features(folder / "facilities.gpkg", points, **kinds)
    write_features(folder / "roads.gpkg", [line((10, -50), (390, -50))], highway=["residential"])
    return folder


FLOOD = {"id": "flood", "tool": "flood_extent", "args": {"depth": "@flood_depth"}}
PEOPLE = {"id": "people", "tool": "exposure", "args": {"hazard": "$flood", "layer": "@population", "zones": "@zones"}}


def about(expected):
    """Reprojection moves an edge by up to a millimetre."""
    return pytest.approx(expected, rel=1e-4)


def step(id, tool, **args):
    return {"id": id, "tool": tool, "args": args}


def plan(*steps, **answer):
    return {"format": 1, "steps": list(steps), "answer": answer or {"result": f"${steps[-1]['id']}"}}
