"""Reading the grid.xml of a USGS ShakeMap."""

import re
from pathlib import Path

import numpy as np

from aftermap.core.text import suggest
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import WGS84
from aftermap.layers.raster import Band, Raster
from aftermap.layers.reading.cells import digest
from aftermap.layers.reading.dates import days_in
from aftermap.layers.reading.formats import NotALayerError, decode, read_bytes
from aftermap.layers.reading.notes import Notes
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import MMI

_UNITS = {"pctg": "%g", "cms": "cm/s", "ms": "m/s", "intensity": MMI}


def is_shakemap(path: Path) -> bool:
    return b"<shakemap_grid" in read_bytes(path, 4096)


def read_shakemap(source: Source) -> Raster:
    """One field, MMI unless `layer` picks another. The file is scanned as text, so no entity is ever expanded."""
    notes = Notes(source)
    if source.role not in (None, "shaking"):
        raise notes.error(f"is a ShakeMap, so it cannot be the {source.role} layer.")
    head, _, rest = decode(read_bytes(Path(source.path)))[0].partition("<grid_data>")
    body, closed, _ = rest.partition("</grid_data>")
    try:
        fields = {field["name"].upper(): field for field in _elements(head, "grid_field")}
        (extent,) = _elements(head, "grid_specification")
        shape = int(extent["nlat"]), int(extent["nlon"])
        west, east, south, north = (float(extent[name]) for name in ("lon_min", "lon_max", "lat_min", "lat_max"))
        nodes = np.loadtxt(body.splitlines(), ndmin=2) if closed and body.strip() else np.empty(0)
        columns = {name: nodes.reshape(*shape, len(fields))[..., int(x["index"]) - 1] for name, x in fields.items()}
        longitudes, latitudes = columns["LON"], columns["LAT"]
        width, height = ((east - west) % 360 or 360) / (shape[1] - 1), (north - south) / (shape[0] - 1)
    except (ValueError, LookupError, ZeroDivisionError):
        raise notes.error("is not a whole ShakeMap grid; it may be cut short or damaged.") from None
    off_x = (longitudes - west - width * np.arange(shape[1]) + 180) % 360 - 180
    off_y = latitudes - north + height * np.arange(shape[0])[:, None]
    if not (np.abs(off_x).max() < width / 2 and np.abs(off_y).max() < height / 2):
        raise notes.error("its nodes do not run west to east from the north, as its grid_specification says.")
    wanted = (source.layer or MMI).upper()
    if wanted not in fields:
        if not source.layer:
            raise NotALayerError("a ShakeMap grid without MMI; pick a field, as in --layer shaking=grid.xml#PGA")
        raise notes.error(f"has no field '{source.layer}'. {suggest(wanted, fields)}")
    if re.search(r"shakemap_event_type=.(SCENARIO|TEST)", head):
        notes.warn("is a scenario, not an earthquake that happened.")
    notes.assume(f"its {wanted} values are taken as cells centred on the nodes.")
    when = days_in(" ".join(event.get("event_timestamp", "") for event in _elements(head, "event")))
    grid = Grid(shape, (width, 0, west - width / 2, 0, -height, north + height / 2), WGS84)
    cells, unit = columns[wanted].astype(np.float32), fields[wanted].get("units", "")
    return Raster(
        path=source.path,
        grid=grid,
        cells=cells,
        bands=(Band(name=wanted),),
        unit=MMI if wanted == MMI else _UNITS.get(unit, unit or None),
        digest=digest(cells, grid),
        **notes.layer_fields("shaking", "", "USGS ShakeMap", date=next(iter(when), None)),
    )


def _elements(text: str, tag: str) -> list[dict[str, str]]:
    found = re.findall(rf"<{tag}\s([^<>]*)>", text)
    return [{name: value for name, _, value in re.findall(r"""\b(\w+)\s*=\s*(["'])(.*?)\2""", x)} for x in found]
