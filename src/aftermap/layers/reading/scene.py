"""An open raster, while its meaning is worked out."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.core.text import listing
from aftermap.grid.grid import Grid
from aftermap.layers.raster import Band
from aftermap.layers.reading import cells
from aftermap.layers.reading.formats import UnusableRasterError
from aftermap.layers.reading.notes import Notes

NO_VALID_CELL = "has no valid cell: every one is no data."


@dataclass(frozen=True)
class Scene:
    dataset: Any
    notes: Notes
    name: str
    grid: Grid
    bands: list[Band]
    # True values of some valid cells of each band, and the untagged no-data values met among them.
    samples: list[NDArray[np.float64]]
    fills: set[float]
    # Whether the file says that it holds the usual values of months.
    climatology: bool = False

    @property
    def tags(self) -> dict[str, str]:
        return self.dataset.tags() | self.dataset.tags(self.bands[0].index)

    @property
    def unit(self) -> str | None:
        return self.notes.source.unit or self.tagged_unit

    @property
    def is_float(self) -> bool:
        return "float" in self.dataset.dtypes[0]

    def unusable(self, problem: str) -> dict[str, Any]:
        """An error where its role was stated; otherwise the fields of a raster without a role."""
        if self.notes.source.role:
            raise self.notes.error(problem)
        self.notes.assumptions[:] = [note for note in self.notes.assumptions if ": taken as the " not in note]
        self.notes.warn(f"is not used: {problem}")
        return {"role": None, "bands": self.without(self.bands, self.fills), "unit": self.unit}

    @property
    def tagged_unit(self) -> str | None:
        index = self.bands[0].index
        tags = {name.lower(): value for name, value in self.tags.items()}
        return self.dataset.units[index - 1] or tags.get("units") or tags.get("unit") or None

    def only_band(self, role: str) -> Band:
        """Equal bands, as in a grey picture saved in colour, count as one."""
        if not all(np.array_equal(values, self.samples[0]) for values in self.samples[1:]):
            raise self.notes.error(
                f"has {len(self.bands)} different bands, and a {role} raster has one. "
                f"Pick it by number, as in --layer {role}={self.notes.title}#1."
            )
        return self.bands[0]

    def survey(self, band: Band, is_fill: Callable[[float], bool] = cells.is_usual_fill) -> cells.Survey:
        found = cells.survey(self.dataset, band.index, is_fill, nodata=self.notes.source.nodata)
        if found.empty:
            raise self.notes.error(NO_VALID_CELL, UnusableRasterError)
        return found

    def without(self, bands: list[Band], fills: Collection[float]) -> tuple[Band, ...]:
        """The bands with `fills` as no data, and the assumption noted."""
        if fills:
            values = listing((f"{fill:g}" for fill in sorted(fills)), joiner="or")
            self.notes.assume(f"cells of {values} are taken as no data, though the file does not say so.")
        return tuple(replace(band, nodata=(*band.nodata, *sorted(fills))) for band in bands)
