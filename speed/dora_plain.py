"""DORA's ten heaviest tools by their published methods, written plainly from the specification.

Each takes an output folder and the tool's arguments. Options that the timed jobs do not use are left out.
"""

import json
from pathlib import Path
from typing import Any

import dora_plain_roads as roads
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine
from PIL import Image
from rasterio import features
from scipy.cluster.hierarchy import DisjointSet
from shapely.geometry import shape
from shapely.ops import nearest_points

Result = dict[str, Any]


def read_aware(path: str) -> gpd.GeoDataFrame:
    has_crs = "crs" in json.loads(Path(path).read_bytes())
    layer = gpd.read_file(path)
    return layer if has_crs else layer.set_crs(None, allow_override=True)


def write_layer(layer: gpd.GeoDataFrame, path: Path) -> str:
    if layer.crs:
        layer.to_file(path, driver="GeoJSON")
    else:
        path.write_text(json.dumps(json.loads(layer.to_json())), encoding="utf-8")
    return str(path)


def read_mask(path: str) -> tuple[np.ndarray, Affine, Any]:
    with rasterio.open(path) as raster:
        return raster.read(1), raster.transform if raster.crs else Affine.identity(), raster.crs


def raster_stats(out: Path, vector_path: str, raster_path: str) -> Result:
    layer, (values, transform, _) = read_aware(vector_path), read_mask(raster_path)
    valid, union, rows = np.isfinite(values), np.zeros(values.shape, bool), []
    pixel_area = abs(transform.a * transform.e)

    def statistics(cells: np.ndarray) -> Result:
        return {"mean": float(cells.mean()), "min": float(cells.min()), "max": float(cells.max())}

    for at, geometry in enumerate(layer.geometry):
        inside = features.geometry_mask([geometry], values.shape, transform, invert=True) & valid
        if count := int(inside.sum()):
            union |= inside
            row = {"geometry_type": geometry.geom_type, "pixel_count": count, "sampled_area_m2": count * pixel_area}
            rows.append({"feature_idx": at, **row, **statistics(values[inside])})
    kept = layer.iloc[[row["feature_idx"] for row in rows]].copy()
    for row in rows:
        for name in list(row)[1:]:
            kept.at[row["feature_idx"], name] = row[name]
    path = write_layer(kept, out / "stats.geojson")
    return {"output_vector_path": path, "feature_count": len(rows), "feature_stats": rows, **statistics(values[union])}


def sampling_loop(out: Path, calls: list[Result], loop_over: list[Result]) -> list[Result]:
    records = []
    for item in loop_over:
        row, col = item["properties"]["pixel_row"], item["properties"]["pixel_col"]
        with rasterio.open(calls[0]["args"]["image_path"]) as raster:
            values = {str(band): int(cells[row, col]) for band, cells in enumerate(raster.read(), 1)}
        records.append({"item": item, "last_obs": {"row": row, "col": col, "pixel_values": values, "is_inside": True}})
    return records


def flood_fill_count(mask: np.ndarray) -> int:
    (height, width), seen, count = mask.shape, np.zeros(mask.shape, bool), 0
    for row in range(height):
        for col in range(width):
            if mask[row, col] and not seen[row, col]:
                count, stack, seen[row, col] = count + 1, [(row, col)], True
                while stack:
                    y, x = stack.pop()
                    for r, c in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                        if 0 <= r < height and 0 <= c < width and mask[r, c] and not seen[r, c]:
                            seen[r, c] = True
                            stack.append((r, c))
    return count


def extract_evidence(out: Path, trajectory: list[Result]) -> Result:
    items = []
    for step in trajectory:
        mask = np.asarray(Image.open(step["obs"]["mask_path"]))
        rows, cols = np.nonzero(mask)
        counts = zip(*np.unique(mask[mask > 0], return_counts=True), strict=True)
        box = {"row_min": rows.min(), "row_max": rows.max(), "col_min": cols.min(), "col_max": cols.max()}
        item = {"nonzero_pixel_count": len(rows), "connected_components": flood_fill_count(mask > 0), "bbox": box}
        item["centroid"] = {"row": rows.mean(), "col": cols.mean()}
        items.append(item | {"class_statistics": {str(value): {"pixel_count": count} for value, count in counts}})
    return {"total_evidence_items": len(items), "evidence_items": items}


def road_centerline_extraction(out: Path, mask_path: str) -> Result:
    lines = roads.centrelines(*read_mask(mask_path))
    return {"centerline_path": write_layer(lines, out / "centrelines.geojson"), "edge_count": len(lines)}


def build_graph(out: Path, centerline_path: str) -> Result:
    return roads.build_graph(read_aware(centerline_path), str(out / "graph.graphml"))


def graph_shortest_path(out: Path, graph_path: str, start: list[int], end: list[int]) -> Result:
    result, line = roads.shortest_path(graph_path, start, end, 10)
    return result | {"path_geojson": write_layer(line, out / "route.geojson")}


