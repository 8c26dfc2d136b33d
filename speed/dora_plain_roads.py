"""DORA's road tools by their published methods, written plainly from the specification: a baseline and a check."""

import json
import math
import warnings
from itertools import pairwise
from typing import Any

import geopandas as gpd
import networkx as nx
import numpy as np
from affine import Affine
from scipy.spatial import cKDTree
from shapely import LineString
from skimage import morphology

Pixel = tuple[int, int]


def length_of(pixels: list[Any]) -> float:
    total = 0.0
    for a, b in pairwise(pixels):
        total += 1.41421356237 if abs(a[0] - b[0]) == abs(a[1] - b[1]) == 1 else 1.0
    return total


def line_of(pixels: list[Any], transform: Affine) -> LineString:
    return LineString([transform @ (col + 0.5, row + 0.5) for row, col in pixels])


def centrelines(labels: np.ndarray, transform: Affine, crs: Any) -> gpd.GeoDataFrame:
    damage = np.isin(labels, [2, 3])
    with warnings.catch_warnings(action="ignore"):
        road = morphology.remove_small_objects(np.isin(labels, [1, 2, 3]), max_size=32)
        graph = trace(morphology.skeletonize(morphology.binary_closing(road, np.ones((3, 3), bool))))
    junctions = {node for node, degree in graph.degree if degree >= 3}
    for u, v, edge in graph.edges(data=True):
        pixels = edge["pixels"]
        inner = pixels[3 if u in junctions else 0 : -3 if v in junctions else None] or pixels
        edge["damaged"] = bool(2 * sum(damage[pixel] for pixel in inner) >= len(inner))
    short = nx.Graph((u, v) for u, v, length in graph.edges(data="length") if {u, v} <= junctions and length <= 12)
    for group in nx.connected_components(short):
        if sum(not damaged for _, v, damaged in graph.edges(group, data="damaged") if v not in group) >= 2:
            for u, v in short.edges(group):
                graph[u][v]["damaged"] = False
    frame = {"img_h": labels.shape[0], "img_w": labels.shape[1], "pixel_transform": json.dumps(transform[:6])}
    rows = [
        {"u": u, "v": v, "length_px": x["length"], "length": x["length"], "damaged": x["damaged"], **frame}
        for u, v, x in graph.edges(data=True)
    ]
    return gpd.GeoDataFrame(rows, geometry=[line_of(x, transform) for *_, x in graph.edges(data="pixels")], crs=crs)


