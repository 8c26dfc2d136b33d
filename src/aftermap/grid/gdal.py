"""The one place where rasters are opened."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

# GDAL's default block cache is a share of the machine's memory, which would grow with the scene.
_BLOCK_CACHE_BYTES = 128 * 2**20
# Before an address, this opens the raster as placed by its control points.
WARPED = "WARPED:"
_changing = threading.RLock()
# One for each open raster: the size of the block cache before the first of them.
_cache_sizes: list[int] = []


@contextmanager
def open_raster(path: str | Path, mode: str = "r", **profile: Any) -> Iterator[Any]:
    """Safe on any thread, but the dataset must stay on the one that opened it."""
    import rasterio

    # The shortcut for a whole PNG gives arbitrary pixels, and no error, for a file that is cut short.
    # Unsigned, GDAL never looks for credentials, at an instance-metadata address or elsewhere.
    options = rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM="NO", AWS_NO_SIGN_REQUEST="YES")
    if isinstance(path, str) and path.startswith(WARPED):
        from aftermap.grid.warping import warped

        with open_raster(path.removeprefix(WARPED)) as stored, warped(stored) as placed:
            yield placed
        return
    with _process_settings(), options, rasterio.open(path, mode, **profile) as dataset:
        yield dataset
    if mode == "w" and dataset.driver == "GTiff":
        _require_whole(Path(path), sparse=any(key.lower() == "sparse_ok" for key in profile))


def zipped_address(path: str | Path, chain: Sequence[str]) -> str:
    """What GDAL opens for a member of an archive. `chain` names the archives inside it that lead there, then it."""
    address = str(path)
    for name in chain:
        address = f"/vsizip/{{{address}}}/" + name.replace("\\", "/").removeprefix("./")
    return address


def _require_whole(path: Path, *, sparse: bool) -> None:
    """GDAL writes much as it closes a file, when rasterio no longer reports errors. A lost block reads as no data."""
    from rasterio.errors import RasterioError

    size = path.stat().st_size
    with suppress(RasterioError), open_raster(path) as dataset:
        (height, width), tag = dataset.block_shapes[0], dataset.get_tag_item
        bands = dataset.indexes if dataset.profile.get("interleave") == "band" else [1]
        blocks = product(bands, range(-(-dataset.width // width)), range(-(-dataset.height // height)))
        spans = (
            [int(tag(f"BLOCK_{what}_{col}_{row}", "TIFF", bidx=band) or 0) for what in ("OFFSET", "SIZE")]
            for band, col, row in blocks
        )
        if all((sparse or length) and start + length <= size for start, length in spans):
            return
    raise OSError("it was cut short; the disk may be full")


@contextmanager
def _process_settings() -> Iterator[None]:
    """The block cache and the warning filters belong to the process, so no thread may restore them for itself."""
    from rasterio.env import get_gdal_config, set_gdal_config
    from rasterio.errors import NotGeoreferencedWarning

    with _changing:
        if ("ignore", None, NotGeoreferencedWarning, None, 0) not in warnings.filters[:1]:
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
        _cache_sizes.append(_cache_sizes[0] if _cache_sizes else get_gdal_config("GDAL_CACHEMAX"))
        if len(_cache_sizes) == 1:
            set_gdal_config("GDAL_CACHEMAX", _BLOCK_CACHE_BYTES)
    try:
        yield
    finally:
        with _changing:
            before = _cache_sizes.pop()
            if not _cache_sizes:
                set_gdal_config("GDAL_CACHEMAX", before)


def gdal_cause(error: BaseException) -> str:
    """GDAL's own words, which rasterio chains behind a general message."""
    while error.__cause__:
        error = error.__cause__
    return str(error)