def merged_where_overlapping(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    shapes, groups = layer.geometry.to_numpy(), DisjointSet(range(len(layer)))
    for a, b in shapely.STRtree(shapes).query(shapes, predicate="intersects").T.tolist():
        if a < b and shapes[a].intersection(shapes[b]).area > 0:
            groups.merge(a, b)
    members = sorted(sorted(group) for group in groups.subsets())
    merged = layer.iloc[[max(group, key=lambda at: shapes[at].area) for group in members]].reset_index(drop=True)
    return merged.set_geometry([shapely.union_all(shapes[x]) if len(x) > 1 else shapes[x[0]] for x in members])


def intersect(out: Path, vector_a_path: str, vector_b_path: str, pixel_size_m: float) -> Result:
    a, b = (merged_where_overlapping(read_aware(path)) for path in (vector_a_path, vector_b_path))
    pieces = gpd.overlay(a.assign(of_a=a.index), b.assign(of_b=b.index), keep_geom_type=True)
    counts = {f"intersecting_{side}_count": pieces.pop(f"of_{side}").nunique() for side in "ab"}
    pieces["area_px2"] = pieces.area / (pixel_size_m**2 if a.crs else 1)
    pieces["area_m2"], pieces["pixel_size_m"] = pieces["area_px2"] * pixel_size_m**2, pixel_size_m
    areas = {f"intersection_{name}": pieces[name].sum() for name in ("area_px2", "area_m2")}
    path = write_layer(pieces, out / "intersection.geojson")
    return {"intersection_count": len(pieces), **counts, **areas, "intersection_path": path}


def vectorize(out: Path, mask_path: str, classes: list[int], pixel_size_m: float) -> Result:
    values, transform, crs = read_mask(mask_path)
    records = []
    for outline, value in features.shapes(values.astype(np.int32), np.isin(values, classes), transform=transform):
        polygon = shape(outline)
        count = round(polygon.area / abs(transform.a * transform.e))
        area = round(polygon.area if crs else count * pixel_size_m**2, 2)
        record = {"id": len(records) + 1, "class": int(value), "pixel_count": count, "area_m2": area}
        records.append(record | {"pixel_size_m": pixel_size_m, "geometry": polygon})
    layer = gpd.GeoDataFrame(records, crs=crs)
    totals = {"total_pixels": layer["pixel_count"].sum(), "total_area_m2": layer["area_m2"].sum()}
    return {"vector_path": write_layer(layer, out / "polygons.geojson"), "count": len(layer), **totals}


def point_in_polygon(out: Path, points_path: str, polygons_path: str) -> Result:
    points, polygons, matches = gpd.read_file(points_path), gpd.read_file(polygons_path), []
    for at, point in points.to_crs(polygons.crs).iterrows():
        if holders := polygons.index[polygons.contains(point.geometry)].tolist():
            matches.append({"point_index": at, "polygon_ids": holders})
    return {"matches": matches, "inside_count": len(matches)}


def nearest(out: Path, vector_a_path: str, vector_b_path: str, pixel_size_m: float) -> Result:
    a, b, rows, links = read_aware(vector_a_path), read_aware(vector_b_path), [], []
    shapes, ids = b.geometry.to_numpy(), b["id"].tolist()
    tree = shapely.STRtree(shapes)
    for _, feature in a.iterrows():
        found, distances = tree.query_nearest(feature.geometry, return_distance=True)
        metres = distances[0] * (1 if a.crs else pixel_size_m)
        here, there = nearest_points(feature.geometry, shapes[found.min()])
        row = {"a_id": int(feature["id"]), "b_id": int(ids[found.min()]), "rank": 1}
        row |= {"distance_px": metres / pixel_size_m, "distance_m": metres, "pixel_size_m": pixel_size_m}
        rows.append(
            row | {"a_nearest_x": here.x, "a_nearest_y": here.y, "b_nearest_x": there.x, "b_nearest_y": there.y}
        )
        links.append(shapely.LineString([here, there]))
    table, closest = pd.DataFrame(rows), min(rows, key=lambda row: row["distance_m"])
    table.to_csv(out / "nearest.csv", index=False)
    return {
        "distance_m": closest["distance_m"],
        "nearest_a_id": closest["a_id"],
        "nearest_b_id": closest["b_id"],
        "pair_count": len(rows),
        "table_path": str(out / "nearest.csv"),
        "links_geojson": write_layer(gpd.GeoDataFrame(table, geometry=links), out / "links.geojson"),
    }


PLAIN = {
    "vec.raster_stats": raster_stats,
    "tool.loop": sampling_loop,
    "report.extract_evidence": extract_evidence,
    "vec.road_centerline_extraction": road_centerline_extraction,
    "vec.graph_shortest_path": graph_shortest_path,
    "vec.intersect": intersect,
    "ras.vectorize": vectorize,
    "vec.point_in_polygon": point_in_polygon,
    "vec.nearest": nearest,
    "vec.build_graph": build_graph,
}
