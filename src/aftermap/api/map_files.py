"""What the `map` commands share: checks of the files that they are given, and saving what they made."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from aftermap.api.loading import load
from aftermap.api.storage.mirror import Mirror
from aftermap.core.addresses import is_address, parse_address
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[Path] = ()) -> None:
    """Each output, by what it holds, must be a GeoTIFF that overwrites no input and no other output."""
    mirror = Mirror()
    taken = {mirror.path_of(given).resolve(): "an input" for given in inputs}
    for name, path in outputs.items():
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(f"{path}: the {name} is a GeoTIFF, so its name must end in .tif.")
        if (real := mirror.path_of(path).resolve()) in taken:
            raise InputError(f"{path}: is {taken[real]}. Write the {name} to another file.")
        taken[real] = f"the {name}"
        if address := mirror.address_of(real):
            mirror.store(address).check_writable(address)


def files_of(event: Event) -> list[Path]:
    """With those inside a folder of bands."""
    return [Path(source.path) for layer in event.layers for source in layer.sources]


def read_unstated(path: Path) -> list[Layer]:
    """As the file describes itself, which stating its role or date would hide. Empty if it cannot be read so."""
    try:
        return list(load(path).layers)
    except InputError:
        return []


def check_order(image: Path, before: Path | None) -> None:
    """A pair the wrong way round shows no change, which would read as no harm."""
    if before is None:
        return
    if before.resolve() == image.resolve():
        raise InputError(f"{image}: is given as both images. --before takes one from before the event.")
    now, then = _own_date(image), _own_date(before)
    later = now[:1].isdigit() and then[:1].isdigit() and then[: len(now)] > now[: len(then)]
    if later or (now, then) == ("before", "after"):
        raise InputError(
            f"{before}: is dated {then} and {image.name} {now}, so they seem swapped. --before takes the earlier image."
        )


def _own_date(path: Path) -> str:
    dates = {layer.date for layer in read_unstated(path) if layer.date}
    return dates.pop() if len(dates) == 1 else ""


def save_copy(raster: Raster, out: Path) -> None:
    if is_address(out):
        Mirror().store(address := parse_address(out)).upload(Path(raster.path), address)
        return
    with atomic_path(out) as unfinished:
        shutil.copyfile(raster.path, unfinished)
