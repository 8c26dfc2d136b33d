"""Traced roads and footprints against SpaceNet's labels, beside plain baselines.

python speed/accuracy_tracing.py [DATA]
"""

import json
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import geopandas
import networkx
import numpy as np
import rasterio
import shapely
from rasterio.features import rasterize
from scipy import ndimage
from skimage.io import imsave
from skimage.morphology import skeletonize

from aftermap.api.tracing import map_traced

UTM_LAS_VEGAS = 32611


def route_lengths(lines: Any, places: Any) -> Any:
    """Metres by road between each pair of places, by networkx; infinite where there is no route."""
    noded = shapely.get_parts(shapely.segmentize(shapely.union_all(lines, grid_size=0.01), 1))
    graph = networkx.Graph()
    for line in noded:
        points = list(line.coords)
        for a, b in pairwise(points):
            graph.add_edge(a, b, weight=float(np.hypot(a[0] - b[0], a[1] - b[1])))
    nodes = list(graph)
    tree = shapely.STRtree(shapely.points(nodes))
    # A labelled side street may stop a few centimetres short of the road it joins.
    for node in [node for node in nodes if graph.degree(node) == 1]:
        for near in tree.query(shapely.Point(node), "dwithin", 0.6):
            if not graph.has_edge(node, nodes[near]):
                graph.add_edge(node, nodes[near], weight=shapely.Point(node).distance(shapely.Point(nodes[near])))
    snapped = [nodes[at] for at in tree.nearest(places)]
    found = [networkx.single_source_dijkstra_path_length(graph, start) for start in snapped]
    return np.array([[row.get(end, np.inf) for end in snapped] for row in found])[np.triu_indices(len(places), 1)]


def compare_roads(traced: Any, labelled: Any, places: int = 40) -> dict[str, float]:
    along = np.random.default_rng(0).random(places)
    spots = shapely.line_interpolate_point(
        shapely.multilinestrings(shapely.get_parts(labelled)), along, normalized=True
    )
    ours, theirs = route_lengths(traced, spots), route_lengths(labelled, spots)
    both = np.isfinite(ours) & np.isfinite(theirs) & (theirs > 20)
    errors = 100 * np.abs(ours[both] / theirs[both] - 1)
    return {
        "length_m": shapely.length(traced).sum(),
        "length_error_pct": 100 * (shapely.length(traced).sum() / shapely.length(labelled).sum() - 1),
        "pairs": len(ours),
        "pairs_connected_alike": int((np.isfinite(ours) == np.isfinite(theirs)).sum()),
        "routes": int(both.sum()),
        "median_route_error_pct": float(np.median(errors)),
        "worst_route_error_pct": float(errors.max()),
    }


def plain_skeleton(mask: Any, transform: Any) -> Any:
    """The baseline: every two neighbouring cells of the skeleton joined."""
    cells = set(zip(*np.nonzero(skeletonize(mask)), strict=True))
    steps = [((r, c), (r + i, c + j)) for r, c in cells for i, j in ((0, 1), (1, 0), (1, 1), (1, -1))]
    return [shapely.LineString([transform * (c + 0.5, r + 0.5) for r, c in step]) for step in steps if step[1] in cells]


def spoiled(mask: Any) -> Any:
    """Ragged sides, pinholes and twelve cuts about 3 m long, as a segmenter leaves."""
    random = np.random.default_rng(0)
    noise = ndimage.gaussian_filter(random.normal(size=mask.shape), 2)
    rough = ndimage.gaussian_filter(mask.astype(float), 3) + 0.13 * noise / noise.std() > 0.5
    for row, col in random.permutation(np.argwhere(skeletonize(mask)))[:12]:
        across_rows = mask[max(row - 30, 0) : row + 30, col].sum() < mask[row, max(col - 30, 0) : col + 30].sum()
        rows, cols = (20, 6) if across_rows else (6, 20)
        rough[max(row - rows, 0) : row + rows, max(col - cols, 0) : col + cols] = False
    return rough


def traced(mask: Any, like: Any, what: str, folder: Path) -> Any:
    with rasterio.open(folder / "mask.tif", "w", **(like.profile | {"dtype": "uint8", "nodata": None})) as file:
        file.write(mask.astype("uint8"), 1)
    map_traced(folder / "mask.tif", what, folder / "traced.gpkg")
    return geopandas.read_file(folder / "traced.gpkg")


def main(data: Path, folder: Path) -> None:
    labelled = geopandas.read_file(data / "roads.geojson").to_crs(UTM_LAS_VEGAS).geometry.force_2d().to_numpy()
    print(f"Labelled roads: {shapely.length(labelled).sum():.0f} m")
    with rasterio.open(data / "roads_mask.tif") as file:
        clean = file.read(1) > 0
        for name, mask in (("mask", clean), ("spoiled mask", spoiled(clean))):
            plain = geopandas.GeoSeries(plain_skeleton(mask, file.transform), crs=file.crs)
            for method, lines in (("plain skeleton", plain), ("trace", traced(mask, file, "roads", folder).geometry)):
                figures = compare_roads(lines.to_crs(UTM_LAS_VEGAS).to_numpy(), labelled)
                print(f"{name}, {method}:", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))
    labels = geopandas.read_file(data / "buildings.geojson")
    with rasterio.open(data / "buildings_image.tif") as file:
        mask = rasterize(labels.geometry, file.shape, transform=file.transform)
        found = traced(mask, file, "buildings", folder).to_crs(labels.crs)
    ious = [(found.intersection(x).area / found.union(x).area).max() for x in labels.geometry]
    print(f"Buildings: {len(labels)} labelled, {ndimage.label(mask)[1]} patches, {len(found)} traced")
    print(f"Matched at IoU 0.5: {sum(x > 0.5 for x in ious)}; median IoU {np.median(ious):.3f}")
    print(f"Area: {100 * (found.area.sum() / labels.area.sum() - 1):+.1f} %")


def dense_towns(data: Path, folder: Path) -> None:
    """xBD's footprints, many of which touch, drawn as masks in the pixels of their images."""
    counts = []
    for path in sorted(data.rglob("*post_disaster.json")):
        if shapes := [shapely.from_wkt(each["wkt"]) for each in json.loads(path.read_text())["features"]["xy"]]:
            mask = rasterize(shapes, (1024, 1024), dtype="uint8")
            imsave(folder / "mask.png", mask, check_contrast=False)
            found = map_traced(folder / "mask.png", "buildings", folder / "traced.gpkg")["figures"]["buildings"]
            counts.append((len(shapes), ndimage.label(mask)[1], found["value"]))
    labelled, patches, found = np.array(counts).T
    print(f"xBD, {len(counts)} scenes: {labelled.sum()} labelled, {patches.sum()} patches, {found.sum()} traced")
    print(f"Sum of errors by scene: patches {abs(patches - labelled).sum()}, traced {abs(found - labelled).sum()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
        main(root / "spacenet", Path(scratch))
        dense_towns(root / "xbd" / "post_1024", Path(scratch))
