"""The identity of an input layer: the contents of its files, and how they were read."""

import dataclasses
import hashlib
import io
from pathlib import Path
from typing import Any

from aftermap.core.files import hash_file, hash_json
from aftermap.layers.event import Event
from aftermap.layers.layer import Layer
from aftermap.layers.loading import source_files
from aftermap.layers.raster import Raster
from aftermap.layers.source import Source
from aftermap.plans import codec
from aftermap.plans.evidence import InputFile, InputRecord


def record_input(layer: Layer, event: Event) -> InputRecord:
    files: dict[str, str] = {}
    for source in layer.sources:
        files |= event.hashes.get(source.path) or {str(path): hash_file(path) for path in source_files(source)}
    sources = [_fields(source) for source in layer.sources]
    content = sorted(files.items()) if layer.sources else _hash_of_content(layer)
    return InputRecord(
        name=layer.name,
        role=layer.role,
        date=layer.date,
        credit=layer.credit,
        sources=sources,
        files=[InputFile(path=path, sha256=digest) for path, digest in files.items()],
        hash=hash_json([layer.name, layer.role, layer.date, sources, content]),
        assumptions=list(layer.assumptions),
        warnings=list(layer.warnings),
    )


def other_sources(event: Event, used: list[InputRecord]) -> list[dict[str, Any]]:
    sources = [source for record in used for source in record.sources]
    count = len(sources)
    for fields in (_fields(source) for layer in event.layers for source in layer.sources):
        if fields not in sources:
            sources.append(fields)
    return sources[count:]


def _fields(source: Source) -> dict[str, Any]:
    return {key: value for key, value in dataclasses.asdict(source).items() if value not in (None, {})}


def _hash_of_content(layer: Layer) -> list[str]:
    """For a layer that was built in memory."""
    codec.save(layer, stream := io.BytesIO())
    cells = [hash_file(Path(layer.path))] if isinstance(layer, Raster) else []
    return [hashlib.sha256(stream.getvalue()).hexdigest(), *cells]
