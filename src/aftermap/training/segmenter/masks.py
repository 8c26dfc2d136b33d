"""Reading masks, and deciding which of their values are which class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.tiles import Tile
from aftermap.layers.vocabulary import BACKGROUND, DRY, UNAFFECTED_CLASS
from aftermap.perception.segmentation.card import NO_DATA
from aftermap.perception.segmentation.legends import HAZARD_ROLES

# What a cell reads as where the file itself marks it as having no data.
UNLABELLED = -(2**31)
# Added to a colour's number, to keep pure blue apart from the grey 255.
_COLOUR = 1 << 24
_MOST_UNNAMED = 32
# What the value 0 is called in a mask of each role.
_NOTHING = {"flood": DRY, "permanent_water": DRY} | dict.fromkeys((*HAZARD_ROLES, "built_up"), UNAFFECTED_CLASS)


def read_mask(path: Path, tile: Tile) -> NDArray[np.int32]:
    from rasterio.errors import RasterioError

    try:
        with open_raster(path) as dataset:
            bands = dataset.read(window=((tile.row, tile.row + tile.height), (tile.col, tile.col + tile.width)))
            nodata = dataset.nodata
    except RasterioError as error:
        raise InputError(f"{path}: cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error
    # Programs that rasterise shapes often mark their background of 0 as no data.
    missing = ~np.isfinite(bands[0]) | (bands[0] == (nodata or np.nan))
    values = np.where(missing, 0, bands[0])
    if (values % 1).any() or (len(bands) > 1 and bands.dtype != np.uint8):
        raise InputError(f"{path}: is no mask. A mask has one band of whole numbers, or a colour for each class.")
    codes = values.astype(np.int32)
    if len(bands) >= 3:
        return _coded(*bands[:3].astype(np.int32))
    codes[missing] = UNLABELLED
    return codes


def _coded(red: NDArray[np.int32], green: NDArray[np.int32], blue: NDArray[np.int32]) -> NDArray[np.int32]:
    return np.where((red == green) & (red == blue), red, _COLOUR | red << 16 | green << 8 | blue)


def mask_value(text: str) -> int:
    if re.fullmatch(r"#[\da-fA-F]{6}", text):
        return int(_coded(*np.array([[part] for part in bytes.fromhex(text[1:])], dtype=np.int32))[0])
    if not re.fullmatch(r"-?\d{1,9}", text):
        raise InputError(f"'{text}' is no mask value. Write a whole number, or a colour such as #ff0000.")
    return int(text)


def named_values(flags: Sequence[str]) -> dict[int, str]:
    named: dict[int, str] = {}
    for flag in flags:
        value, _, name = (part.strip() for part in flag.partition("="))
        if not name:
            raise InputError(f"--class {flag}: write it as VALUE=NAME, such as 1=flood.")
        if named.setdefault(mask_value(value), name) != name:
            raise InputError(f"--class {flag}: {value} has another name already.")
    return named


def _shown(values: Sequence[int]) -> str:
    return listing([f"#{value - _COLOUR:06x}" if value >= _COLOUR else value for value in values], limit=8)


@dataclass(frozen=True)
class Classes:
    # In the order of the model's channels.
    names: list[str]
    # Mask value to channel. Any other value is ignored.
    channels: dict[int, int]
    assumptions: list[str]

    def of(self, mask: NDArray[np.int32]) -> NDArray[np.uint8]:
        target = np.full(mask.shape, NO_DATA, dtype=np.uint8)
        for value, channel in self.channels.items():
            target[mask == value] = channel
        return target


def settle_classes(
    seen: Mapping[int, Path], named: Mapping[int, str], ignore: Sequence[int], role: str | None
) -> Classes:
    """`seen` holds each value found, with a file that has it. Values given one name become one class."""
    if both := sorted(set(named) & set(ignore)):
        raise InputError(f"{_shown(both)}: given to both --class and --ignore.")
    values = sorted({*seen, *named} - {UNLABELLED, *ignore})
    void = [x for x in values if x not in named and (x < 0 or (x == 255 and any(0 < y < 255 for y in values)))]
    assumptions = [f"Mask cells of {_shown(void)} are taken as unlabelled; --class names them."] if void else []
    values = [value for value in values if value not in void]
    unnamed = [value for value in values if value and value not in named]
    if unnamed and (set(named) - {0} or len(unnamed) > _MOST_UNNAMED):
        raise InputError(
            f"{seen[unnamed[0]]}: the masks hold {_shown(unnamed)}, which no class has. Add --class VALUE=NAME or "
            "--ignore VALUE. Masks that were saved as JPEG or resized smoothly must be made again."
        )
    nothing = _NOTHING.get(role or "", BACKGROUND)
    defaults = {x: role if role and len(unnamed) == 1 else f"class {_shown([x])}" for x in unnamed}
    name_of = {0: nothing, **defaults, **named}
    names = list(dict.fromkeys(name_of[value] for value in values))
    if not 2 <= len(names) <= NO_DATA:
        raise InputError(f"Training needs from 2 to {NO_DATA} classes, and the masks hold {listing(names)}.")
    if unnamed:
        assumptions.append(f"The classes are called {listing(names)}; --class VALUE=NAME names them.")
    return Classes(names, {value: names.index(name_of[value]) for value in values}, assumptions)
