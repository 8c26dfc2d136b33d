import json

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize
from shapely import Point, box
from typer.testing import CliRunner

import aftermap
from aftermap.apps.cli.main import app
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Runner
from aftermap.perception.traced import trace_mask
from aftermap.tools.trace import trace
from tests.builders import METRES, line, raster, write_features, write_raster

PLACE = {"cell": 1, "north": 200, "dtype": "uint8"}
CROSS = [line((-20, 100), (220, 100)).buffer(4), line((100, -20), (100, 220)).buffer(4)]
HOUSES = [box(20, 110, 30, 120), box(150, 110, 160, 120), box(170, 110, 180, 120)]


def drawn(shapes):
    """200 m square, in cells of 1 m."""
    return rasterize(shapes, (200, 200), transform=Affine(1, 0, 0, 0, -1, 200))


def traced(tmp_path, cells, what, legend=None, **options):
    mask = raster(tmp_path / "mask.tif", cells, legend=legend, **PLACE)
    return trace_mask(mask, what, **options).to_geodataframe().to_crs(METRES)


def test_a_crossing_is_one_junction_and_roads_reach_the_edge(tmp_path):
    roads = traced(tmp_path, drawn([*CROSS, box(40, 100, 44, 107), box(10, 10, 13, 13)]), "roads")
    assert list(roads.length) == pytest.approx([100] * 4, abs=1.5)
    assert shapely.intersection_all(roads.geometry).distance(Point(100, 100)) < 1.5
    assert list(roads.width_m) == pytest.approx([8] * 4, abs=1)


@pytest.mark.parametrize("half_width", [0.8, 3, 8])
def test_a_slanting_road_has_no_staircase(tmp_path, half_width):
    roads = traced(tmp_path, drawn([line((-50, 30), (250, 150)).buffer(half_width)]), "roads")
    assert list(roads.length) == pytest.approx([np.hypot(200, 80)], rel=0.01)


def test_a_roundabout_stays_and_a_car_leaves_no_loop(tmp_path):
    ring = Point(100, 100).buffer(30).exterior.buffer(4)
    road = line((-9, 100), (70, 100)).buffer(4) - box(30, 99, 34, 101)
    roads = traced(tmp_path, drawn([ring, road]), "roads")
    assert sorted(roads.length) == pytest.approx([70, 2 * np.pi * 30], rel=0.03)


@pytest.mark.parametrize(("gap", "limit", "closed"), [(6, 10, 1), (20, 10, 0), (6, 0, 0)])
def test_only_short_gaps_are_closed(tmp_path, gap, limit, closed):
    roads = traced(tmp_path, drawn([CROSS[0] - box(90, 0, 90 + gap, 200)]), "roads", max_gap_m=limit)
    assert roads.gap.sum() == closed
    assert len(shapely.get_parts(shapely.line_merge(roads.union_all()))) == 2 - closed


def test_a_side_street_is_joined_but_parallel_dead_ends_are_not(tmp_path):
    streets = [box(50, 107, 56, 170), box(60, 130, 66, 170)]
    roads = traced(tmp_path, drawn([CROSS[0], *streets]), "roads")
    (gap,) = roads.geometry[roads.gap]
    assert gap.distance(Point(53, 100)) < 2
    assert roads.touches(gap).sum() == 3


@pytest.mark.parametrize(("what", "shapes"), [("roads", CROSS), ("buildings", [*HOUSES, box(40, 40, 90, 90)])])
def test_tiles_leave_no_seams(tmp_path, what, shapes):
    whole, tiled = (traced(tmp_path, drawn(shapes), what, runner=Runner(tile_size=size)) for size in (999, 52))
    assert list(whole.geometry) == list(tiled.geometry)


@pytest.mark.parametrize(
    ("shapes", "areas"),
    [
        ([box(10, 10, 20, 20), box(18, 20, 28, 30)], [100, 100]),
        ([box(10, 10, 20, 20), box(20, 20, 30, 30), box(50, 50, 51, 52)], [100, 100]),
        ([box(10, 10, 20, 20), box(20, 10, 30, 20)], [200]),
        ([box(10, 10, 40, 20), box(10, 20, 20, 40), box(30, 20, 40, 40)], [700]),
        ([box(10, 10, 50, 50) - box(20, 20, 40, 40)], [1200]),
        ([(box(10, 10, 20, 20), 1), (box(20, 10, 30, 20), 2)], [100, 100]),
    ],
    ids=["neck", "corner and speck", "shared wall", "wings", "courtyard", "numbered"],
)
def test_buildings_are_split_where_the_mask_allows(tmp_path, shapes, areas):
    assert list(traced(tmp_path, drawn(shapes), "buildings").area) == pytest.approx(areas, rel=0.05)


