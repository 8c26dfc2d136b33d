"""A raster against a baseline, cell by cell: differences, ratios and z-scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import shapely

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DECIBELS, DISPLAY, DNBR, LINEAR_POWER, NORMAL_ROLES, UNCALIBRATED, YEAR
from aftermap.perception.baselines import choose_baseline, season_doubts
from aftermap.perception.computed import first_band_notes, require_one_measure, write_computed
from aftermap.spatial.cell_units import factor_between
from aftermap.spatial.resampling import read_on

How: TypeAlias = Literal["difference", "drop", "ratio", "z_score"]
# With fewer dates than this, a standard deviation is uncertain by more than a quarter.
_STEADY_DATES = 10


@dataclass(frozen=True)
class Comparison:
    """`used` has, for each baseline that counts: its position, its band, and the factor to the raster's unit."""

    card: Card
    how: How
    used: tuple[tuple[int, int, float], ...]
    min_dates: int
    warnings: tuple[str, ...]


def against_baseline(values: Floats, baseline: Iterable[Floats], how: How, *, min_dates: int = 2) -> Floats:
    """Against the mean of the dates on which each cell has a value. A z-score uses their sample deviation."""
    count, mean, squares = np.zeros((3, *values.shape))
    for date in baseline:
        known = ~np.isnan(date)
        count += known
        step = np.where(known, date - mean, 0)
        mean += step / np.maximum(count, 1)
        squares += step * np.where(known, date - mean, 0)
    mean[count == 0] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        if how == "ratio":
            return np.where(mean > 0, values / mean, np.nan)
        if how == "z_score":
            usable = (count >= min_dates) & (squares > 0)
            return np.where(usable, (values - mean) / np.sqrt(squares / (count - 1)), np.nan)
    return mean - values if how == "drop" else values - mean


def comparison_of(
    raster: Card, baseline: Sequence[Card], how: How, *, same_season: bool, season_days: float, min_dates: int
) -> Comparison:
    if not baseline:
        raise NotApplicableError(f"{raster.name}: there is no baseline to compare it with.")
    for card in (raster, *baseline):
        _require_measurements(card)
    if how == "ratio" and raster.unit == DECIBELS:
        raise InputError("A ratio of decibels means nothing: their difference is already a ratio of powers.")
    chosen = choose_baseline(raster, baseline, same_season=same_season, season_days=season_days)
    used = tuple((n, _band_like(raster, baseline[n]), factor_between(baseline[n].unit, raster.unit)) for n in chosen)
    doubts = season_doubts(raster, [baseline[n] for n in chosen], season_days=season_days)
    years = {(baseline[n].date or "")[:4] for n in chosen}
    if same_season and baseline[0].role not in NORMAL_ROLES and len(years) < min_dates:
        doubts.append(
            f"The baseline of {raster.name} spans only {counted(len(years), 'year')}, which is no normal: "
            "the difference may be ordinary variation, or a change of land use."
        )
    if how == "z_score":
        if baseline[0].role in NORMAL_ROLES:
            raise NotApplicableError("A normal holds means but no spread, so it gives no z-score. Use a difference.")
        if len(used) < min_dates:
            raise NotApplicableError(
                f"A z-score needs {min_dates} baseline dates (min_baseline_dates), and there are {len(used)}."
            )
        if len(used) < _STEADY_DATES:
            doubts.append(f"The z-scores rest on only {len(used)} baseline dates, so they are rough.")
    role, unit = f"{raster.role or 'value'}_{how}", raster.unit if how in ("difference", "drop") else None
    if role == "nbr_drop":
        role, unit = "burn", DNBR
    card = replace(raster, name=f"{how.replace('_', '-')} in {raster.name}", role=role, unit=unit, bands=("",))
    return Comparison(card, how, used, min_dates, tuple(doubts))


def compare(
    raster: Raster, baseline: Sequence[Raster], comparison: Comparison, path: Path, *, runner: Runner = IN_PROCESS
) -> Raster:
    used = [(baseline[n], band, factor) for n, band, factor in comparison.used]
    dates = listing((_dated(layer) for layer, _, _ in used), limit=6)
    against = f"the mean of {counted(len(used), 'layer')} ({dates})" if len(used) > 1 else dates
    notes = [f"{_dated(raster)} is compared with {against}.", *first_band_notes(raster)]
    for layer in (layer for layer, _, _ in used if layer.grid != raster.grid):
        if "people" in (raster.unit, layer.unit) or "population" in (raster.role, layer.role):
            raise InputError(
                f"{layer.title}: is on another grid than {raster.title}, and counts of people are never resampled. "
                "Compare their sums by zone, with zonal_statistics."
            )
        if not shapely.intersection(layer.grid.outline(), raster.grid.outline()).area:
            raise InputError(f"{layer.title}: does not overlap {raster.title}.")
        notes.append(f"{layer.title} is resampled to the grid of {raster.title}.")
    compute = partial(_compare_tile, raster, used, comparison.how, comparison.min_dates)
    compared = write_computed(raster, comparison.card, compute, path, runner)
    return compared.noting(assumptions=dict.fromkeys(notes), warnings=comparison.warnings)


def _dated(layer: Raster) -> str:
    date = (layer.date or "").replace("--", "month ")
    return layer.title if date in layer.title else f"{layer.title} ({date})"


def _require_measurements(card: Card) -> None:
    require_one_measure(card)
    if card.legend or card.unit == YEAR or card.role == "land_cover":
        raise InputError(f"{card.name}: holds classes, which cannot be subtracted. Compare their footprints instead.")
    if card.unit in (DISPLAY, UNCALIBRATED):
        raise NotApplicableError(f"{card.name}: is uncalibrated, so a change in its values says nothing of the ground.")
    if card.unit == LINEAR_POWER:
        raise InputError(f"{card.name}: is in linear power. Put it in decibels first, with derive_raster.")


def _band_like(raster: Card, other: Card) -> int:
    name = raster.bands[0] if raster.bands else ""
    if name in other.bands:
        return other.bands.index(name)
    if raster.role == "sar" and name and other.bands[0]:
        raise NotApplicableError(f"{other.name}: has no {name} band, and polarisations cannot be compared.")
    return 0


def _compare_tile(
    raster: Raster, used: Sequence[tuple[Raster, int, float]], how: How, min_dates: int, tile: Tile
) -> Floats:
    baseline = (read_on(layer, raster.grid, tile, band).astype(float) * factor for layer, band, factor in used)
    return against_baseline(raster.read(tile), baseline, how, min_dates=min_dates)
