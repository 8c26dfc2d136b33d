"""Cutting a raster file into its variables and dates."""

import re
from dataclasses import dataclass
from typing import Any

from aftermap.layers.raster import Band
from aftermap.layers.reading.dates import axis_dates, date_in
from aftermap.layers.reading.notes import Notes

_MONTHLY_MEANS = re.compile(r"ymon(mean|avg)|climatolog", re.IGNORECASE)


@dataclass(frozen=True)
class Slice:
    """The bands of one date, or all of them."""

    bands: list[Band]
    date: str | None = None
    climatology: bool = False


def variables(dataset: Any) -> list[str]:
    """Of a NetCDF file with several, without the bounds of its axes."""
    names = [address.rpartition(":")[2] for address in dataset.subdatasets] if dataset.driver == "netCDF" else []
    return [name for name in names if not re.search(r"(^|[_/])(bnds|bounds|lat|lon|latitude|longitude)$", name)]


def has_lonlat_axes(dataset: Any) -> bool:
    units = {text.lower().replace("degrees", "degree") for name, text in dataset.tags().items() if "#units" in name}
    return dataset.driver == "netCDF" and {"degree_north", "degree_east"} <= units


def slices(dataset: Any, bands: list[Band], notes: Notes) -> list[Slice]:
    dates = _axis(dataset, bands, notes) if dataset.driver == "netCDF" else _described(bands)
    if dates is None:
        return [Slice(bands)]
    tags = " ".join(f"{name} {text}" for name, text in dataset.tags().items() if re.search("history|#clim|title", name))
    months = [date[-2:] if date.startswith("--") else date[5:7] for date in dict.fromkeys(dates)]
    marked = dates[0].startswith("--") or _MONTHLY_MEANS.search(f"{notes.title} {tags}")
    climatology = bool(marked and all(months) and len(set(months)) == len(months))
    if climatology:
        notes.assume("taken as a climatology: the usual value of each month.")
        dates = [date if date.startswith("--") else f"--{date[5:7]}" for date in dates]
    return [
        Slice([band for band, its in zip(bands, dates, strict=True) if its == date], date, climatology)
        for date in dict.fromkeys(dates)
    ]


def _described(bands: list[Band]) -> list[str] | None:
    dates = [date for band in bands if (date := date_in(band.name))]
    return dates if len(dates) == len(bands) and len(set(dates)) > 1 else None


def _axis(dataset: Any, bands: list[Band], notes: Notes) -> list[str] | None:
    tags = dataset.tags()
    for axis in re.findall(r"[^{},]+", tags.get("NETCDF_DIM_EXTRA", "")):
        units = tags.get(f"{axis}#units", "")
        if not (
            " since " in units or tags.get(f"{axis}#axis") == "T" or re.search("time|date|month|year", axis.lower())
        ):
            continue
        try:
            values = [float(dataset.tags(band.index)[f"NETCDF_DIM_{axis}"]) for band in bands]
        except (KeyError, ValueError):
            continue
        if "month" in axis.lower() and " since " not in units and set(values) <= set(range(1, 13)):
            return [f"--{int(value):02}" for value in values]
        steps = sorted(set(values))
        if dates := axis_dates(steps, units, tags.get(f"{axis}#calendar", "")):
            by_step = dict(zip(steps, dates, strict=True))
            return [by_step[value] for value in values]
        notes.warn(f"its time axis ('{units}') cannot be read, so it has no dates.")
    return None
