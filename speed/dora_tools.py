"""DORA's ten heaviest tools against their published methods, in CPU time: python speed/dora_tools.py [TOOL ...]

A job is one call on a scene without georeferencing and one on a scene in UTM. Cold is a fresh `Space` for each call;
warm is the same call again, with its files already parsed. Neither side pays for imports or for starting a process.
"""

import gc
import json
import math
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import dora_plain as plain
import dora_scene as scene
import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import rasterio
import shapely
from affine import Affine

from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect

SIDE, PIXEL_M, PLACES, REPEATS = 1024, 0.5, 300, 5
Arguments = dict[str, Any]


def jobs_in(folder: Path, crs: str | None, seed: int) -> dict[str, Arguments]:
    """Layers and graphs are made by the baseline, so ours reads files that it did not write."""
    random = np.random.default_rng(seed)
    transform = Affine(PIXEL_M, 0, 500_000, 0, -PIXEL_M, 4_100_000) if crs else Affine.identity()

    def made(name: str) -> Path:
        (folder / name).mkdir(parents=True)
        return folder / name

    def raster(name: str, cells: np.ndarray) -> str:
        png = not crs and cells.dtype == np.uint8
        path = made(name) / ("mask.png" if png else "raster.tif")
        profile = ({} if png else {"compress": "lzw"}) | ({"crs": crs, "transform": transform} if crs else {})
        with rasterio.open(path, "w", width=SIDE, height=SIDE, count=1, dtype=cells.dtype, **profile) as file:
            file.write(cells, 1)
        return str(path)

    damage, roads = raster("damage", scene.building_mask(random, SIDE)), raster("roads", scene.road_mask(random, SIDE))
    floods = [raster(f"flood{date}", mask) for date, mask in enumerate(scene.flood_masks(random, SIDE))]
    heights = raster("heights", 50 + 10 * scene.smooth_noise(random, SIDE, 20))
    outlining = {"mask_path": damage, "classes": [1, 2, 3, 4], "pixel_size_m": PIXEL_M}
    buildings = plain.vectorize(made("buildings"), **outlining)["vector_path"]
    water = plain.vectorize(made("water"), floods[1], [1], PIXEL_M)["vector_path"]
    lines = plain.road_centerline_extraction(made("lines"), roads)["centerline_path"]
    graph = plain.build_graph(made("graph"), lines)["graph_path"]
    rows, cols = random.integers(0, SIDE, (2, PLACES))
    places = gpd.GeoDataFrame(
        {"id": range(PLACES), "name": [f"Place {at}" for at in range(PLACES)], "pixel_row": rows, "pixel_col": cols},
        geometry=shapely.points(*(transform @ (cols + 0.5, rows + 0.5))),
        crs=crs,
    )
    points = plain.write_layer(places, made("places") / "places.geojson")
    sample = {"image_path": damage, "row": "<item.properties.pixel_row>", "col": "<item.properties.pixel_col>"}
    return {
        "vec.raster_stats": {"vector_path": buildings, "raster_path": heights},
        "tool.loop": {
            "calls": [{"call": "ras.sample_point", "args": sample}],
            "loop_over": json.loads(places.to_json())["features"],
        },
        "report.extract_evidence": {"trajectory": [{"call": "seg.flood", "obs": {"mask_path": x}} for x in floods]},
        "vec.road_centerline_extraction": {"mask_path": roads},
        "vec.graph_shortest_path": {"graph_path": graph, **across_town(graph)},
        "vec.intersect": {"vector_a_path": buildings, "vector_b_path": water, "pixel_size_m": PIXEL_M},
        "ras.vectorize": outlining,
        "vec.point_in_polygon": {"points_path": points, "polygons_path": buildings},
        "vec.nearest": {"vector_a_path": points, "vector_b_path": buildings, "pixel_size_m": PIXEL_M},
        "vec.build_graph": {"centerline_path": lines},
    }


