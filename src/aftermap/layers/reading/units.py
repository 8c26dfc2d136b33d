"""Units and reference systems that rasters and features state in the same way."""

import pyproj

from aftermap.grid.lonlat import parse_crs
from aftermap.layers.reading.names import length_unit_in, metres_per
from aftermap.layers.reading.notes import Notes

STATE_CRS = 'State the CRS in event.toml, as in crs = "EPSG:32633".'
_DEEPEST_PLAUSIBLE_M = 30


def settle_crs(own: str | None, notes: Notes) -> str | None:
    """The stated CRS, else the file's. None if neither places it on the Earth."""
    stated = notes.source.crs
    if stated:
        if not _on_earth(stated):
            raise notes.error(f"'{stated}' is not a known map CRS. {STATE_CRS}")
        if own and _on_earth(own) and not parse_crs(own).equals(parse_crs(stated), ignore_axis_order=True):
            notes.assume(f"read in {stated}, as stated, in place of its own {parse_crs(own).name}.")
        return stated
    return own if own and _on_earth(own) else None


def _on_earth(crs: str) -> bool:
    try:
        parsed = parse_crs(crs)
    except pyproj.exceptions.CRSError:
        return False
    # GeoPackage writes "Undefined geographic SRS" for none.
    return (parsed.is_geographic or parsed.is_projected) and not parsed.name.lower().startswith("undefined")


def fits_degrees(west: float, south: float, east: float, north: float) -> bool:
    return west >= -180.001 and east <= 360.001 and south >= -90.001 and north <= 90.001


def depth_in_metres(notes: Notes, *, tagged: str | None, name: str) -> float:
    """Metres per stored unit: as stated, else as tagged, else as named, else 1."""
    unit = notes.source.unit or tagged or length_unit_in(name)
    if unit is None:
        notes.assume("depths carry no unit and are taken as metres.")
        return 1.0
    factor = metres_per(unit)
    if factor is None:
        raise notes.error(f'\'{unit}\' is not a unit of depth. State unit = "m", "cm", "mm" or "ft" in event.toml.')
    if factor != 1:
        why = "as stated" if notes.source.unit else "as tagged" if tagged else "as named"
        notes.assume(f"depths are in {unit}, {why}, and are converted to metres.")
    return factor


def check_depths(low: float, high: float, notes: Notes) -> None:
    if high > _DEEPEST_PLAUSIBLE_M:
        notes.warn(
            f"depths reach {high:,.6g} m, which is implausible. They may be centimetres, water levels or a no-data "
            'value: state unit = "cm" or nodata in event.toml.'
        )
    if low < 0:
        notes.warn(f"has depths below zero, down to {low:,.6g} m; they count as dry.")
