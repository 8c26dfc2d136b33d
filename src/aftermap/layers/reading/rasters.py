"""Reading a raster file: its grid, its bands and its role."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import WGS84, parse_crs
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Band, Raster
from aftermap.layers.reading import cells
from aftermap.layers.reading.control_points import needs_warping
from aftermap.layers.reading.dates import date_in_tags
from aftermap.layers.reading.formats import (
    NOT_A_LAYER,
    RASTER_SUFFIXES,
    NotALayerError,
    UnusableRasterError,
    vrt_members,
)
from aftermap.layers.reading.models import MODEL_TAG, legend_of_model_mask
from aftermap.layers.reading.names import cues, ems_issue, ems_mask, telling_name, words
from aftermap.layers.reading.notes import COPERNICUS_EMS, WORLDPOP, Notes
from aftermap.layers.reading.raster_meanings import MEANINGS, plain
from aftermap.layers.reading.raster_roles import recognise_raster
from aftermap.layers.reading.scene import NO_VALID_CELL, Scene
from aftermap.layers.reading.sizes import check_raster
from aftermap.layers.reading.slices import Slice, has_lonlat_axes, slices, variables
from aftermap.layers.reading.units import STATE_CRS, fits_degrees, settle_crs
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import NORMAL_ROLES

_FEATURE_ROLES = ("facilities", "shelters", "places", "zones", "area")
_CREDITS = {r"world ?pop|\bppp\b": WORLDPOP, r"\bhansen gfc\b": "Hansen/UMD/Google/USGS/NASA, CC BY 4.0"}


def read_rasters(source: Source) -> tuple[list[Layer], list[str]]:
    """A layer for each variable and date, and notes on those left out."""
    from rasterio.errors import RasterioError

    path, whole = Path(source.path), Notes(source)
    if path.suffix.lower() == ".vrt" and (absent := [file.name for file in vrt_members(path) if not file.is_file()]):
        raise whole.error(f"refers to {listing(absent)}, which cannot be found on this machine.")
    opened = False
    layers: list[Layer] = []
    try:
        with open_raster(path) as dataset:
            opened = True
            if not (names := variables(dataset)):
                layers = _placed_layers(dataset, Notes(source), whole)
        for name in _chosen(names, whole):
            with open_raster(Band(variable=name).address(source.path)) as dataset:
                try:
                    layers += _layers(dataset, Band(variable=name), Notes(source, name), whole)
                except InputError as problem:
                    if source.layer or source.role or len(names) == 1:
                        raise
                    whole.warn(f"'{name}' is passed over: {str(problem).partition(f'#{name}: ')[2] or problem}")
    except RasterioError as error:
        if not opened and path.suffix.lower() not in RASTER_SUFFIXES:
            raise NotALayerError(NOT_A_LAYER) from error
        raise whole.error(f"cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error
    if not layers and not source.skip_layers:
        raise whole.error(" ".join([NO_VALID_CELL, *whole.warnings[:3]]))
    return layers, whole.warnings


def read_zipped_raster(notes: Notes, whole: Notes, *, alone: bool) -> list[Layer]:
    """The only layer of an archive goes by the archive's name too."""
    from rasterio.errors import RasterioError

    try:
        with open_raster(Band(member=notes.member).address(notes.source.path)) as dataset:
            return _placed_layers(dataset, notes, whole, alias=telling_name(whole.path) if alone else "")
    except RasterioError as error:
        raise notes.error(f"cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error


def _placed_layers(dataset: Any, notes: Notes, whole: Notes, alias: str = "") -> list[Layer]:
    where = Band(member=notes.member)
    if not needs_warping(dataset, notes):
        return _layers(dataset, where, notes, whole, alias)
    where = replace(where, warped=True)
    with open_raster(where.address(notes.source.path)) as placed:
        return _layers(placed, where, notes, whole, alias)


def _chosen(names: list[str], notes: Notes) -> list[str]:
    source = notes.source
    if names and source.layer:
        if source.layer not in names:
            raise notes.error(f"has no variable '{source.layer}'. {suggest(source.layer, names)}")
        return [source.layer]
    names = [name for name in names if name not in source.skip_layers]
    if source.role and len(names) > 1:
        raise notes.error(
            f"holds the variables {listing(names)}. Pick one, as in --layer {source.role}={notes.title}#{names[0]}."
        )
    return names


def _layers(dataset: Any, where: Band, notes: Notes, whole: Notes, alias: str = "") -> list[Layer]:
    """`where` says how `dataset` is opened again."""
    source = whole.source
    check_raster(dataset, source.path)
    if not dataset.count:
        raise NotALayerError("files that hold several rasters are not read yet; save the one you need as a GeoTIFF")
    if source.role in _FEATURE_ROLES:
        raise notes.error(f"is a raster, but a {source.role} layer must be features, such as GeoJSON or GeoPackage.")
    if any("complex" in dtype for dtype in dataset.dtypes):
        raise notes.error("holds complex numbers. Use a terrain-corrected backscatter product.")
    opening: dict[str, Any] = {"variable": where.variable, "member": where.member, "warped": where.warped}
    grid, bands = _grid(dataset, notes), [replace(band, **opening) for band in _bands(dataset, notes)]
    name = _telling_name(dataset, notes)
    name = alias if cues(alias) and not cues(name) else name
    parts = slices(dataset, bands, notes)
    if source.date and len(parts) > 1:
        dates = listing((str(part.date) for part in parts), limit=6)
        parts = [part for part in parts if str(part.date).startswith(source.date)]
        if len(parts) != 1:
            raise notes.error(f"has dates of its own ({dates}), and {source.date} is not one of them.")
    read = [_layer(dataset, grid, part, name, notes.copy(), several=len(parts) > 1) for part in parts]
    # An all-dry mask whose no-data value is 0 cannot be told from an empty file.
    if not any(read):
        raise notes.error(NO_VALID_CELL, UnusableRasterError)
    if empty := [str(part.date) for part, layer in zip(parts, read, strict=True) if layer is None]:
        whole.warn(f"has no valid cell for {listing(empty, limit=6)}, left out.")
    return [layer for layer in read if layer]


def _layer(dataset: Any, grid: Grid, part: Slice, name: str, notes: Notes, *, several: bool) -> Raster | None:
    source = notes.source
    samples, fills = [], set()
    spread = cells.samples(dataset, [band.index for band in part.bands], nodata=source.nodata)
    for band, (values, band_fills) in zip(part.bands, spread, strict=True):
        # Thinned, so that a scene of many bands stays small.
        samples.append(values[:: max(values.size // 200_000, 1)] * band.scale + band.offset)
        fills |= band_fills
    if not any(values.size for values in samples):
        return None
    scene = Scene(dataset, notes, name, grid, part.bands, samples, fills, part.climatology)
    role = source.role
    if role is None:
        # A model's mask has the role that its card gave it, or none: its name may mislead.
        roleless = MODEL_TAG in dataset.tags() and "AFTERMAP_ROLE" not in dataset.tags()
        role, evidence = (None, None) if roleless else recognise_raster(scene)
        notes.recognised(role, evidence, name)
    elif part.climatology and f"{role}_normal" in NORMAL_ROLES:
        role = f"{role}_normal"
    if modelled := legend_of_model_mask(dataset.tags()):
        notes.assume(f"was made by the model {dataset.tags()[MODEL_TAG][:100]}, whose accuracy here is not known.")
        notes.source = replace(source, legend=source.legend or modelled)
    meaning = MEANINGS.get(role or "", plain)(scene)
    notes.source = source
    if part.bands[0].warped and meaning.pop("gap_value", None) is not None:
        notes.assumptions = [note for note in notes.assumptions if not re.search("no[- ]data", note)]
        notes.warn("its no-data cells cannot be told from the ground around it once warped, and count as not observed.")
    role = meaning.pop("role", role)
    about = words(f"{name} {part.bands[0].name} {dataset.tags()}")
    credit = next((credit for pattern, credit in _CREDITS.items() if re.search(pattern, about)), None)
    credit = COPERNICUS_EMS if ems_mask(name) else None if credit == WORLDPOP and role != "population" else credit
    date = f"--{part.date[5:7]}" if role in NORMAL_ROLES and part.date and part.date[4:5] == "-" else part.date
    # A raster of years has no one date, whatever its name holds.
    dated_by = "" if meaning.pop("date", name) is None else name
    fields = notes.layer_fields(role, dated_by, credit, date=date, tagged=date_in_tags(scene.tags))
    if several:
        fields["name"] += f"_{str(date).lstrip('-')}"
    return Raster(path=source.path, grid=grid, issue=ems_issue([name]), **meaning, **fields)


def _telling_name(dataset: Any, notes: Notes) -> str:
    """A NetCDF variable says what it is. The file's name speaks only for a file of one."""
    name, tags = telling_name(notes.path), dataset.tags(1)
    own = " ".join(tags.get(tag, "") for tag in ("NETCDF_VARNAME", "standard_name", "long_name")).strip()
    if dataset.driver != "netCDF":
        return name
    if notes.part or cues(own) - {"normal"}:
        return f"{own} normal" if "normal" in cues(name) else own
    return name


def _grid(dataset: Any, notes: Notes) -> Grid:
    transform = dataset.transform
    if transform.is_identity and (dataset.gcps[0] or dataset.rpcs):
        raise notes.error(
            "is placed only by control points or a sensor model, so nothing can be measured on it as it is. "
            "Warp it to a map grid first, as with gdalwarp -t_srs EPSG:4326.",
            UnusableRasterError,
        )
    crs = settle_crs(dataset.crs.to_wkt() if dataset.crs else None, notes)
    size = notes.source.pixel_size_m
    if crs is None and has_lonlat_axes(dataset):
        if transform.is_identity:
            raise notes.error("its latitudes and longitudes are not a regular grid. Regrid it first, as with gdalwarp.")
        notes.assume("has no CRS; its axes are longitude and latitude, and are taken as WGS84.")
        crs = WGS84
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
        scale = notes.source.scale or scale
        offset = offset if notes.source.offset is None else notes.source.offset
        if dataset.colorinterp[at].name != "alpha" or dataset.count == 1:
            bands.append(Band(index, dataset.descriptions[at] or "", scale, offset, stated))
    wanted = notes.source.layer
    if wanted and not notes.part and wanted != dataset.tags(1).get("NETCDF_VARNAME"):
        picked = [band for band in bands if wanted in (band.name, str(band.index))]
        if not picked:
            raise notes.error(f"has no band '{wanted}'. {suggest(wanted, (x.name or str(x.index) for x in bands))}")
        return picked[:1]
    return bands


def grid_and_bands(dataset: Any, notes: Notes) -> tuple[Grid, list[Band]]:
    return _grid(dataset, notes), _bands(dataset, notes)
