"""The bands of a layer that holds years: when forest was lost, or when ground was first built on."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from aftermap.core.arrays import Floats, Ints
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import listing
from aftermap.grid.tiles import Runner, Tile
from aftermap.impact.selection import ByYear
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features

_HANSEN_START = 2001
_MOST_YEARS = 250


@dataclass(frozen=True)
class Years:
    years: tuple[int, ...]
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self.years))

    def index(self, values: Floats) -> Ints:
        """The band of each value; -1 for any other year, for never, and for NaN."""
        years = np.array([*self.years, np.nan])
        place = np.searchsorted(years[:-1], values)
        return np.where(years[place] == values, place, -1)


def years_of(layer: Raster | Features, asked: ByYear, *, projected_from: int, runner: Runner) -> Years:
    if isinstance(layer, Raster):
        found = np.concatenate(list(runner.map(partial(_distinct, layer), runner.tiles(layer.grid.shape), "Years")))
    else:
        found = layer.rows[asked.column].to_numpy(dtype=float, na_value=np.nan)
    found = np.unique(found[found > 0])
    if (odd := (found % 1 != 0) | (found < 1000) | (found > 2200)).any() or len(found) > _MOST_YEARS:
        raise InputError(f"{layer.title}: holds {found[odd.argmax()]:g}, so its values are not calendar years.")
    if asked.first is not None and asked.last is not None and asked.first > asked.last:
        raise InputError(f"No year is both {asked.first} or later and {asked.last} or earlier.")
    held = found.astype(int).tolist()
    if layer.role == "built_up":
        return _epochs(layer.title, held, asked, projected_from)
    return _every_year(layer.title, held, asked, _HANSEN_START if layer.role == "forest_loss" else min(held, default=0))


def _distinct(raster: Raster, tile: Tile) -> Floats:
    return np.unique(raster.read(tile))[: _MOST_YEARS + 2]


def _every_year(title: str, held: list[int], asked: ByYear, start: int) -> Years:
    start, end = min([start, *held]), max([start, *held])
    first = max(asked.first or start, start)
    last = min(asked.last or max(first, end), first + _MOST_YEARS)
    # Where every recent year has some loss, the years after the last are plainly past the end of the record.
    ended = {end - 2, end - 1, end} <= set(held)
    if last < start or (ended and first > end):
        raise NotApplicableError(f"{title}: covers {start} to {end}, so it says nothing of the years asked for.")
    doubts = [f"{title}: begins in {start}, so earlier years are left out."] if (asked.first or start) < start else []
    if last > end:
        latest = f"its latest year is {end}" if held else "marks no year at all"
        doubts.append(f"{title}: {latest}. Later years count as zero, which holds only if the layer covers them.")
    return Years(tuple(range(first, last + 1)), (f"Affected means a year from {first} to {last}.",), tuple(doubts))


def _epochs(title: str, held: list[int], asked: ByYear, projected_from: int) -> Years:
    if not held:
        raise NotApplicableError(f"{title}: marks nothing as built.")
    first = held[0] + 1 if asked.first is None else asked.first
    last = projected_from - 1 if asked.last is None else asked.last
    years = [year for year in held if first <= year <= last]
    if not years:
        raise NotApplicableError(f"{title}: has no epoch from {first} to {last}. It holds {listing(held)}.")
    earlier = [year for year in held if year < years[0]]
    since = f"after {earlier[-1]} and" if earlier else "at any time"
    notes = [
        f"{title}: ground counts if it was first built on {since} by {years[-1]}. A band is the epoch's last year."
    ]
    doubts = []
    if projected := [year for year in years if year >= projected_from]:
        doubts.append(f"{title}: the figures include projections, for {listing(projected)} (projected_from_year).")
    elif asked.last is None and (left_out := [year for year in held if year > last]):
        notes.append(f"{title}: projections, for {listing(left_out)}, are left out (projected_from_year).")
    if asked.last is not None and asked.last > years[-1]:
        doubts.append(f"{title}: has no epoch {asked.last}, so the figures end in {years[-1]}.")
    return Years(tuple(years), tuple(notes), tuple(doubts))
