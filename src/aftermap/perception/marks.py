"""What a mask holds, and which of its cells mark roads or buildings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import listing, suggest
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.layers.reading.classes import hazard_class
from aftermap.layers.reading.names import cues, key, words
from aftermap.layers.vocabulary import BACKGROUND, EMS_GRADES, NOT_OBSERVED, XBD_GRADES

_MOST_VALUES = 100_000
_NO_DATA = 255
STATE_CLASSES = 'Name the marked ones with --class, or in event.toml, as in legend = { 0 = "background", 3 = "road" }.'


@dataclass(frozen=True)
class Contents:
    # Cells by value; of continuous data, only the least and greatest value of each tile.
    cells: dict[float, int]
    continuous: bool
    gaps: int


@dataclass(frozen=True)
class Marks:
    """The cells of `values`, or from `threshold` up. Where `numbered`, each value is a building of its own."""

    values: tuple[float, ...] = ()
    threshold: float | None = None
    numbered: bool = False
    unobserved: int = 0
    note: str = ""

    def read(self, mask: Raster, tile: Tile) -> NDArray[np.int32]:
        cells = mask.read(tile)
        marked = np.isin(cells, self.values) if self.threshold is None else cells >= self.threshold
        return np.where(marked, cells if self.numbered else 1, 0).astype(np.int32)


def contents_of(mask: Raster, runner: Runner) -> Contents:
    cells: dict[float, int] = {}
    continuous, gaps = False, 0
    for part in runner.map(partial(_tile_contents, mask), runner.tiles(mask.grid.shape), f"Reading {mask.title}"):
        continuous, gaps = continuous or part.continuous, gaps + part.gaps
        for value, count in part.cells.items():
            cells[value] = cells.get(value, 0) + count
    return Contents(dict(sorted(cells.items())), continuous, gaps)


def _tile_contents(mask: Raster, tile: Tile) -> Contents:
    cells = mask.read(tile)
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    gaps = cells.size - int(counts.sum())
    if len(values) > _MOST_VALUES or (values != np.round(values)).any():
        return Contents({float(values[0]): 0, float(values[-1]): 0}, True, gaps)
    return Contents(dict(zip(values.tolist(), counts.tolist(), strict=True)), False, gaps)


def marks_of(mask: Raster, what: str, classes: Sequence[str], runner: Runner) -> Marks:
    found = contents_of(mask, runner)
    values = set(found.cells)
    if found.continuous:
        if min(values) < 0 or max(values) > 1 or classes:
            raise InputError(f"{mask.title}: holds continuous values, {min(values):g} to {max(values):g}, not classes.")
        return Marks(threshold=0.5, unobserved=found.gaps, note=f"values from 0.5 up are taken as {what}")
    unseen: set[float] = {value for value, name in mask.legend.items() if hazard_class(name) == NOT_OBSERVED}
    numbered = False
    if classes:
        marked = {value for name in classes for value in _values_called(name, mask)}
    elif mask.legend:
        marked = {value for value, name in mask.legend.items() if _means(name, what)}
        if not marked:
            names = listing(dict.fromkeys(mask.legend.values()))
            raise InputError(f"{mask.title}: none of its classes ({names}) is {what}. {STATE_CLASSES}")
    else:
        marked = {value for value in values if value > 0}
        unseen = {value for value in values if value < 0}
        if marked == {1, _NO_DATA}:
            marked, unseen = {1}, unseen | {_NO_DATA}
        numbered = len(marked) > 1
        if numbered and (what != "buildings" or not (found.gaps or 0 in values)):
            raise unknown_values(mask, sorted(values), what)
        if marked and values == marked and not found.gaps:
            raise InputError(f"{mask.title}: every cell is marked, so there is no shape to trace.")
    if not marked & values:
        raise NotApplicableError(f"{mask.title}: marks no {what}.")
    shown = listing((mask.legend.get(int(value), f"{value:g}") for value in sorted(marked & values)), limit=6)
    return Marks(
        tuple(sorted(marked)),
        numbered=numbered,
        unobserved=found.gaps + sum(found.cells.get(value, 0) for value in unseen - marked),
        note="each value above 0 is taken as a building" if numbered else f"cells of {shown} are taken as {what}",
    )


def unknown_values(mask: Raster, values: Sequence[float], what: str) -> InputError:
    shown = listing((f"{value:g}" for value in values), limit=6)
    return InputError(f"{mask.title}: holds the values {shown}; which are {what} is not known. {STATE_CLASSES}")


def _means(name: str, what: str) -> bool:
    if what == "buildings" and key(name) in map(key, (*XBD_GRADES, *EMS_GRADES)):
        return True
    return what in cues(name) and not {"no", "not", "non", BACKGROUND} & set(words(name).split())


def _values_called(name: str, mask: Raster) -> list[float]:
    if name.isdecimal():
        return [int(name)]
    if values := [float(value) for value, own in mask.legend.items() if key(own) == key(name)]:
        return values
    advice = suggest(name, mask.legend.values()) if mask.legend else "It has no legend, so give a cell value."
    raise InputError(f"{mask.title}: has no class '{name}'. {advice}")
