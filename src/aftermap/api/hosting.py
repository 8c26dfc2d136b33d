"""Readying the process to serve a session: where it writes, what its libraries may do, and its imports."""

import importlib
import os
import tempfile
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.confinement.libraries import restrict_libraries

# A native library that is first imported in a worker thread can hang on Windows while standard input is being read.
_HEAVY = (
    *("rasterio", "rasterio.features", "rasterio.warp", "geopandas", "exactextract", "scipy.ndimage"),
    *("scipy.optimize", "scipy.sparse.csgraph", "scipy.spatial", "matplotlib.backends.backend_agg", "PIL.Image"),
    *("aftermap.layers.reading.files", "aftermap.reports.maps.preview", "aftermap.reports.report"),
)


def prepare_process(folder: Path) -> None:
    """The cache and all scratch files go to the output folder, or to `AFTERMAP_CACHE`."""
    stated = os.environ.get("AFTERMAP_CACHE")
    # Hidden, so that it is not taken for layers where the output lies among the data.
    cache = Path(stated).expanduser().resolve() if stated else folder / ".cache"
    scratch = cache / "scratch"
    if not stated and any(x.is_symlink() for x in (cache, *cache.glob("*"))):
        raise InputError(f"{cache}: is or holds a link, so writing could not be kept to {folder}. Remove it.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be written: {error.strerror}. Give a folder with -o.") from error
    os.environ.update(AFTERMAP_CACHE=str(cache), CPL_TMPDIR=str(scratch), SQLITE_TMPDIR=str(scratch))
    os.environ.setdefault("MPLCONFIGDIR", str(cache / "matplotlib"))
    tempfile.tempdir = str(scratch)
    restrict_libraries()
    for name in _HEAVY:
        importlib.import_module(name)
