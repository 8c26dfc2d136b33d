"""From a road mask to centrelines, to a graph, to routes and repairs."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from affine import Affine

from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, SoftStub, dora_tool
from aftermap.benchmarks.dora.tools.graph_files import is_true, node_id, read_graph, read_pixel_graph, write_graphml
from aftermap.benchmarks.dora.tools.naming import digest
from aftermap.benchmarks.dora.tools.pixel_graph import PixelGraph, Runs, graph_of_lines
from aftermap.benchmarks.dora.tools.quirks import routing
from aftermap.benchmarks.dora.tools.quirks.skeletons import classes_of_colours, traced_roads
from aftermap.benchmarks.dora.tools.raster_files import read_cells, read_header
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import Layer, read_aware, write_layer
from aftermap.core.arrays import Floats, Ints
from aftermap.core.errors import InputError

_COST_OF_A_REPAIR = 1e12


@dora_tool("vec.road_centerline_extraction", "analysis", "centerline_path input_mask edge_count")
def road_centerline_extraction(
    space: Space, mask_path: str, intact_classes: list[int] = OMITTED, damaged_classes: list[int] = OMITTED
) -> Result:
    """Trace a road mask into centrelines, each with a `damaged` flag, for vec.build_graph or vec.length.
    By default class 1 is intact road, and 2 and 3 are damaged."""
    header = read_header(space, mask_path)
    cells = read_cells(space, header)
    classes = classes_of_colours(cells) if header.count >= 3 else cells[0]
    intact = np.isin(classes, [1] if intact_classes is None else intact_classes, kind="sort")
    damage = np.isin(classes, [2, 3] if damaged_classes is None else damaged_classes, kind="sort")
    graph = traced_roads(intact | damage, damage)
    crs = None if header.transform.is_identity else header.crs
    transform = json.dumps((header.transform if crs else Affine.identity())[:6])
    frame = {"img_h": header.shape[0], "img_w": header.shape[1], "pixel_transform": transform}
    u, v = graph.ends.T
    columns = {"u": u, "v": v, "length_px": graph.lengths, "length": graph.lengths, "damaged": graph.damaged}
    lines = shapely.linestrings(_placed(graph.runs.pixels, frame), indices=graph.runs.owners)
    layer = layer_of({**columns, **frame} if len(lines) else {}, lines, crs)
    path = write_layer(space, layer, "road_centerline.geojson")
    return {"centerline_path": path, "input_mask": mask_path, "edge_count": len(layer)}


@dora_tool("vec.build_graph", "analysis", "graph_path node_count edge_count input_centerline")
def build_graph(space: Space, centerline_path: str) -> Result:
    """Join the centrelines from vec.road_centerline_extraction into a graph, for routing and repair."""
    layer = read_aware(space, centerline_path)
    lines = np.asarray(layer.geometry.array)
    drawn = shapely.get_num_coordinates(lines) > 0
    if not drawn.any():
        raise SoftStub("There are no centrelines to join.", centerline_path=centerline_path)
    if len(others := np.flatnonzero(drawn & (shapely.get_type_id(lines) != shapely.GeometryType.LINESTRING))):
        kind = lines[others[0]].geom_type
        raise InputError(f"{centerline_path}: feature {others[0]} is a {kind}; each must be a single line.")
    frame, lines = _frame_of(layer), lines[drawn]
    runs = Runs.of(_pixels(shapely.get_coordinates(lines), frame), shapely.get_num_coordinates(lines))
    flags = layer["damaged"].astype(object).fillna(False).tolist() if "damaged" in layer else [False] * len(layer)
    damaged = np.array([flag.lower() == "true" if isinstance(flag, str) else bool(flag) for flag in flags])
    graph = graph_of_lines(runs, damaged[drawn], frame)
    path = space.write(f"road_graph_{digest(centerline_path)}.graphml")
    write_graphml(path, graph)
    counts = {"node_count": len(graph.nodes), "edge_count": len(graph.ends)}
    return {"graph_path": str(path), **counts, "input_centerline": centerline_path}


@dora_tool(
    "vec.graph_shortest_path",
    "analysis",
    "distance_px distance_m path_pixels path_geojson snapped_start snapped_end snapped_on_damaged snap_failed",
)
def graph_shortest_path(
    space: Space, graph_path: str, start: list[int], end: list[int], pixel_size_m: float = 1.0, snap_buffer_px: int = 10
) -> Result:
    """The shortest route on intact roads between two [row, col] pixels, each moved to a road within `snap_buffer_px`.
    Without a route the distances are null, and `path_geojson` holds only a straight line."""
    graph = space.kept(space.read(graph_path), read_pixel_graph)
    if len(start) != 2 or len(end) != 2:
        raise InputError(f"start and end must each be [row, col], not {start} and {end}.")
    points, route = [list(start), list(end)], None
    flags: Result = {"snapped_on_damaged": None, "snap_failed": False}
    if len(graph.ends):
        first, last = (routing.snapped_past_damage(graph, point, snap_buffer_px) for point in points)
        on_damage = not first or not last or bool(graph.damaged[[first.edge, last.edge]].any())
        flags = {"snapped_on_damaged": on_damage, "snap_failed": not first or not last}
        if first and last:
            points, route = [first.pixel, last.pixel], None if on_damage else _route(graph, first, last)
    length, pixels = route or (None, [])
    distances = {"distance_px": length, "distance_m": None if length is None else length * pixel_size_m}
    columns = {name: [value] for name, value in (distances if route else distances | flags).items()}
    line = shapely.linestrings(_placed(np.array(pixels if len(pixels) > 1 else points), graph.frame))
    path = write_layer(space, layer_of(columns, np.array([line]), graph.frame.get("crs_wkt")), "road_path.geojson")
    snapped = {"snapped_start": points[0], "snapped_end": points[1]}
    return {**distances, "path_pixels": pixels, "path_geojson": path, **snapped, **flags}


@dora_tool(
    "vec.repair_min_edges",
    "analysis",
    "repair_edges repair_count path_length_m path_node_count source target auto_selected blocked_attr graph_nodes "
    "graph_edges",
)
def repair_min_edges(
    space: Space,
    graph_path: str,
    source: str | int | None = None,
    target: str | int | None = None,
    blocked_attr: str = "damaged",
) -> Result:
    """The fewest blocked edges to repair so that two nodes are joined. If either node id is missing or unknown, two
    far-apart nodes are used instead. On a graph from vec.build_graph, `path_length_m` is in pixels."""
    graph = space.kept(space.read(graph_path), read_graph)
    if not (ids := list(graph.nodes)):
        raise InputError(f"{graph_path}: the graph has no nodes.")
    automatic = any(given is None or node_id(given) not in graph.nodes for given in (source, target))
    a, b = routing.substitute_ends(ids, graph.ends) if automatic else (ids.index(node_id(x)) for x in (source, target))
    if automatic and a == b:
        raise InputError(f"{graph_path}: no two nodes are joined, so none can be chosen.")
    lengths = np.array([x.get("length_m", x.get("length", x.get("weight", 1))) for x in graph.edges], dtype=float)
    if not (lengths >= 0).all():
        raise InputError(f"{graph_path}: an edge's length is negative, or not a number.")
    blocked = np.array([is_true(x.get(blocked_attr, x.get("damaged"))) for x in graph.edges], dtype=bool)
    if not (found := routing.cheapest_path(graph.ends, lengths + _COST_OF_A_REPAIR * blocked, len(ids), a, b)):
        raise InputError(f"{graph_path}: no road joins nodes {ids[a]} and {ids[b]}, even a blocked one.")
    nodes, edges = found
    repairs = [[ids[u], ids[v]] for (u, v), edge in zip(pairwise(nodes), edges, strict=True) if blocked[edge]]
    return {
        "repair_edges": repairs,
        "repair_count": len(repairs),
        "path_length_m": sum(lengths[edges].tolist(), 0.0),
        "path_node_count": len(nodes),
        "source": ids[a],
        "target": ids[b],
        "auto_selected": automatic,
        "blocked_attr": blocked_attr,
        "graph_nodes": len(ids),
        "graph_edges": len(graph.edges),
    }


def _route(graph: PixelGraph, first: routing.Snapped, last: routing.Snapped) -> tuple[float, list[Any]] | None:
    if first.pixel == last.pixel:
        return 0.0, []
    uncut = len(graph.ends)
    graph, source = routing.cut_by_node_order(graph, first, uncut)
    graph, target = routing.cut_by_node_order(graph, last, uncut)
    costs = np.where(graph.damaged, np.inf, graph.lengths)
    if not (found := routing.cheapest_path(graph.ends, costs, len(graph.nodes), source, target)):
        return None
    return sum(graph.lengths[found[1]].tolist()), routing.joined_pixels(graph, *found).tolist()


def _frame_of(layer: Layer) -> dict[str, Any]:
    columns = {name: layer[name].array for name in ("img_h", "img_w", "pixel_transform") if name in layer}
    known = {name: values[missing.argmin()] for name, values in columns.items() if not (missing := values.isna()).all()}
    frame: dict[str, Any] = {name: int(value) for name, value in known.items() if name != "pixel_transform"}
    if (terms := known.get("pixel_transform")) is not None:
        terms = json.loads(terms) if isinstance(terms, str) else terms
        frame["pixel_transform"] = json.dumps([float(term) for term in terms[:6]])
    return frame if layer.crs is None else {**frame, "crs_wkt": layer.crs.to_wkt()}


def _placed(pixels: Ints, frame: dict[str, Any]) -> Floats:
    """From (row, col) to the (x, y) of the centrelines."""
    rows, cols = pixels.T.astype(float)
    if "pixel_transform" in frame:
        return np.column_stack(Affine(*json.loads(frame["pixel_transform"])) @ (cols + 0.5, rows + 0.5))
    return np.column_stack([cols, frame["img_h"] - 1 - rows if "img_h" in frame else rows])


def _pixels(places: Floats, frame: dict[str, Any]) -> Ints:
    x, y = places.T
    if "pixel_transform" in frame:
        x, y = np.array(~Affine(*json.loads(frame["pixel_transform"])) @ (x, y)) - 0.5
    elif "img_h" in frame:
        y = frame["img_h"] - 1 - y
    return np.rint(np.column_stack([y, x])).astype(np.int64)
