"""What the miniature's scenes hold: boxes of cells on one grid."""

from dataclasses import dataclass
from typing import Any

from pyproj import Transformer

SIZE, CELL_M = 96, 0.8
CRS, WEST, NORTH = "EPSG:32628", 220_000.0, 3_168_000.0
TRANSFORM = (CELL_M, 0.0, WEST, 0.0, -CELL_M, NORTH)
# Gold steps name files as another machine had them, as the real ones do.
RECORDED_ROOT = "/recorded/data"
_Colour = tuple[int, int]


@dataclass(frozen=True)
class Box:
    row: int
    col: int
    height: int
    width: int
    label: int = 1

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def area_m2(self) -> float:
        return round(self.cells * CELL_M**2, 2)

    @property
    def centre(self) -> tuple[float, float]:
        return self.row + self.height / 2, self.col + self.width / 2

    @property
    def middle_cell(self) -> tuple[int, int]:
        return self.row + self.height // 2, self.col + self.width // 2

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    @property
    def ring(self) -> list[tuple[int, int]]:
        """Its corners as (row, col), closed."""
        top, left, bottom, right = self.row, self.col, self.row + self.height, self.col + self.width
        return [(top, left), (bottom, left), (bottom, right), (top, right), (top, left)]


@dataclass(frozen=True)
class Picture:
    # From images/. A PNG has no georeferencing.
    path: str
    # Red holds each box's label in the shades of this model's stand-in. Green and blue are only for the eye.
    model: str
    boxes: tuple[Box, ...]
    green_blue: _Colour = (90, 70)

    @property
    def recorded(self) -> str:
        return f"{RECORDED_ROOT}/images/{self.path}"

    @property
    def entry(self) -> dict[str, Any]:
        placed = {"spatial_coordinate_system": CRS} if self.path.endswith(".tif") else {}
        shown = {"image_path": self.path, "modality": "optical", "pixel_size_m": CELL_M}
        return shown | placed | {"band_info": ["R", "G", "B"]}


@dataclass(frozen=True)
class Mask:
    """What a `seg.*` tool should find. `value` replaces the boxes' labels."""

    name: str
    boxes: tuple[Box, ...]
    value: int | None = None

    @property
    def path(self) -> str:
        return f"tasks/gold_masks/{self.name}"

    @property
    def recorded(self) -> str:
        return f"{RECORDED_ROOT}/{self.path}"


def on_map(row: float, col: float) -> tuple[float, float]:
    return WEST + col * CELL_M, NORTH - row * CELL_M


def lon_lat(row: float, col: float) -> tuple[float, float]:
    return Transformer.from_crs(CRS, "EPSG:4326", always_xy=True).transform(*on_map(row, col))


def area_of(boxes: tuple[Box, ...]) -> float:
    return round(sum(box.area_m2 for box in boxes), 2)


def cells_of(boxes: tuple[Box, ...]) -> int:
    return sum(box.cells for box in boxes)


# No two boxes of a mask touch. Labels: 1 intact, 2 partially damaged, 3 totally destroyed.
CLINIC, SCHOOL, MARKET = Box(8, 30, 10, 14, 2), Box(56, 10, 20, 24, 3), Box(8, 8, 10, 10, 1)
BUILDINGS = (
    *(MARKET, Box(30, 8, 8, 8, 1), Box(8, 60, 12, 12, 1), Box(80, 80, 8, 8, 1)),
    *(CLINIC, Box(30, 30, 8, 10, 2)),
    *(SCHOOL, Box(30, 60, 8, 8, 3), Box(56, 56, 10, 12, 3), Box(80, 40, 6, 10, 3)),
)
PLACES = {"Town Market": ("market", MARKET), "North Clinic": ("clinic", CLINIC), "Old School": ("school", SCHOOL)}
PLACES_FILE = "town/places.geojson"
_STANDING = tuple(Box(box.row, box.col, box.height, box.width) for box in BUILDINGS)
TOWN = Picture("town/pre.tif", "building_damage", _STANDING), Picture("town/post.tif", "building_damage", BUILDINGS)
TOWN_MASK = Mask("town_damage.tif", BUILDINGS)

RIVER, BANK, POND = Box(0, 0, SIZE, 12), Box(20, 12, 40, 30), Box(70, 60, 10, 15)
VALLEY = (
    Picture("valley/pre.tif", "water", (RIVER,), (200, 140)),
    Picture("valley/post.tif", "water", (RIVER, BANK, POND), (200, 140)),
)
VALLEY_MASK = Mask("valley_flood.tif", (BANK, POND), 255)
# The ground rises eastward from 0, by this much in each column.
DEM_FILE, RISE_M = "valley/dem.tif", 0.25

# One cell wide, so each is its own centreline. Labels: 1 intact, 3 debris blocked.
OPEN_ROAD, BLOCKED_ROAD = Box(24, 10, 1, 71, 1), Box(64, 20, 1, 51, 3)
_CLEAR_ROADS = (OPEN_ROAD, Box(BLOCKED_ROAD.row, BLOCKED_ROAD.col, 1, BLOCKED_ROAD.width))
PASS = (
    Picture("pass/pre.tif", "road_damage", _CLEAR_ROADS, (170, 170)),
    Picture("pass/post.tif", "road_damage", (OPEN_ROAD, BLOCKED_ROAD), (170, 170)),
)
PASS_MASK = Mask("pass_roads.tif", (OPEN_ROAD, BLOCKED_ROAD))

FLOWS = {"t1": Box(10, 30, 20, 15), "t2": Box(10, 25, 60, 30), "t3": Box(10, 25, 70, 32)}
BEFORE_ERUPTION = Picture("multi_temp/volcano_t0.tif", "lava", ())
ERUPTION = {t: Picture(f"multi_temp/volcano_{t}.tif", "lava", (box,), (80, 0)) for t, box in FLOWS.items()}
LAVA_MASKS = {t: Mask(f"volcano_lava_{t}.tif", (box,), 255) for t, box in FLOWS.items()}

FERRY = Box(40, 50, 10, 36)
SHIPS = (Box(10, 10, 4, 12), Box(20, 60, 4, 10), FERRY, Box(70, 14, 6, 14), Box(84, 60, 4, 12))
HARBOUR = Picture("harbour/post.png", "isaid", SHIPS, (230, 240))
HARBOUR_MASK = Mask("harbour_ships.png", SHIPS, 255)

PICTURES = (*TOWN, *VALLEY, *PASS, BEFORE_ERUPTION, *ERUPTION.values(), HARBOUR)
MASKS = (TOWN_MASK, VALLEY_MASK, PASS_MASK, *LAVA_MASKS.values(), HARBOUR_MASK)
# Paths from tasks/, each with whether it is on the map or in pixels.
FLOOD_POLYGON, FERRY_POLYGON = "gold_polygons/valley_flood.geojson", "gold_polygons/harbour_ferry.geojson"
POLYGONS = {FLOOD_POLYGON: (BANK, True), FERRY_POLYGON: (FERRY, False)}
