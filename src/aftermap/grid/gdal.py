"""The one place where rasters are opened."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# GDAL's default block cache is a share of the machine's memory, which would grow with the scene.
_BLOCK_CACHE_BYTES = 128 * 2**20


@contextmanager
def open_raster(path: str | Path, mode: str = "r", **profile: Any) -> Iterator[Any]:
    import rasterio
    from rasterio.errors import NotGeoreferencedWarning

    # The shortcut for a whole PNG gives arbitrary pixels, and no error, for a file that is cut short.
    options = rasterio.Env(GDAL_CACHEMAX=_BLOCK_CACHE_BYTES, GDAL_PNG_WHOLE_IMAGE_OPTIM="NO")
    with warnings.catch_warnings(), options:
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(path, mode, **profile) as dataset:
            yield dataset


def gdal_cause(error: BaseException) -> str:
    """GDAL's own words, which rasterio chains behind a general message."""
    while error.__cause__:
        error = error.__cause__
    return str(error)
