import tomllib

import geopandas
import networkx
import numpy as np
import pytest
import rasterio
import shapely

from aftermap.layers.vocabulary import ROLES
from aftermap.sources.demo_town import write_demo_event


@pytest.fixture(scope="module", params=[0, 1])
def town(request, tmp_path_factory):
    return write_demo_event(tmp_path_factory.mktemp("town") / f"seed{request.param}", seed=request.param)


def layer(town, role):
    return geopandas.read_file(town / f"{role}.geojson").to_crs(32627)


def depths(town, geometries):
    with rasterio.open(town / "flood_depth.tif") as dataset:
        rows, cols = rasterio.transform.rowcol(dataset.transform, *shapely.get_coordinates(geometries).T)
        return dataset.read(1)[rows, cols]


def road_graph(town, roads, *, flooded):
    graph = networkx.DiGraph()
    for road in roads.itertuples():
        graph.add_nodes_from(road.geometry.coords)
    links = [
        (a, b, road.oneway == "yes", road.bridge == "yes")
        for road in roads.itertuples()
        for a, b in zip(road.geometry.coords, road.geometry.coords[1:], strict=False)
    ]
    lines = shapely.linestrings([link[:2] for link in links])
    probes = shapely.line_interpolate_point(lines[:, None], np.linspace(0, 1, 20), normalized=True)
    deepest = depths(town, probes.ravel()).reshape(probes.shape).max(axis=1)
    for (a, b, one_way, bridge), depth in zip(links, deepest, strict=True):
        if bridge or not flooded or depth < 0.3:
            graph.add_edges_from([(a, b)] if one_way else [(a, b), (b, a)])
    return graph


def test_the_event_file_lists_every_file_and_says_synthetic(town):
    event = tomllib.loads((town / "event.toml").read_text(encoding="utf-8"))
    assert (event["format"], event["synthetic"]) == (1, True)
    assert event["name"].endswith("(synthetic)")
    assert {entry["path"] for entry in event["layers"]} == {path.name for path in town.iterdir()} - {"event.toml"}
    assert all(entry["role"] in ROLES and entry["credit"] for entry in event["layers"])


@pytest.mark.slow
def test_the_seed_decides_the_bytes(town, tmp_path):
    write_demo_event(tmp_path, seed=0)
    same = all(path.read_bytes() == (tmp_path / path.name).read_bytes() for path in town.iterdir())
    assert same == (town.name == "seed0")


def test_streets_form_one_network_that_crosses_the_river_on_bridges(town):
    roads = layer(town, "roads")
    assert networkx.is_strongly_connected(road_graph(town, roads, flooded=False))
    assert roads[roads.intersects(layer(town, "permanent_water").geometry[0])].bridge.tolist() == ["yes"] * 3
    assert (roads.oneway == "yes").any()


def test_buildings_stand_clear_and_hold_the_population(town):
    buildings = layer(town, "buildings")
    assert 3000 < len(buildings) < 7000
    assert buildings.sindex.query(buildings.geometry, "intersects").shape[1] == len(buildings)
    assert not buildings.sindex.query(layer(town, "roads").geometry, "intersects").size
    with rasterio.open(town / "population.tif") as dataset:
        people = dataset.read(1)
        homes = shapely.points(np.column_stack(dataset.xy(*np.nonzero(people))))
    assert 2 < people.sum() / len(buildings) < 5
    assert buildings.sindex.nearest(homes, return_distance=True)[1].max() < 36


def test_districts_tile_the_area(town):
    zones, area = layer(town, "zones"), layer(town, "area").geometry[0]
    assert zones.is_valid.all()
    assert zones["code"].nunique() == zones["name"].nunique() == 6
    assert zones.area.sum() == pytest.approx(area.area, rel=1e-6)
    assert zones.union_all().symmetric_difference(area).area < 10


def test_the_flood_reaches_some_homes_and_a_school_and_the_cloud_hides_others(town):
    at_homes = depths(town, layer(town, "buildings").centroid)
    assert 0.05 < (at_homes > 0.1).mean() < 0.3
    assert 0.02 < (at_homes < 0).mean() < 0.15
    facilities = layer(town, "facilities")
    assert sorted(facilities.amenity[depths(town, facilities.geometry) > 0.1]) == ["clinic", "school"]


def test_the_flood_cuts_off_one_dry_district(town):
    graph = road_graph(town, layer(town, "roads"), flooded=True)
    nodes = list(graph)
    nearest = shapely.STRtree(shapely.points(nodes)).nearest
    hospital = layer(town, "facilities").query("amenity == 'hospital'").geometry.iloc[0]
    served = networkx.ancestors(graph, nodes[nearest(hospital)])
    homes = layer(town, "buildings").centroid
    homes = homes[depths(town, homes) == 0]
    cut_off = np.array([nodes[index] not in served for index in nearest(homes)])
    on_island = homes.within(layer(town, "zones").set_index("name").geometry["Osier Holm"]).to_numpy()
    assert on_island.sum() > 200
    assert cut_off[on_island].mean() > 0.95
    assert cut_off[~on_island].mean() < 0.1
