"""Reading a workbench's files inside its fence, going on past those that cannot be read."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from aftermap.api.context import announce
from aftermap.api.loading import cached_reading, hashes_of, marked_reading
from aftermap.api.workbench.home import Setup, files_under
from aftermap.core.errors import InputError
from aftermap.layers.confinement.fence import Fence
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.discovery import Discovery, discover
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.loading import Reading, assemble
from aftermap.layers.reading.formats import OSM_SUFFIXES, is_sidecar, source_files
from aftermap.layers.source import Source
from aftermap.layers.stated import read_event_file
from aftermap.layers.vocabulary import IGNORE
from aftermap.plans.cache import Cache


@dataclass
class Read:
    # None if the layers cannot be put together, and `problem` says why.
    event: Event | None = None
    problem: str | None = None
    layers: tuple[Layer, ...] = ()
    # By path: why a file gave no layer.
    unread: dict[str, str] = field(default_factory=dict)

    def usable(self) -> Event:
        if self.event is None:
            raise InputError(self.problem or "There is no layer yet. Add some files.")
        return self.event


def part_of(layer: Layer) -> str | None:
    source = layer.sources[0]
    return source.layer or (layer.role if Path(source.path).suffix.lower() in OSM_SUFFIXES else layer.part)


def read_files(setup: Setup, *, marked: bool = True) -> Read:
    announce("Reading layers")
    read, cache = Read(), Cache.default()
    try:
        discovery = _discover(setup, read.unread)
    except InputError as error:
        return replace(read, problem=str(error))
    marks = [mark.model_dump(exclude={"id"}) for mark in setup.decisions.marks] if marked else []
    hashes, readings, passed = {}, list[Reading](), {}
    for source in discovery.sources:
        try:
            hashes[source.path] = hashes_of(source, cache)
            reading = cached_reading(source, hashes[source.path], cache)
        except Exception as error:  # Whatever is wrong with one file, the others are still of use.
            told = isinstance(error, InputError)
            read.unread[source.path] = str(error) if told else f"{source.path}: cannot be read ({error!r})."
            continue
        if reading.unusable:
            read.unread[source.path] = reading.unusable[1]
            continue
        if reading.passed_over:
            passed[source.path] = "{}: {}.".format(*reading.passed_over)
        if marks and any(layer.role == "roads" for layer in reading.layers):
            reading = marked_reading(reading, replace(source, marks=marks))
        readings.append(reading)
    # A figure that lacks one of the user's files must say so.
    missed = [f"Left out: {setup.plain(reason)}" for reason in read.unread.values()]
    read.unread |= passed
    read.layers = tuple(layer for reading in readings for layer in reading.layers)
    if read.layers:
        try:
            event = assemble(replace(discovery, warnings=(*discovery.warnings, *missed)), readings)
            read.event, read.layers = replace(event, hashes=hashes), event.layers
        except InputError as error:
            read.problem = str(error)
    return read


def _discover(setup: Setup, unread: dict[str, str]) -> Discovery:
    uploads = setup.home.uploads
    everywhere, inside = Vetting(Fence.around(setup.roots)), Vetting(Fence.around([uploads]))

    def admits(source: Source) -> bool:
        path = Path(source.path)
        vetting = inside if path.is_relative_to(uploads) else everywhere
        try:
            vetting.fence.check(path)
            if source.role != IGNORE and path.exists() and (not path.is_dir() or path.suffix.lower() == ".gdb"):
                vetting.check(source)
        except InputError as refusal:
            unread[source.path] = str(refusal)
            return False
        return True

    uploaded = _uploaded(uploads, inside.fence, unread)
    corrected = [
        Source(path=str(path), layer=x.part, role=x.role, date=x.date, pixel_size_m=x.pixel_size_m)
        for x in setup.decisions.layers.values()
        if everywhere.fence.holds(path := uploads / x.path) and path.exists()
    ]
    restated = {(source.path, source.layer) for source in corrected}
    stated = [*(source for source in setup.stated if (source.path, source.layer) not in restated), *corrected]
    found = discover([*setup.paths, *uploaded], [x for x in stated if admits(x)], admits=admits)
    members = {str(part) for x in found.sources if x.path.lower().endswith(".vrt") for part in source_files(x)[1:]}
    # An upload counts as found in a folder: one that is no layer is passed over.
    plain = {str(path) for path in uploaded}
    sources = [
        replace(x, found=True) if x.path in plain and not x.role else x
        for x in found.sources
        if x.role or x.path not in members & plain
    ]
    name = found.name if found.name not in ("", uploads.name) else "Untitled event"
    return replace(found, sources=tuple(sources), name=name)


def _uploaded(uploads: Path, fence: Fence, unread: dict[str, str]) -> list[Path]:
    """File by file, since a folder is read whole or not at all."""

    def held(source: Source) -> bool:
        fence.check(Path(source.path))
        return True

    files, kept = files_under(uploads), []
    shapefiles = {path.with_suffix("") for path in files if path.suffix.lower() == ".shp"}
    for path in files:
        if databases := [folder for folder in path.relative_to(uploads).parents if folder.suffix.lower() == ".gdb"]:
            kept.append(uploads / databases[-1])
        elif path.suffix.lower() in (".dbf", ".shx") and path.with_suffix("") not in shapefiles:
            unread[str(path)] = f"{path}: is a part of a shapefile. Add {path.stem}.shp too."
        elif not is_sidecar(path):
            try:
                if path.suffix.lower() == ".toml":
                    read_event_file(path, held)
                kept.append(path)
            except InputError as error:
                unread[str(path)] = str(error) if str(path) in str(error) else f"{path}: {error}"
    return list(dict.fromkeys(kept))
