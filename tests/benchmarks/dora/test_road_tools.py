import json
from pathlib import Path

import geopandas as gpd
import networkx as nx
import numpy as np
import pytest
import rasterio
from affine import Affine
from PIL import Image

from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect, dora_tools
from speed import dora_plain_roads as plain
from speed.dora_scene import road_mask

DIAGONAL = 1.41421356237


@pytest.fixture
def call(tmp_path):
    dialect = DoraDialect(Space(tmp_path / "out", [tmp_path]))

    def call(name, **arguments):
        result = dialect.call(f"vec.{name}", arguments)
        assert "status" in result or set(result) == {"tool", *dora_tools()[f"vec.{name}"].returns}
        return result

    return call


@pytest.fixture
def traced(call, tmp_path):
    def traced(mask, **arguments):
        Image.fromarray(mask).save(tmp_path / "roads.png")
        return call("road_centerline_extraction", mask_path=str(tmp_path / "roads.png"), **arguments)["centerline_path"]

    return traced


@pytest.fixture
def built(call, tmp_path):
    def built(*lines, kind="LineString"):
        features = [
            {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": points}}
            for points, properties in lines
        ]
        (tmp_path / "lines.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return call("build_graph", centerline_path=str(tmp_path / "lines.geojson"))

    return built


def features_of(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))["features"]


def along(row, first, last, damaged=False):
    step = 1 if last > first else -1
    return [[col, row] for col in range(first, last + step, step)], {"damaged": damaged}


def street(length, damaged=0):
    mask = np.zeros((9, 60), np.uint8)
    mask[4, 5 : 5 + length] = 1
    mask[4, 5 : 5 + damaged] = 2
    return mask


def test_a_street_is_one_line_through_pixel_centres(traced):
    (line,) = features_of(traced(street(40)))
    assert line["geometry"]["coordinates"] == [[col + 0.5, 4.5] for col in range(5, 45)]
    assert json.loads(line["properties"].pop("pixel_transform")) == [1, 0, 0, 0, 1, 0]
    expected = {"u": 0, "v": 1, "length_px": 39, "length": 39, "damaged": False, "img_h": 9, "img_w": 60}
    assert line["properties"] == expected


@pytest.mark.parametrize(("length", "count"), [(0, 0), (32, 0), (33, 1)])
def test_regions_of_32_pixels_are_specks(traced, length, count):
    assert len(features_of(traced(street(length)))) == count


@pytest.mark.parametrize(("pixels", "damaged"), [(19, False), (20, True)])
def test_half_an_edge_decides_its_damage_in_classes_or_colours(traced, pixels, damaged):
    mask = street(40, pixels)
    colours = np.array([[0, 0, 0], [255, 255, 255], [248, 179, 101]], np.uint8)[mask]
    for image, classes in ((mask, {}), (colours, {}), (mask * 7, {"intact_classes": [7], "damaged_classes": [14]})):
        assert [x["properties"]["damaged"] for x in features_of(traced(image, **classes))] == [damaged]


def test_a_ring_without_a_node_yields_nothing(traced, call):
    radius = np.abs(np.indices((41, 41)) - 20).sum(axis=0)
    path = traced(np.isin(radius, [11, 12, 13]).astype(np.uint8))
    stub = call("build_graph", centerline_path=path)
    assert (features_of(path), stub["status"], "error" in stub) == ([], "stub", False)


@pytest.mark.parametrize("seed", range(4))
def test_ragged_masks_give_what_the_plain_methods_give(traced, call, tmp_path, seed):
    random = np.random.default_rng(seed)
    speckled = (random.random((50, 50)) < 0.62) * random.integers(1, 3, (50, 50)) * (random.random((50, 1)) < 0.8)
    mask = speckled.astype(np.uint8) if seed % 2 else road_mask(random, 160, block=40, half_width=3)
    expected, path = plain.centrelines(mask, Affine.identity(), None), traced(mask)
    lines, names = gpd.read_file(path), ["u", "v", "length", "damaged"]
    assert lines[names].to_dict("list") == expected[names].to_dict("list")
    assert list(lines.geometry) == list(expected.geometry)
    ours = call("build_graph", centerline_path=path)["graph_path"]
    theirs = plain.build_graph(expected, str(tmp_path / "plain.graphml"))["graph_path"]
    assert list(nx.read_graphml(ours).edges(data=True)) == list(nx.read_graphml(theirs).edges(data=True))
    for start, end in random.choice(np.argwhere(mask), (6, 2)).tolist():
        route, _ = plain.shortest_path(theirs, start, end, 10)
        found = call("graph_shortest_path", graph_path=theirs, start=start, end=end)
        assert {key: found[key] for key in route} == route


def test_lines_become_edges_and_a_later_one_replaces_an_earlier(built):
    result = built(
        ([[0, 0], [9, 0]], {}), ([[9, 0], [9, 30]], {"damaged": "yes"}), ([[9, 0], [8, 1], [0, 0]], {"damaged": "TRUE"})
    )
    graph = nx.read_graphml(result["graph_path"], node_type=int)
    assert (result["node_count"], result["edge_count"]) == (3, 2)
    assert dict(graph.nodes(data="xy_json")) == {0: "[0, 0]", 1: "[0, 9]", 2: "[30, 9]"}
    assert graph[0][1] == {"length": DIAGONAL + 1, "damaged": True, "pixels_json": "[[0, 9], [1, 8], [0, 0]]"}
    assert (graph[1][2]["length"], graph[1][2]["damaged"]) == (1, False)
    flipped = nx.read_graphml(built(([[0, 0], [1, 2]], {"img_h": 10}))["graph_path"])
    assert list(dict(flipped.nodes(data="xy_json")).values()) == ["[9, 0]", "[7, 1]"]
    assert "MultiLineString" in built(([[[0, 0], [1, 1]]], {}), kind="MultiLineString")["error"]


def test_a_cut_swaps_the_halves_of_an_edge_that_runs_backwards(built, call):
    def route(second):
        graph = built(along(0, 0, 10), second)["graph_path"]
        return call("graph_shortest_path", graph_path=graph, start=[2, 0], end=[1, 13], pixel_size_m=0.5)

    forwards = route(along(0, 10, 30))
    assert (forwards["distance_px"], forwards["distance_m"]) == (13, 6.5)
    assert forwards["path_pixels"] == [[0, col] for col in range(14)]
    assert Path(forwards["path_geojson"]).name == "road_path_781d76.geojson"
    assert route(along(0, 30, 10))["distance_px"] == 10 + 17


@pytest.mark.parametrize(
    ("end", "distance", "snapped", "on_damage", "failed"),
    [
        ([3, 0], 0, [[0, 0], [0, 0]], False, False),
        ([0, 20], 10, [[0, 0], [0, 10]], False, False),
        ([1, 60], None, [[0, 0], [0, 60]], False, False),
        ([1, 30], None, [[0, 0], [0, 30]], True, False),
        ([11, 5], None, [[1, 0], [11, 5]], True, True),
    ],
)
def test_the_outcomes_of_a_route(built, call, end, distance, snapped, on_damage, failed):
    graph = built(along(0, 0, 10), along(0, 10, 50, True), along(0, 50, 60))["graph_path"]
    found = call("graph_shortest_path", graph_path=graph, start=[1, 0], end=end)
    assert (found["distance_px"], found["snapped_on_damaged"], found["snap_failed"]) == (distance, on_damage, failed)
    assert [found["snapped_start"], found["snapped_end"]] == snapped
    assert bool(found["path_pixels"]) == bool(distance)
    line = features_of(found["path_geojson"])[0]["geometry"]["coordinates"]
    assert [line[0][::-1], line[-1][::-1]] == snapped


def test_empty_broken_and_missing_graphs(call, tmp_path):
    path = tmp_path / "graph.graphml"
    ends = {"graph_path": str(path), "start": [0, 0], "end": [1, 1]}
    assert "no such file" in call("graph_shortest_path", **ends)["error"]
    nx.write_graphml(nx.Graph(), path)
    assert call("graph_shortest_path", **ends)["snapped_on_damaged"] is None
    assert "no nodes" in call("repair_min_edges", graph_path=str(path))["error"]
    nx.write_graphml(nx.path_graph(2), path)
    assert "xy_json" in call("graph_shortest_path", **ends)["error"]
    path.write_text(path.read_text(encoding="utf-8")[:-30])
    assert "graph.graphml: this is not GraphML" in call("graph_shortest_path", **ends)["error"]


@pytest.mark.parametrize(
    ("old", "new", "distance"),
    [
        ('"', "'", 20),
        ('"2"', '"7"', 20),
        (">10.0<", ">1&#48;<", 20),
        ("</graph>", "<!-- <node id='9'/> --></graph>", 20),
        ('<data key="damaged">false</data>', "", 20),
        (">false<", "> TRUE <", None),
    ],
)
def test_graphml_is_read_however_it_is_laid_out(built, call, old, new, distance):
    path = Path(built(along(0, 0, 10), along(0, 10, 20))["graph_path"])
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    assert call("graph_shortest_path", graph_path=str(path), start=[0, 0], end=[0, 20])["distance_px"] == distance


def test_fewer_repairs_beat_a_shorter_way(call, tmp_path):
    edges = [
        {"source": 1, "target": 2, "length": 1, "damaged": "yes"},
        {"source": 2, "target": 3, "weight": 1, "damaged": True, "closed": False},
        {"source": 1, "target": "4", "length_m": 50, "length": 1},
        {"source": 3, "target": 4, "damaged": "1", "closed": 1},
    ]
    path = tmp_path / "graph.json"
    path.write_text(json.dumps({"nodes": [{"id": each} for each in (0, 1, 2, 3, 4)], "edges": edges}))
    given = call("repair_min_edges", graph_path=str(path), source="1", target=3)
    assert (given["repair_edges"], given["path_length_m"], given["path_node_count"]) == ([[4, 3]], 51, 3)
    assert (given["auto_selected"], given["graph_nodes"], given["graph_edges"]) == (False, 5, 4)
    chosen = call("repair_min_edges", graph_path=str(path), source=2, target=99, blocked_attr="closed")
    assert (chosen["source"], chosen["target"], chosen["auto_selected"]) == (1, 3, True)
    assert (chosen["repair_edges"], chosen["path_length_m"]) == ([[1, 2]], 2)
    assert "no road joins" in call("repair_min_edges", graph_path=str(path), source=0, target=1)["error"]


def test_ties_fall_as_in_networkx(call, tmp_path):
    random, graph = np.random.default_rng(0), nx.convert_node_labels_to_integers(nx.grid_2d_graph(7, 7))
    for *_, edge in graph.edges(data=True):
        edge["damaged"] = bool(random.random() < 0.7)
    nx.write_graphml(graph, path := tmp_path / "grid.graphml")
    graph = nx.read_graphml(path, node_type=int)
    for source, target in random.integers(0, 49, (30, 2)).tolist():
        nodes = nx.shortest_path(graph, source, target, weight=lambda u, v, edge: 1 + 1e12 * edge["damaged"])
        found = call("repair_min_edges", graph_path=str(path), source=source, target=target)
        assert found["repair_edges"] == [[u, v] for u, v in nx.utils.pairwise(nodes) if graph[u][v]["damaged"]]


def test_a_real_mask_gives_the_surveyed_roads(data, tmp_path):
    call, mask = DoraDialect(Space(tmp_path, [data])).call, data / "spacenet" / "roads_mask.tif"
    path = call("vec.road_centerline_extraction", {"mask_path": str(mask), "intact_classes": [255]})["centerline_path"]
    ours, surveyed = (gpd.read_file(each).to_crs(32611) for each in (path, mask.with_name("roads.geojson")))
    assert ours.length.sum() == pytest.approx(surveyed.length.sum(), rel=0.05)
    graph = call("vec.build_graph", {"centerline_path": path})["graph_path"]
    with rasterio.open(mask) as raster:
        start, end = (list(map(int, raster.index(*ours.to_crs(4326).geometry[0].coords[at]))) for at in (0, -1))
    route = call("vec.graph_shortest_path", {"graph_path": graph, "start": start, "end": end})
    assert gpd.read_file(route["path_geojson"]).to_crs(32611).within(surveyed.buffer(2).union_all()).all()
