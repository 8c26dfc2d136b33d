"""Sentinel-1 samples, with answers from plain code that shares nothing with the tools. Known water is made up."""

import shutil
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
from affine import Affine
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from aftermap.benchmarks.generated_files import write_geotiff
from aftermap.benchmarks.geodisaster.families.sen1_flood.chains import CHAINS
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.core.files import atomic_path
from aftermap.grid.gdal import open_raster

_REAL_CHIPS = ("India_900498", "Spain_7370579")
_METHOD = "s1_min_backscatter_otsu_v1"
_TOTALS, _PATCH = "flood_percentage flood_area_m2", "largest_component_area_m2 largest_component_centroid"
_OVERLAP = "overlap_pixels outside_reference_pixels overlap_pct_of_flood outside_reference_pct_of_flood"
_OUTLINES = "polygon_geometry_generated polygon_count largest_component_bbox top_3_grid_cells"
_FLAGS = "prediction_mask_generated visualization_generated"
_QUESTIONS = {
    "A": (
        "How much of the chip is flooded, in how many patches, and where?",
        f"{_TOTALS} component_count {_PATCH} grid_4x4",
    ),
    "B": ("Turn the flood into polygons and describe the largest.", f"flood_area_m2 {_PATCH} {_OUTLINES}"),
    "C": ("Is the flood concentrated in one part of the chip?", "top_3_grid_cells concentration_score spatial_pattern"),
    "D": ("How much of the predicted flood is already known water?", f"{_TOTALS} {_OVERLAP} {_PATCH}"),
    "E": (
        "Produce the full flood diagnostic with mask, polygons and picture.",
        f"{_TOTALS} component_count {_PATCH} {_OUTLINES} grid_4x4 {_OVERLAP} {_FLAGS}",
    ),
}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}


