"""An assessment of a generated town, for a first look."""

from pathlib import Path

from aftermap.api.assessing import assess
from aftermap.api.context import Settings, announce
from aftermap.api.results import Assessment
from aftermap.core.addresses import local_only
from aftermap.core.errors import InputError
from aftermap.layers.stated import read_event_file
from aftermap.sources.demo_town import write_demo_event


def demo(out: Path, *, settings: Settings = None) -> Assessment:
    """The town's layers go to `out/event`, where `ask` can be tried on them."""
    folder = Path(local_only(str(out))) / "event"
    if folder.is_dir() and any(folder.iterdir()) and not _is_demo(folder):
        raise InputError(f"{folder}: already holds other files, which the demo would overwrite. Choose another -o.")
    announce("Generating a town")
    return assess(write_demo_event(folder), settings=settings, out=out)


def _is_demo(folder: Path) -> bool:
    return (folder / "event.toml").is_file() and read_event_file(folder / "event.toml").synthetic
