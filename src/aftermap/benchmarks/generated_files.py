"""What the miniatures and the suite's scenes write their made-up data with."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from aftermap.core.files import atomic_path
from aftermap.grid.gdal import open_raster


def write_geotiff(path: Path, bands: NDArray[Any], names: tuple[str, ...] = (), **profile: Any) -> None:
    """`bands` has the shape (band, row, column)."""
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with (
        atomic_path(path) as unfinished,
        open_raster(unfinished, "w", driver="GTiff", dtype=bands.dtype, **shape, **profile) as dataset,
    ):
        dataset.write(bands)
        if names:
            dataset.descriptions = names


def feature(kind: str, coordinates: Any, **properties: Any) -> dict[str, Any]:
    return {"type": "Feature", "properties": properties, "geometry": {"type": kind, "coordinates": coordinates}}
