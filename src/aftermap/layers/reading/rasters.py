"""Reading a raster file: its grid, its bands and its role."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from aftermap.core.text import listing, suggest
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import WGS84, parse_crs
from aftermap.layers.raster import Band, Raster
from aftermap.layers.reading import cells
from aftermap.layers.reading.formats import NOT_A_LAYER, RASTER_SUFFIXES, NotALayerError, vrt_members
from aftermap.layers.reading.names import cues, telling_name, words
from aftermap.layers.reading.notes import WORLDPOP, Notes
from aftermap.layers.reading.radar import looks_like_decibels, looks_like_power, polarisation
from aftermap.layers.reading.raster_meanings import MEANINGS, plain
from aftermap.layers.reading.scene import NO_VALID_CELL, Scene
from aftermap.layers.reading.units import STATE_CRS, fits_degrees, settle_crs
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import ROLES

_FEATURE_ROLES = ("buildings", "roads", "facilities", "shelters", "places", "zones", "area")
_PLAIN_ROLES = ("dem", "burn", "shaking", "forest_loss", "tree_cover")


def read_raster(source: Source) -> Raster:
    from rasterio.errors import RasterioError

    path, notes = Path(source.path), Notes(source)
    if path.suffix.lower() == ".vrt" and (absent := [file.name for file in vrt_members(path) if not file.is_file()]):
        raise notes.error(f"refers to {listing(absent)}, which cannot be found on this machine.")
    opened = False
    try:
        with open_raster(path) as dataset:
            opened = True
            return _layer(dataset, notes)
    except RasterioError as error:
        if not opened and path.suffix.lower() not in RASTER_SUFFIXES:
            raise NotALayerError(NOT_A_LAYER) from error
        raise notes.error(f"cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error


def _layer(dataset: Any, notes: Notes) -> Raster:
    source, name = notes.source, telling_name(Path(notes.source.path))
    if not dataset.count:
        raise NotALayerError("files that hold several rasters are not read yet; save the one you need as a GeoTIFF")
    if source.role in _FEATURE_ROLES:
        raise notes.error(f"is a raster, but a {source.role} layer must be features, such as GeoJSON or GeoPackage.")
    if any("complex" in dtype for dtype in dataset.dtypes):
        raise notes.error("holds complex numbers. Use a terrain-corrected backscatter product.")
    grid, bands = _grid(dataset, notes), _bands(dataset, notes)
    samples, fills = [], set()
    for band in bands:
        values, band_fills = cells.sample(dataset, band.index, nodata=source.nodata)
        # Thinned, so that a scene of many bands stays small.
        samples.append(values[:: max(values.size // 200_000, 1)] * band.scale + band.offset)
        fills |= band_fills
    # An all-dry mask whose no-data value is 0 cannot be told from an empty file.
    if not any(values.size for values in samples):
        raise notes.error(NO_VALID_CELL)
    scene = Scene(dataset, notes, name, grid, bands, samples, fills)
    role = source.role
    if role is None:
        role, evidence = _recognise(scene)
        notes.recognised(role, evidence, name)
    meaning = MEANINGS.get(role or "", plain)(scene)
    role = meaning.pop("role", role)
    worldpop = role == "population" and re.search(r"world ?pop|\bppp\b", words(f"{name} {dataset.tags()}"))
    return Raster(
        path=source.path, grid=grid, **meaning, **notes.layer_fields(role, name, WORLDPOP if worldpop else None)
    )


def _grid(dataset: Any, notes: Notes) -> Grid:
    transform = dataset.transform
    if transform.is_identity and (dataset.gcps[0] or dataset.rpcs):
        raise notes.error(
            "is placed only by control points, so nothing can be measured on it. "
            "Warp it to a map grid first, as with gdalwarp -t_srs EPSG:4326."
        )
    crs = settle_crs(dataset.crs.to_wkt() if dataset.crs else None, notes)
    size = notes.source.pixel_size_m
    if crs is None and (transform.is_identity or size):
        if size is None:
            notes.warn(
                "has no georeferencing, so it is measured in pixels. State pixel_size_m in event.toml for areas."
            )
        return Grid(dataset.shape, pixel_size_m=size)
    if transform.is_identity or transform.is_degenerate:
        raise notes.error("has a CRS, but no origin and cell size to place it by. Export it again as a GeoTIFF.")
    a, b, c, d, e, f = tuple(transform)[:6]
    cols, rows = np.array([[0.5, dataset.width - 0.5]]), np.array([[0.5], [dataset.height - 0.5]])
    x, y = a * cols + b * rows + c, d * cols + e * rows + f
    in_degrees = fits_degrees(x.min(), y.min(), x.max(), y.max())
    if crs is None:
        # A small grid of metres fits the range of degrees too; its cells give it away.
        if not in_degrees or abs(transform.determinant) > 0.3**2:
            raise notes.error(f"has no CRS, and its coordinates do not look like degrees. {STATE_CRS}")
        notes.assume("has no CRS; its coordinates fit longitude and latitude, and are taken as WGS84.")
        crs = WGS84
    elif parse_crs(crs).is_geographic and np.abs(y).max() > 90.001:
        raise notes.error(f"its CRS is in degrees, but its latitudes reach {np.abs(y).max():,.6g}. {STATE_CRS}")
    return Grid(dataset.shape, (a, b, c, d, e, f), crs)


def _bands(dataset: Any, notes: Notes) -> list[Band]:
    """Every band but transparency, or the one that `layer` picks."""
    stated = () if notes.source.nodata is None else (notes.source.nodata,)
    bands = []
    for at, index in enumerate(dataset.indexes):
        scale, offset = float(dataset.scales[at]), float(dataset.offsets[at])
        if (scale, offset) == (1, 0):
            tags = {name.lower(): value for name, value in (dataset.tags() | dataset.tags(index)).items()}
            try:
                scale, offset = float(tags.get("scale_factor", 1)), float(tags.get("add_offset", 0))
            except ValueError:
                raise notes.error("its scale_factor or add_offset tag is not a number.") from None
        if dataset.colorinterp[at].name != "alpha" or dataset.count == 1:
            bands.append(Band(index, dataset.descriptions[at] or "", scale, offset, stated))
    if wanted := notes.source.layer:
        picked = [band for band in bands if wanted in (band.name, str(band.index))]
        if not picked:
            raise notes.error(f"has no band '{wanted}'. {suggest(wanted, (x.name or str(x.index) for x in bands))}")
        return picked[:1]
    return bands


def _recognise(scene: Scene) -> tuple[str | None, str | None]:
    """The role, and the evidence for it."""
    if (tagged := scene.dataset.tags().get("AFTERMAP_ROLE")) in ROLES:
        return tagged, None
    if any(polarisation(band.name) for band in scene.bands):
        return "sar", None
    described = scene.bands[0].name if len(scene.bands) == 1 else ""
    named = cues(f"{scene.name} {described}".strip())
    if named & {"other_measure", "negated"}:
        return None, None
    if role := _by_name(named, scene):
        return role, "its name"
    if "int" in scene.dataset.dtypes[0] and len(scene.bands) >= 3 and not named & {"flood_depth", "population"}:
        return "optical", "its bands"
    decibels = all(map(looks_like_decibels, scene.samples))
    power = len(scene.bands) == 2 and all(map(looks_like_power, scene.samples))
    if len(scene.bands) <= 2 and (decibels or power) and "flood_depth" not in named:
        return "sar", "its values"
    if "flood" in named and not named & {"buildings", "roads", "flood_depth", "not_observed", "permanent_water"}:
        return "flood", "its name"
    return None, None


def _by_name(named: frozenset[str], scene: Scene) -> str | None:
    """Files are often named after the event too, so 'flood' is the weakest cue unless the cells are classes."""
    values = scene.samples[0]
    classes = len(scene.bands) == 1 and np.unique(values).size <= 5 and bool((values == np.round(values)).all())
    if classes and (masks := [role for role in ("not_observed", "permanent_water") if role in named]):
        return masks[0]
    if "flood_depth" in named:
        # The codes of depth classes are not metres.
        return None if re.search(r"\b(class\w*|categor\w+)\b", words(scene.name)) else "flood_depth"
    if classes and "flood_extent" in named:
        return "flood"
    if "population" in named:
        return "population"
    if classes and "flood" in named and not named & {"buildings", "roads"}:
        return "flood"
    return next((role for role in (*_PLAIN_ROLES, "sar", "optical") if role in named), None)
