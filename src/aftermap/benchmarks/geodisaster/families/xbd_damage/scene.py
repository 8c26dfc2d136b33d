"""The declared files of one xBD tile."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from aftermap.benchmarks.geodisaster.calls import Files
from aftermap.benchmarks.geodisaster.handles import Card, Entry, Refusal

Row = dict[str, Any]
GRADES = ("no-damage", "minor-damage", "major-damage", "destroyed")
SEVERE = GRADES[2:]
UNCLASSIFIED = "unclassified"
TILE = 1024
# The first match in an entry's label and file name decides.
_PARTS = (
    ("buildings", ("building_damage_xy", "damage_polygons_xy")),
    ("lon/lat buildings", ("building_damage_lnglat", "damage_polygons_geo")),
    ("grid", ("grid_4x4",)),
    ("quadrants", ("quadrant",)),
    ("mask", ("post_target",)),
)
_NUMBERS = (
    *("area_m2", "building_count", "classified_building_count", "severe_count", "severe_area_m2", "severity_score"),
    *("no_damage", "minor_damage", "major_damage", "destroyed", "unclassified"),
)


@dataclass(frozen=True)
class Scene:
    card: Card
    files: Files

    def entry(self, part: str) -> Entry | None:
        return {_part_of(entry): entry for entry in self.card.declared}.get(part)

    def required(self, part: str) -> Entry:
        if (entry := self.entry(part)) is None:
            raise Refusal(f"no {part} file is declared in the lineage of {self.card.handle}.", "missing_dependency")
        return entry

    @property
    def id(self) -> str:
        path = self.required("buildings").path
        folders = PurePosixPath(path).parts[:-1]
        if "xbd_damage" not in folders[:-1]:
            raise Refusal(f"{path} does not lie in a scene's folder under xbd_damage.")
        return folders[folders.index("xbd_damage") + 1]

    def stated(self, key: str) -> Any:
        """From the metadata of the first input card that has it."""
        found = ((card.fields.get("metadata") or {}).get(key) for card in self.card.lineage)
        return next(filter(None, found), None)

    def table(self, part: str) -> tuple[Mapping[str, Any], list[Row]]:
        """A GeoJSON file, and the properties of its features."""
        entry = self.required(part)
        path = self.files.open(entry)
        try:
            document = json.loads(path.read_bytes())
            rows = [dict(feature.get("properties") or {}) for feature in document["features"]]
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise Refusal(f"{entry.path} is not a whole GeoJSON feature collection ({error}).") from error
        for row in rows:
            for key in _NUMBERS:
                if not isinstance(row.get(key), int | float | None):
                    raise Refusal(f"{entry.path}: `{key}` holds {row[key]!r}, which is not a number.")
        return document, rows

    def buildings(self) -> tuple[Any, list[Row]]:
        """The stored pixel size, and the buildings."""
        document, rows = self.table("buildings")
        for row in rows:
            if row.get("subtype") in (None, "", "un-classified"):
                row["subtype"] = UNCLASSIFIED
            if row["subtype"] not in (*GRADES, UNCLASSIFIED):
                raise Refusal(f"{self.required('buildings').path}: {row['subtype']!r} is no xBD damage class.")
        return document.get("gsd_m_per_px"), rows

    def mask_histogram(self) -> list[int]:
        from PIL import Image

        entry = self.required("mask")
        path = self.files.open(entry)
        try:
            with Image.open(path) as image:
                codes = np.asarray(image)
        except (OSError, ValueError, SyntaxError) as error:
            raise Refusal(f"{entry.path} is not a whole image ({error}).") from error
        if codes.shape != (TILE, TILE):
            raise Refusal(f"{entry.path} must be one channel of {TILE} x {TILE} pixels, not of shape {codes.shape}.")
        counts = [int(np.count_nonzero(codes == code)) for code in range(len(GRADES) + 1)]
        if sum(counts) != codes.size:
            raise Refusal(f"{entry.path} holds codes other than 0 to 4.")
        return counts


def area_of(rows: Iterable[Row], decimals: int = 4) -> float:
    # Not sum(): since Python 3.12 it compensates, and may round otherwise than the reference answers did.
    return round(reduce(lambda total, row: total + (row.get("area_m2") or 0), rows, 0.0), decimals)


def _part_of(entry: Entry) -> str | None:
    text = f"{entry.label} {PurePosixPath(entry.path).name}".lower()
    return next((part for part, cues in _PARTS if any(cue in text for cue in cues)), None)
