"""xBD tiles in the release's layout: buildings, the two cell tables, the class mask and an image."""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import shapely
from PIL import Image, ImageDraw
from shapely.geometry import mapping

from aftermap.core.files import atomic_path, write_text

SIDE = 1024
CLASSES = ("no-damage", "minor-damage", "major-damage", "destroyed", "unclassified")


@dataclass(frozen=True)
class Building:
    outline: Any
    # An index into CLASSES.
    grade: int
    area_m2: float

    @property
    def severe(self) -> bool:
        return self.grade in (2, 3)


@dataclass(frozen=True)
class Tile:
    id: str
    disaster_type: str
    gsd: float
    buildings: list[Building]
    image: Path | None = None

    def cells(self, count: int) -> list[dict[str, Any]]:
        """Row by row. A building counts where its centroid lies, and its area is split by clipping."""
        step, cells = SIDE / count, []
        middles = shapely.get_coordinates(shapely.centroid([each.outline for each in self.buildings]))
        homes = (middles // step).clip(0, count - 1).tolist()
        for number in range(count * count):
            row, col = divmod(number, count)
            tally = Counter(each.grade for each, home in zip(self.buildings, homes, strict=True) if home == [col, row])
            parts = shapely.intersection([each.outline for each in self.buildings], _square(row, col, step))
            areas = (shapely.area(parts) * self.gsd**2).tolist()
            classified, severe = tally.total() - tally[4], tally[2] + tally[3]
            points = sum(grade * tally[grade] for grade in range(4))
            cells.append(
                {
                    "cell_id": f"Q{number}" if count == 2 else f"G{number:02}",
                    "row": row,
                    "col": col,
                    "building_count": tally.total(),
                    "classified_building_count": classified,
                    "severe_count": severe,
                    "severe_pct": round(100 * severe / classified, 2) if classified else 0.0,
                    "severe_area_m2": round(
                        math.fsum(area for area, each in zip(areas, self.buildings, strict=True) if each.severe), 4
                    ),
                    "total_area_m2": round(math.fsum(areas), 4),
                    "severity_score": round(points / (3 * classified), 4) if classified else None,
                    "dominant_damage": CLASSES[max(range(4), key=tally.__getitem__)] if classified else "none",
                    **{name.replace("-", "_"): tally[grade] for grade, name in enumerate(CLASSES)},
                }
            )
        return cells

    def mask(self) -> Image.Image:
        mask = Image.new("L", (SIDE, SIDE))
        for each in self.buildings:
            for part in shapely.get_parts(each.outline) if each.grade < 4 else ():
                ImageDraw.Draw(mask).polygon(list(part.exterior.coords), fill=each.grade + 1)
        return mask


def real_tile(labels: Path) -> Tile:
    document = json.loads(labels.read_bytes())
    # Which resolution the release stores is unknown. Neither this nor `gsd` is the true size of a pixel.
    gsd, buildings = document["metadata"]["pan_resolution"], []
    for feature in document["features"]["xy"]:
        outline = shapely.make_valid(shapely.from_wkt(feature["wkt"]), method="structure", keep_collapsed=False)
        grade = CLASSES.index(feature["properties"]["subtype"].replace("un-", "un"))
        buildings.append(Building(outline, grade, round(outline.area * gsd**2, 4)))
    image = labels.parent.parent / "images" / f"{labels.stem}.png"
    name, kind = labels.stem.removesuffix("_post_disaster"), document["metadata"]["disaster_type"]
    return Tile(name, kind, gsd, buildings, image if image.is_file() else None)


def drawn_tile(name: str, grades: tuple[int, ...], chance: random.Random) -> Tile:
    """Forty oblong houses, each on a plot of its own. Some straddle the lines between cells."""
    buildings = []
    for number, plot in enumerate(chance.sample(range(15 * 15), 40)):
        x, y = 48 + 64 * (plot % 15), 48 + 64 * (plot // 15)
        width, height = (chance.randrange(11, 50, 2) for _ in range(2))
        grade = grades[number] if number < len(grades) else chance.choice(grades)
        buildings.append(Building(shapely.box(x, y, x + width, y + height), grade, width * height / 4))
    return Tile(name, "wind", 0.5, buildings)


def write_tile(root: Path, tile: Tile) -> dict[str, dict[str, Any]]:
    """The path entries, by label."""
    folder = Path("source_assets", "xbd_damage", tile.id)
    tables = {
        "building_damage_xy": [(each.outline, _properties(each)) for each in tile.buildings],
        **{
            label: [(_square(cell["row"], cell["col"], SIDE / count), cell) for cell in tile.cells(count)]
            for label, count in (("quadrants_2x2", 2), ("grid_4x4", 4))
        },
    }
    paths = {label: folder / f"{label}.geojson" for label in tables}
    paths |= {label: folder / f"{label}.png" for label in ("post_disaster", "post_target")}
    (root / folder).mkdir(parents=True, exist_ok=True)
    for label, rows in tables.items():
        features = [{"type": "Feature", "geometry": mapping(shape), "properties": row} for shape, row in rows]
        collection = {"type": "FeatureCollection", "gsd_m_per_px": tile.gsd, "features": features}
        write_text(root / paths[label], json.dumps(collection))
    mask = tile.mask()
    with atomic_path(root / paths["post_target"]) as path:
        mask.save(path, "PNG", compress_level=1)
    with atomic_path(root / paths["post_disaster"]) as path:
        if tile.image:
            path.write_bytes(tile.image.read_bytes())
        else:
            mask.point(lambda code: 60 + 45 * code).save(path, "PNG", compress_level=1)
    return {label: {"label": label, "path": path.as_posix(), "exists": True} for label, path in paths.items()}


def _square(row: int, col: int, step: float) -> Any:
    return shapely.box(col * step, row * step, (col + 1) * step, (row + 1) * step)


def _properties(building: Building) -> dict[str, Any]:
    middle = building.outline.centroid
    return {
        "subtype": CLASSES[building.grade].replace("unc", "un-c"),
        "area_m2": building.area_m2,
        "centroid_x": round(middle.x, 2),
        "centroid_y": round(middle.y, 2),
        "damage_score": building.grade if building.grade < 4 else None,
        "is_severe": building.severe,
    }