def test_classes_come_from_the_legend_or_are_asked_for(tmp_path):
    cells = drawn([*((road, 2) for road in CROSS), *HOUSES])
    assert len(traced(tmp_path, cells, "buildings", {0: "background", 1: "building", 2: "road"})) == 3
    assert len(traced(tmp_path, cells, "roads", classes=["2"])) == 4
    for what in ("roads", "buildings"):
        with pytest.raises(InputError, match=f"which are {what} is not known"):
            traced(tmp_path, cells, what)


def test_coarse_and_empty_masks_are_refused(tmp_path):
    with pytest.raises(InputError, match="10 m are too coarse"):
        trace_mask(raster(tmp_path / "a.tif", drawn(HOUSES), cell=10), "buildings")
    with pytest.raises(InputError, match="marks no roads"):
        traced(tmp_path, np.zeros((9, 9)), "roads")
    with pytest.raises(InputError, match="only specks"):
        traced(tmp_path, drawn([box(5, 5, 6, 6)]), "roads")


@pytest.mark.parametrize("what", ["roads", "buildings"])
def test_the_tool_foresees_its_columns(tmp_path, what):
    mask = raster(tmp_path / "mask.tif", drawn(CROSS), **PLACE)
    assert trace.foresee(mask=mask.card(), what=what).columns == trace_mask(mask, what).card().columns


def test_masks_feed_routing_and_counting(tmp_path):
    event = tmp_path / "event"
    event.mkdir()
    write_raster(event / "roads_mask.tif", 255 * drawn(CROSS), **PLACE)
    write_raster(event / "buildings.tif", drawn(HOUSES), nodata=0, **PLACE)
    write_raster(event / "flood.tif", drawn([box(130, 90, 155, 125)]), **PLACE)
    write_features(event / "facilities.gpkg", [Point(20, 102)], kind=["hospital"])
    write_features(event / "population.gpkg", [Point(40, 102), Point(190, 102)], people=[5, 7])
    result = aftermap.assess(event)
    figures = {name: figure.value for name, figure in result.figures.items()}
    assert (figures["buildings_exposed"], figures["people_cut_off"]) == (1, 7)
    assert figures["road_km_exposed"] == pytest.approx(0.025, abs=0.001)
    assert "traced as centrelines" in " ".join(result.to_dict()["assumptions"])


def test_mapped_roads_are_preferred_and_a_mask_of_flooded_roads_is_not_the_network(tmp_path):
    write_raster(tmp_path / "roads_mask.tif", drawn(CROSS), **PLACE)
    write_raster(tmp_path / "flooded_roads.tif", drawn(CROSS), **PLACE)
    write_features(tmp_path / "streets.gpkg", [line((0, 0), (9, 9))])
    event = aftermap.load(tmp_path)
    assert event.find("roads").name == "streets"
    assert event.find("flooded_roads").role is None


def test_spacenet_roads_match_their_labels(data, tmp_path):
    out = tmp_path / "roads.geojson"
    done = CliRunner().invoke(app, ["map", "roads", str(data / "spacenet/roads_mask.tif"), "-o", str(out), "--json"])
    ours, labels = (geopandas.read_file(path).to_crs(32611) for path in (out, data / "spacenet/roads.geojson"))
    assert json.loads(done.stdout)["figures"]["road_km"]["value"] == pytest.approx(labels.length.sum() / 1000, rel=0.02)
    assert ours.union_all().hausdorff_distance(labels.union_all()) < 3
    assert len(shapely.get_parts(ours.buffer(0.01).union_all())) == len(shapely.get_parts(labels.buffer(1).union_all()))


def test_spacenet_footprints_match_in_count(data, tmp_path):
    labels = geopandas.read_file(data / "spacenet/buildings.geojson")
    with rasterio.open(data / "spacenet/buildings_image.tif") as image:
        cells = rasterize(labels.geometry, image.shape, transform=image.transform)
        mask = raster(
            tmp_path / "m.tif", cells, cell=0.5, west=image.bounds.left, north=image.bounds.top, crs="EPSG:32616"
        )
    assert len(trace_mask(mask, "buildings")) == len(labels) == 43
