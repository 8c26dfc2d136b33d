"""Loading an event from paths and GeoDataFrames, through the cache."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from aftermap.api.frames import is_geodataframe, spill
from aftermap.api.storage.mirror import Mirror
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.core.garbage import rarely_collected
from aftermap.layers.event import Event
from aftermap.layers.loading import Discovery, Reading, assemble, discover, parse_layer_flag, read_source, source_files
from aftermap.layers.marked import with_marks
from aftermap.layers.reading.sizes import check_before_hashing
from aftermap.layers.source import Source
from aftermap.plans.cache import Cache
from aftermap.plans.shedding import is_heavy

# A path, a GeoDataFrame, a loaded event, or a list of paths and GeoDataFrames.
Data: TypeAlias = Any
# "ROLE" or "ROLE@DATE" to a path or a GeoDataFrame, or a list of them.
Layers: TypeAlias = Mapping[str, Any] | None


def load(*data: Data, layers: Layers = None) -> Event:
    """Read files, folders and GeoDataFrames as the layers of one event. `layers` states roles, as `--layer` does."""
    cache = Cache.default()
    given = list(_flat(data))
    if events := [each for each in given if isinstance(each, Event)]:
        if len(given) > 1 or layers:
            raise InputError("A loaded event cannot be added to. Load all its paths and layers together.")
        return _unchanged(events[0], cache)
    with (mirror := Mirror(cache)).naming_errors():
        return read_discovered(_discovered(given, layers, cache, mirror), cache)


def _discovered(given: list[Any], layers: Layers, cache: Cache, mirror: Mirror) -> Discovery:
    stated = [
        parse_layer_flag(f"{role}={mirror.local(_path_of(each, role.partition('@')[0], cache))}")
        for role, sources in (layers or {}).items()
        for each in _flat([sources])
    ]
    if not given and not stated:
        raise InputError("No data was given. Name a folder or files, or state a layer with --layer ROLE=PATH.")
    paths = [Path(mirror.local(_path_of(each, f"argument_{n}", cache))) for n, each in enumerate(given, 1)]
    return discover(paths, stated, locate=mirror.listed)


def read_discovered(discovery: Discovery, cache: Cache) -> Event:
    hashes, readings = {}, []
    for source in discovery.sources:
        hashes[source.path] = hashes_of(source, cache)
        readings.append(cached_reading(source, hashes[source.path], cache))
    return dataclasses.replace(assemble(discovery, readings), hashes=hashes)


@rarely_collected()
def cached_reading(source: Source, hashes: Mapping[str, str], cache: Cache) -> Reading:
    """Marks are added afterwards, so that a new one does not have the file read again."""
    plain = dataclasses.replace(source, marks=None)
    key = hash_json(["reading", dataclasses.asdict(plain), hashes])
    if (reading := cache.get(key)) is None:
        reading = _with_masks_traced(read_source(plain))
        # What was read while a file changed belongs to neither version of it.
        if hashes_of(source, cache) == hashes and cache.put(key, reading) and any(map(is_heavy, reading.layers)):
            reading = cache.get(key) or reading
    return marked_reading(reading, source)


def marked_reading(reading: Reading, source: Source) -> Reading:
    if not source.marks:
        return reading
    return dataclasses.replace(reading, layers=tuple(with_marks(layer, source) for layer in reading.layers))


def _with_masks_traced(reading: Reading) -> Reading:
    from aftermap.perception.traced import as_features

    return dataclasses.replace(reading, layers=tuple(map(as_features, reading.layers)))


def hashes_of(source: Source, cache: Cache) -> dict[str, str]:
    check_before_hashing(Path(source.path))
    return {str(path): cache.hash_of(path) for path in source_files(source) if path.is_file()}


def _unchanged(event: Event, cache: Cache) -> Event:
    """Rasters are read as they are needed, so an event is only as good as its files."""
    for source in (source for layer in event.layers for source in layer.sources):
        if source.path in event.hashes and event.hashes[source.path] != hashes_of(source, cache):
            raise InputError(f"{source.path}: has changed since the event was loaded. Load it again.")
    return event


def _flat(data: Sequence[Any]) -> Iterator[Any]:
    for each in data:
        yield from _flat(each) if isinstance(each, list | tuple) else [each]


def _path_of(given: Any, name: str, cache: Cache) -> Path:
    if isinstance(given, str | os.PathLike):
        if not str(given).strip():
            raise InputError(f"The path given as {name} is empty.")
        return Path(given)
    if is_geodataframe(given):
        return spill(given, name, cache)
    raise InputError(
        f"A {type(given).__name__} is not a layer. Give a path or a GeoDataFrame; state roles with layers=."
    )