def trace(skeleton: np.ndarray) -> nx.Graph:
    height, width = skeleton.shape

    def neighbours(pixel: Pixel) -> list[Pixel]:
        near = [(pixel[0] + down, pixel[1] + right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
        return [(row, col) for row, col in near if 0 <= row < height and 0 <= col < width and skeleton[row, col]]

    def finish(pixels: list[Pixel]) -> None:
        u, v = nodes[pixels[0]], nodes[pixels[-1]]
        if u != v and not graph.has_edge(u, v):
            graph.add_edge(u, v, pixels=pixels, length=length_of(pixels))

    starts = [pixel for pixel in map(tuple, np.argwhere(skeleton).tolist()) if len(neighbours(pixel)) != 2]
    nodes, graph, walked = {pixel: at for at, pixel in enumerate(starts)}, nx.empty_graph(len(starts)), set()
    for start in starts:
        for second in neighbours(start):
            if frozenset((start, second)) in walked:
                continue
            walked.add(frozenset((start, second)))
            pixels = [start, second]
            while (here := pixels[-1]) not in nodes or here == pixels[0]:
                behind = pixels[-2]
                ahead = next(pixel for pixel in neighbours(here) if pixel != behind)
                if frozenset((here, ahead)) in walked:
                    break
                walked.add(frozenset((here, ahead)))
                before, after = (np.arctan2(b[0] - a[0], b[1] - a[1]) for a, b in ((behind, here), (here, ahead)))
                if np.degrees(abs(after - before)) > 5 and len(pixels) > 4 and here not in nodes:
                    nodes[here] = len(nodes)
                    graph.add_node(nodes[here])
                    finish(pixels)
                    pixels = [here]
                pixels.append(ahead)
            finish(pixels)
    return graph


def build_graph(lines: gpd.GeoDataFrame, path: str) -> dict[str, Any]:
    first = lines.iloc[0]
    terms = json.loads(first.pixel_transform) if isinstance(first.pixel_transform, str) else list(first.pixel_transform)
    graph = nx.Graph(img_h=int(first.img_h), img_w=int(first.img_w), pixel_transform=json.dumps(terms))
    if lines.crs:
        graph.graph["crs_wkt"] = lines.crs.to_wkt()
    inverse, nodes = ~Affine(*terms), {}
    for _, line in lines.iterrows():
        pixels = [(round(row - 0.5), round(col - 0.5)) for col, row in (inverse @ xy for xy in line.geometry.coords)]
        for tip in (pixels[0], pixels[-1]):
            if tip not in nodes:
                nodes[tip] = len(nodes)
                graph.add_node(nodes[tip], xy_json=json.dumps(tip))
        values = {"length": length_of(pixels), "damaged": bool(line["damaged"]), "pixels_json": json.dumps(pixels)}
        graph.add_edge(nodes[pixels[0]], nodes[pixels[-1]], **values)
    nx.write_graphml(graph, path)
    return {"graph_path": path, "node_count": len(graph), "edge_count": graph.number_of_edges()}


def shortest_path(path: str, start: list[int], end: list[int], reach: int) -> tuple[dict[str, Any], gpd.GeoDataFrame]:
    stored = nx.read_graphml(path, node_type=int)
    for _, node in stored.nodes(data=True):
        node["xy"] = json.loads(node["xy_json"])
    for *_, edge in stored.edges(data=True):
        edge["pixels"] = json.loads(edge["pixels_json"])
    graph = stored.copy()
    candidates = [(pixel, edge["damaged"]) for *_, edge in graph.edges(data=True) for pixel in edge["pixels"]]
    tree = cKDTree([pixel for pixel, _ in candidates])

    def snap(point: list[int]) -> tuple[list[int], bool] | None:
        near = [candidates[at] for far, at in zip(*tree.query(point, k=64), strict=True) if far <= reach]
        return next((each for each in near if not each[1]), near[0] if near else None)

    snapped, distance, pixels = [snap(start), snap(end)], None, []
    failed = None in snapped
    on_damage = failed or snapped[0][1] or snapped[1][1]
    points = [start, end] if failed else [pixel for pixel, _ in snapped]
    if not on_damage:
        source, target = (split(graph, pixel) for pixel in points)
        graph.remove_edges_from([(u, v) for u, v, damaged in graph.edges(data="damaged") if damaged])
        try:
            nodes, distance = nx.shortest_path(graph, source, target, weight="length"), 0.0
        except nx.NetworkXNoPath:
            nodes = []
        for u, v in pairwise(nodes):
            run, left = graph[u][v]["pixels"], graph.nodes[u]["xy"]
            run = run[::-1] if math.dist(run[-1], left) < math.dist(run[0], left) else run
            pixels += run[1:] if pixels else run
            distance += graph[u][v]["length"]
    distances = {"distance_px": distance, "distance_m": distance}
    flags = {"snapped_on_damaged": on_damage, "snap_failed": failed}
    line = line_of(pixels or points, Affine(*json.loads(graph.graph["pixel_transform"])))
    row = distances | flags if distance is None else distances
    result = {**distances, **flags, "path_pixels": pixels, "snapped_start": points[0], "snapped_end": points[1]}
    return result, gpd.GeoDataFrame([row], geometry=[line], crs=graph.graph.get("crs_wkt"))


def split(graph: nx.Graph, pixel: list[int]) -> int:
    for node, xy in graph.nodes(data="xy"):
        if xy == pixel:
            return node
    u, v, pixels = next(edge for edge in graph.edges(data="pixels") if pixel in edge[2])
    node, at = max(graph) + 1, pixels.index(pixel)
    graph.remove_edge(u, v)
    graph.add_node(node, xy=pixel)
    for end, half in ((min(u, v), pixels[: at + 1]), (max(u, v), pixels[at:])):
        graph.add_edge(end, node, pixels=half, length=length_of(half), damaged=False)
    return node
