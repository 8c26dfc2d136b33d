"""Answers that name a GeoJSON file, scored by overlap."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely
from pyproj import Transformer
from shapely.affinity import affine_transform
from shapely.geometry import shape

from aftermap.benchmarks.dora.scoring.attempts import Attempt

_NOTHING = ("", "none", "null", "n/a", "na", "nan", "[]", "{}")
_LEAST_IOU = 0.5


@dataclass(frozen=True)
class Folders:
    """Where the files that answers name are looked for, as they may have moved since the run."""

    tasks: Path
    run: Path | None = None

    def find(self, given: str) -> Path | None:
        pieces = [piece for piece in re.split(r"[/\\]", given) if piece and not piece.endswith(":")]
        roots = [root for root in (self.tasks, self.run) if root]
        tails = (root.joinpath(*pieces[at:]) for at in range(len(pieces)) for root in roots)
        # Path.is_file raises on a name that is too long, such as inline GeoJSON.
        found = os.path.isfile
        return Path(given) if found(given) else next(filter(found, tails), None)


def overlaps(predicted: str, gold: str, folders: Folders) -> bool:
    """The published rule: the largest polygon of each file."""
    return predicted == gold or _files_overlap(predicted, gold, folders, whole=False)


def overlaps_strictly(predicted: str, gold: str, folders: Folders, attempt: Attempt) -> bool:
    """All polygons of each file, and the answer's file must be its own."""
    if attempt.is_gold or (_is_nothing(predicted) and _is_nothing(gold)):
        return True
    file, reference = folders.find(predicted), folders.find(gold)
    return not (file and reference and file.samefile(reference)) and _files_overlap(predicted, gold, folders, True)


def is_lost(gold: str, folders: Folders) -> bool:
    return not _is_nothing(gold) and folders.find(gold) is None


def _is_nothing(path: str) -> bool:
    return path.strip().lower() in _NOTHING


def _files_overlap(predicted: str, gold: str, folders: Folders, whole: bool) -> bool:
    if (gold_file := folders.find(gold)) is None:
        return False
    try:
        reference = json.loads(gold_file.read_bytes())
        expected = _polygons(reference, whole)
        if _is_nothing(predicted):
            return not expected
        if (file := folders.find(predicted)) is None:
            return False
        document = json.loads(file.read_bytes())
        given = _polygons(document, whole)
        if not given or not expected:
            return not given and not expected
        if grid := reference.get("dora_grid"):
            given = _on_grid(given, document, grid)
        first, second = (shapely.union_all([each.buffer(0) for each in side]) for side in (given, expected))
        union = first.union(second).area
        return union > 0 and first.intersection(second).area / union >= _LEAST_IOU
    except Exception:
        # As published: whatever goes wrong with an answer's file, the answer is wrong.
        return False


def _polygons(document: dict[str, Any], whole: bool) -> list[Any]:
    features = document.get("features", []) if document.get("type") == "FeatureCollection" else [document]
    is_bare = document.get("type") not in ("Feature", "FeatureCollection")
    geometries = features if is_bare else [feature.get("geometry") for feature in features]
    parts = [part for each in geometries if each for part in shapely.get_parts(shape(each))]
    if whole:
        parts = [inner for part in parts for inner in shapely.get_parts(part)]
    polygons = [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
    return polygons if whole or not polygons else [max(polygons, key=lambda polygon: polygon.area)]


def _on_grid(polygons: list[Any], document: dict[str, Any], grid: dict[str, Any]) -> list[Any]:
    """A file without a named CRS is in the grid's pixels."""
    name = ((document.get("crs") or {}).get("properties") or {}).get("name")
    if not name:
        a, b, c, d, e, f = grid["transform"][:6]
        return [affine_transform(polygon, [a, b, d, e, c, f]) for polygon in polygons]
    transformer = Transformer.from_crs(name, grid["crs"], always_xy=True)
    return list(shapely.transform(polygons, transformer.transform, interleaved=False))