def write_samples(root: Path, real: Path | None, seed: int) -> list[SampleTask]:
    tasks = []
    for number, name in enumerate(_REAL_CHIPS):
        source = real / "sen1floods11" / "S1Hand" / f"{name}_S1Hand.tif" if real else None
        source = source if source and source.is_file() else None
        chip = name if source else f"Generated_{number + 1}"
        sar, water = (f"source_assets/sen1_flood/{chip}/{chip}_{part}.tif" for part in ("S1Hand", "JRCWaterHand"))
        if source:
            with atomic_path(root / sar) as partial:
                shutil.copyfile(source, partial)
        else:
            _write(root / sar, _generated(seed, number), Affine(9e-5, 0, 10 + number, 0, -9e-5, 40), np.nan)
        with open_raster(root / sar) as file:
            bands, transform = file.read(), file.transform
        known = np.zeros(bands.shape[1:], np.uint8)
        known[:, : known.shape[1] // 3], known[:2] = 1, 255
        _write(root / water, known[None], transform, 255)
        facts = _facts(bands, transform, known == 1)
        for letter, (question, fields) in _QUESTIONS.items():
            cards = {"sar_chip_1": _card("sar_chip", "primary", "s1_image", sar)}
            if letter in "DE":
                cards["water_reference_1"] = _card("water_reference", "known_water_reference", "jrc_water", water)
            expected = {"prediction_method": _METHOD} | {key: facts[key] for key in fields.split()}
            parts = {key: {"type": _TYPES[type(value)]} for key, value in expected.items()}
            schema = {"type": "object", "properties": parts, "required": list(parts), "additionalProperties": False}
            chain = CHAINS[f"sen1_flood/{letter}"]
            tasks.append(SampleTask(f"sen1_flood/{chip}/{letter}", question, schema, cards, chain, expected))
    return tasks


def _card(kind: str, role: str, label: str, path: str) -> dict[str, Any]:
    paths = {"rasters": [{"path": path, "label": label, "exists": True, "optional": False}]}
    return {"handle": f"{kind}_1", "type": kind, "description": kind.replace("_", " "), "role": role, "paths": paths}


def _generated(seed: int, number: int) -> Any:
    """A river, or a lake in one corner, under speckle and beside a strip of no data."""
    rows, cols = np.indices((66, 70))
    water = np.hypot(rows - 8, cols - 60) < 8 if number else abs(cols - 25 - 10 * np.sin(rows / 9)) < 7
    bands = np.random.default_rng([seed, number]).normal(0, 1.8, (2, 66, 70)) - [[[9]], [[16]]] - 11 * water
    bands[1, -3:] = np.nan
    return bands.astype(np.float32)


def _write(path: Path, bands: Any, transform: Affine, nodata: float) -> None:
    write_geotiff(path, bands, crs="EPSG:4326", transform=transform, nodata=nodata)


def _threshold(scores: Any) -> Any:
    edges = np.linspace(float(scores.min()), float(scores.max()), 257).astype(np.float32)
    counts = np.bincount(np.searchsorted(edges[1:-1], scores, side="right"), minlength=256).astype(float)
    centres = (edges[:-1] + edges[1:]) / 2

    def separation(k: int) -> Any:
        gap = np.average(centres[:k], weights=counts[:k]) - np.average(centres[k:], weights=counts[k:])
        return counts[:k].sum() * counts[k:].sum() * gap**2

    return centres[max(range(1, 256), key=separation) - 1]


def _patches(flood: Any) -> Any:
    """The patch of each flooded cell, from the graph of touching cells."""
    rows, cols = np.nonzero(flood)
    index = np.full(np.add(flood.shape, 2), -1)
    index[rows + 1, cols + 1] = np.arange(len(rows))
    others = np.array([index[rows + 1 + down, cols + 1 + right] for down, right in ((0, 1), (1, -1), (1, 0), (1, 1))])
    links = np.nonzero(others >= 0)[1], others[others >= 0]
    return connected_components(coo_array((np.ones(len(links[0])), links), shape=(len(rows),) * 2), directed=False)[1]


def _facts(bands: Any, transform: Affine, known: Any) -> dict[str, Any]:
    score = np.minimum(bands[0], bands[1])
    valid = np.isfinite(score)
    flood = score <= _threshold(score[valid])
    (rows, cols), patch, total = np.nonzero(flood), _patches(flood), int(flood.sum())
    largest = patch == np.bincount(patch).argmax()
    xs, ys = (
        (transform.c + transform.a * np.arange(flood.shape[1] + 1)),
        (transform.f + transform.e * np.arange(len(flood) + 1)),
    )
    measure = pyproj.Geod(ellps="WGS84").polygon_area_perimeter
    areas = np.array([abs(measure(xs[[0, 1, 1, 0]], ys[[row, row, row + 1, row + 1]])[0]) for row in range(len(flood))])
    down, across, inside = rows[largest], cols[largest], int(known[flood].sum())
    cells = _cells(flood, valid)
    most = max(cell["flood_pixels"] for cell in cells) / total
    order = sorted(cells, key=lambda cell: (cell["flood_percentage"], cell["flood_pixels"], cell["cell_id"]))
    centre = (xs[across].mean() + transform.a / 2, ys[down].mean() + transform.e / 2)
    box = (xs[across.min()], ys[down.max() + 1], xs[across.max() + 1], ys[down.min()])
    return {
        "flood_percentage": round(100 * total / int(valid.sum()), 6),
        "flood_area_m2": round(float(areas[rows].sum()), 3),
        **dict.fromkeys(("component_count", "polygon_count"), int(patch.max()) + 1),
        "largest_component_area_m2": round(float(areas[down].sum()), 3),
        "largest_component_centroid": [round(round(float(value), 8), 6) for value in centre],
        "largest_component_bbox": [round(round(float(value), 8), 6) for value in box],
        "grid_4x4": cells,
        "top_3_grid_cells": order[:-4:-1],
        "concentration_score": round(most, 6),
        "spatial_pattern": "dispersed" if most < 0.5 else "localized",
        "overlap_pixels": inside,
        "outside_reference_pixels": total - inside,
        "overlap_pct_of_flood": round(100 * inside / total, 6),
        "outside_reference_pct_of_flood": round(100 * (total - inside) / total, 6),
        **dict.fromkeys(("polygon_geometry_generated", *_FLAGS.split()), True),
    }


def _cells(flood: Any, valid: Any) -> list[dict[str, Any]]:
    down, across = ([size * part // 4 for part in range(5)] for size in flood.shape)
    cells = []
    for row, col in product((1, 2, 3, 4), repeat=2):
        wet, seen = (
            int(each[down[row - 1] : down[row], across[col - 1] : across[col]].sum()) for each in (flood, valid)
        )
        cell = {"cell_id": f"R{row}_C{col}", "row": row, "col": col, "valid_pixels": seen, "flood_pixels": wet}
        cell["flood_percentage"] = round(100 * wet / max(seen, 1), 6)
        cells.append(cell | {"fraction_of_total_flood": round(wet / int(flood.sum()), 6)})
    return cells
