"""The Sen1Floods11 chips that the records declare and the release leaves out."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import httpx2
import numpy as np
from rasterio.errors import RasterioError

from aftermap.api.context import announce
from aftermap.benchmarks import origins
from aftermap.benchmarks.downloading import Downloader, client_with
from aftermap.benchmarks.geodisaster.records import Task
from aftermap.benchmarks.geodisaster.release import ASSETS
from aftermap.benchmarks.geodisaster.scope import entries_in
from aftermap.benchmarks.manifests import MISSING, Entry, plain_name, read_manifest
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, hash_file, write_json
from aftermap.grid.gdal import open_raster

BUCKET = "https://storage.googleapis.com/sen1floods11"
FOLDER = f"{ASSETS}/sen1_flood"
# The published hashes have not been seen, so those of the first sound copy are kept for later checks.
RECEIPT = f"{FOLDER}/installed.json"
_IN_BUCKET = "v1.1/data/flood_events/HandLabeled"
_RADAR, _WATER, _PORTABLE = "S1Hand", "JRCWaterHand", "S1Portable"
_KINDS = {kind.lower(): kind for kind in (_RADAR, _WATER, _PORTABLE)}
_NAME = re.compile(rf"([^/]+)_({'|'.join(_KINDS)})\.tif$", re.IGNORECASE)
_NODATA = -9999.0
_Fetch = Callable[[str, str, Path], None]


class _Lacking(InputError):
    """The source has no sound copy of one file. The others can still be had."""


@dataclass(frozen=True)
class ChipFile:
    # From the data root.
    path: str
    chip: str
    kind: str


@dataclass
class Outcome:
    declared: int
    installed: int = 0
    faults: dict[str, str] = field(default_factory=dict)


def chip_files(tasks: Iterable[Task]) -> list[ChipFile]:
    """A portable raster comes after the files that it is made from."""
    files = set()
    for task in (task for task in tasks if task.family == "sen1_flood"):
        for path in (entry.path for entry in entries_in(task.cards)):
            if found := _NAME.search(path):
                if not plain_name(path, f"Record {task.id}").startswith(f"{FOLDER}/"):
                    raise InputError(f"Record {task.id}: declares {path}, which is not under {FOLDER}.")
                files.add(ChipFile(path, found[1], _KINDS[found[2].lower()]))
    return sorted(files, key=lambda file: (file.chip, file.kind, file.path))


def verify(root: Path, files: list[ChipFile]) -> Outcome:
    receipt = read_manifest(root / RECEIPT) if (root / RECEIPT).is_file() else {}
    faults = {}
    for file in files:
        known = receipt.get(file.path)
        if fault := known.fault_of(root / file.path) if known else _raster_fault(root / file.path, file.kind):
            faults[file.path] = fault
    return Outcome(len(files), faults=faults)


def install(root: Path, files: list[ChipFile], source: str, cache: Path) -> Outcome:
    """`source` is the address of the bucket or of a mirror, a folder or a zip archive. It is opened only at need."""
    outcome = verify(root, files)
    receipt = read_manifest(root / RECEIPT) if (root / RECEIPT).is_file() else {}
    wanted = [file for file in files if file.path in outcome.faults]
    with ExitStack() as stack:
        fetch = stack.enter_context(_opened(source, cache)) if wanted else None
        for position, file in enumerate(wanted, 1):
            assert fetch
            announce(f"Sen1Floods11 file {position} of {len(wanted)}: {file.chip}")
            radar = [x for x in files if (x.chip, x.kind) == (file.chip, _RADAR) and x.path not in outcome.faults]
            try:
                _install_one(root, file, fetch, root / radar[0].path if radar else None, receipt.get(file.path))
            except _Lacking as error:
                outcome.faults[file.path] += f", and {error}"
            else:
                del outcome.faults[file.path]
                outcome.installed += 1
    if new := [root / x.path for x in files if x.path not in outcome.faults and x.path not in receipt]:
        receipt |= {x.relative_to(root).as_posix(): Entry(x.stat().st_size, hash_file(x)) for x in new}
        listed = {name: {"bytes": entry.size, "sha256": entry.sha256} for name, entry in sorted(receipt.items())}
        write_json(root / RECEIPT, {"format": 1, "files": listed})
    return outcome


def _install_one(root: Path, file: ChipFile, fetch: _Fetch, radar: Path | None, known: Entry | None) -> None:
    if not (root / file.path).parent.resolve().is_relative_to((root / FOLDER).resolve()):
        raise InputError(f"{root / file.path}: a link leads it out of {FOLDER}.")
    with tempfile.TemporaryDirectory() as folder, atomic_path(root / file.path) as partial:
        if file.kind != _PORTABLE:
            _fetch_sound(fetch, file.chip, file.kind, partial)
        else:
            _write_portable(radar or _fetch_sound(fetch, file.chip, _RADAR, Path(folder, "radar.tif")), partial)
        if known and known.fault_of(partial):
            raise _Lacking(f"the new copy differs from the first. To accept it, delete {RECEIPT}")


def _fetch_sound(fetch: _Fetch, chip: str, kind: str, target: Path) -> Path:
    fetch(chip, kind, target)
    if fault := _raster_fault(target, kind):
        raise _Lacking(f"the source's {chip}_{kind}.tif {fault}")
    return target


def _raster_fault(path: Path, kind: str) -> str | None:
    if not path.is_file():
        return MISSING
    try:
        with open_raster(path, driver="GTiff") as raster:
            bands, placed = len(raster.read()), bool(raster.crs)
    except RasterioError:
        return "is not a readable GeoTIFF"
    if bands != (needed := 1 if kind == _WATER else 2):
        return f"needs {needed} bands and has {bands}" if needed > 1 else f"needs one band and has {bands}"
    return None if placed else "has no CRS"


def _write_portable(radar: Path, target: Path) -> None:
    """The same values, with a finite number for no data."""
    with open_raster(radar) as raster:
        values = np.ma.masked_invalid(raster.read(masked=True, out_dtype="float32")).filled(_NODATA)
        profile = raster.profile | {"dtype": "float32", "nodata": _NODATA, "compress": "deflate"}
    with open_raster(target, "w", **profile) as raster:
        raster.write(values)


@contextmanager
def _opened(source: str, cache: Path) -> Iterator[_Fetch]:
    if re.match(r"https?://", source):

        def refusal(response: httpx2.Response) -> InputError:
            return _Lacking(f"{response.url} answered HTTP {response.status_code}")

        with client_with({}) as client:
            downloader, site = Downloader(client, cache, refusal), f"{source.rstrip('/')}/{_IN_BUCKET}"
            yield lambda chip, kind, target: downloader.file(f"{site}/{kind}/{quote(chip)}_{kind}.tif", target)
        return
    with origins.local(Path(source).expanduser()) as origin:
        names = {name.rpartition("/")[2].lower(): name for name in origin.names}

        def copy(chip: str, kind: str, target: Path) -> None:
            if not (name := names.get(f"{chip}_{kind}.tif".lower())):
                raise _Lacking(f"{source} holds no {chip}_{kind}.tif")
            origin.fetch(name, target)

        yield copy