def across_town(path: str) -> Arguments:
    graph = nx.read_graphml(path)
    graph.remove_edges_from([(u, v) for u, v, damaged in graph.edges(data="damaged") if damaged])
    joined = max(nx.connected_components(graph), key=len)
    pixels = sorted((json.loads(graph.nodes[node]["xy_json"]) for node in joined), key=lambda xy: (sum(xy), xy))
    return {"start": [each + 3 for each in pixels[0]], "end": [each - 3 for each in pixels[-1]]}


def contents(path: str) -> Any:
    if path.endswith(".csv"):
        return pd.read_csv(path).to_dict("records")
    if path.endswith(".graphml"):
        graph = nx.read_graphml(path)
        return [list(graph.nodes(data=True)), list(graph.edges(data=True))]
    layer = plain.read_aware(path)
    outlines = [shapely.get_coordinates(each).tolist() for each in layer.geometry.normalize()]
    table = layer.drop(columns=["geometry", "pixel_transform"], errors="ignore")
    return {"crs": str(layer.crs), "rows": table.to_dict("records"), "outlines": outlines}


def differences(ours: Any, theirs: Any, where: str) -> Iterator[str]:
    """Over all that the baseline gives, the contents of its files included."""
    if isinstance(theirs, str) and Path(theirs).is_absolute() and isinstance(ours, str):
        yield from differences(contents(ours), contents(theirs), where)
    elif isinstance(theirs, dict) and isinstance(ours, dict):
        for key, value in theirs.items():
            yield from differences(ours.get(key, "nothing"), value, f"{where}.{key}")
    elif isinstance(theirs, list | tuple) and isinstance(ours, list | tuple) and len(ours) == len(theirs):
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{where}[{at}]")
    elif ours != theirs:
        # A mean of float32 cells depends on the order in which they are added.
        tolerance = 1e-5 if where.endswith(".mean") else 1e-12
        numbers = isinstance(ours, Real) and isinstance(theirs, Real)
        if not numbers or not math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=1e-6):
            yield f"{where}: {str(ours)[:200]} against {str(theirs)[:200]}"


def timed(work: Callable[[], Any]) -> float:
    gc.collect()
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(tool: str, arguments: Arguments, inputs: Path, out: Path) -> tuple[list[float], list[str]]:
    """Median seconds of the baseline, ours cold and ours warm; and what differs."""
    out.mkdir(parents=True)
    baseline = partial(plain.PLAIN[tool], out, **arguments)

    def fresh() -> Callable[[], Any]:
        return partial(DoraDialect(Space(Path(tempfile.mkdtemp(dir=out)), [inputs])).call, tool, arguments)

    faults = list(differences(fresh()(), baseline(), tool))
    # Otherwise either side's time would include sweeps over the imported libraries' objects.
    gc.freeze()
    rounds = [(timed(baseline), timed(ours := fresh()), timed(ours)) for _ in range(REPEATS)]
    return [median(seconds) for seconds in zip(*rounds, strict=True)], faults


def main(tools: list[str]) -> int:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    ratios, faults = [], []
    with tempfile.TemporaryDirectory() as name:
        inputs, out = Path(name, "inputs"), Path(name, "out")
        scenes = [jobs_in(inputs / str(seed), crs, seed) for seed, crs in enumerate((None, "EPSG:32636"))]
        print("| Tool | Published method, ms | Cold, ms | Times faster | Warm, times faster | Equal |")
        print("|---|--:|--:|--:|--:|---|")
        for tool in tools:
            measured = [measure(tool, jobs[tool], inputs, out / tool / str(at)) for at, jobs in enumerate(scenes)]
            theirs, cold, warm = 1000 * np.mean([seconds for seconds, _ in measured], axis=0)
            found = [fault for _, each in measured for fault in each[:3]]
            faults += found
            ratios.append((theirs / cold, theirs / warm))
            figures = f"{theirs:,.0f} | {cold:,.0f} | {theirs / cold:.1f} | {theirs / warm:.1f}"
            print(f"| `{tool}` | {figures} | {'NO' if found else 'yes'} |", flush=True)
    cold, warm = (geometric_mean(each) for each in zip(*ratios, strict=True))
    print(f"| Geometric mean | | | **{cold:.1f}** | {warm:.1f} | |", *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(plain.PLAIN)))
