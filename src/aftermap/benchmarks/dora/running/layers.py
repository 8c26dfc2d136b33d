"""A task's manifest as the layers of an event, for the native toolset."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from aftermap.api.loading import read_discovered
from aftermap.benchmarks.dora.checkpoints.catalogue import CHECKPOINT_FILES, MODELS, substitute_folder
from aftermap.benchmarks.dora.tasks import Question
from aftermap.core.errors import InputError
from aftermap.layers.discovery import Discovery
from aftermap.layers.event import Event
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import MODEL, ROLES
from aftermap.perception.segmentation.card import CARD_FILE
from aftermap.plans.cache import Cache

_VECTORS = (".geojson", ".json", ".shp")
# By a word of an entry's key. Most of the release's keys are unpublished, so any other file is recognised as usual.
_ROLES = {"poi": "facilities", "pois": "facilities", "road": "roads", "roads": "roads", "dem": "dem"}
_ROLES |= {"population": "population", "temperature": "temperature"}
_DATES = {"pre": "before", "post": "after"}
_BANDS = {"r": "red", "g": "green", "b": "blue", "nir": "nir"}


def event_of(question: Question, checkpoints: Path) -> Event:
    """An input that cannot be a layer is passed over with a warning: the question may not need it."""
    cache, sources, warnings = Cache.default(), [], []
    for keys, path, entry in _entries(question.sample.get("input_data"), (), {str(x) for x in question.inputs}):
        source = _source(keys, path, entry)
        try:
            read_discovered(Discovery(sources=(source,)), cache)
            sources.append(source)
        except InputError as error:
            warnings.append(f"Passed over {'.'.join(keys)}: {error}")
    if any(source.role in ("optical", "sar") for source in sources):
        sources += _models(checkpoints)
    if not sources:
        return Event(layers=(), name=question.sample_id, warnings=tuple(warnings))
    event = read_discovered(Discovery(sources=tuple(sources), name=question.sample_id), cache)
    return replace(event, warnings=(*warnings, *event.warnings))


def _entries(
    node: Any, keys: tuple[str, ...], paths: set[str], holder: Mapping[str, Any] | None = None
) -> Iterator[tuple[tuple[str, ...], str, Mapping[str, Any]]]:
    """Each path, with the keys that lead to it and the object that describes it."""
    if isinstance(node, str) and node in paths:
        yield keys, node, holder or {}
    elif isinstance(node, dict):
        for key, each in node.items():
            yield from _entries(each, keys if key in ("path", "image_path") else (*keys, key), paths, node)
    elif isinstance(node, list):
        for number, each in enumerate(node, start=1):
            yield from _entries(each, (*keys[:-1], f"{''.join(keys[-1:])}_{number}"), paths, holder)


def _source(keys: tuple[str, ...], path: str, entry: Mapping[str, Any]) -> Source:
    words = re.findall(r"[a-z0-9]+", " ".join(keys).lower())
    role = next((_ROLES[word] for word in words if word in _ROLES), None)
    name = re.sub(r"\W+", "_", keys[-1]) if keys else Path(path).stem
    # A layer is not found by a name that is a role's.
    name = f"{name}_input" if name in ROLES else name
    if path.lower().endswith(_VECTORS):
        return Source(path=path, role=role, name=name)
    modality = str(entry.get("modality", "")).lower()
    is_image = role is None and bool({"image", "images"} & set(words)) and "slope" not in words
    role = modality if modality in ("optical", "sar") else "optical" if is_image and not modality else role
    # Phases have names, not dates: each is a layer of its name.
    date = _DATES.get(words[0]) if words else None
    size, listed = entry.get("pixel_size_m"), entry.get("band_info")
    bands = [_BANDS.get(str(band).lower(), "") for band in listed] if isinstance(listed, list) else []
    return Source(
        path=path,
        role=role,
        name=name,
        date=date,
        pixel_size_m=float(size) if isinstance(size, int | float) and size > 0 else None,
        bands=tuple(bands) if role == "optical" and len(bands) > 3 and all(bands) else None,
    )


def _models(checkpoints: Path) -> Iterator[Source]:
    """Those that are there, a substitute before the published file."""
    for model, file in zip(MODELS, CHECKPOINT_FILES, strict=True):
        places = (substitute_folder(checkpoints, model) / CARD_FILE, checkpoints / file)
        if found := next(filter(Path.is_file, places), None):
            yield Source(path=str(found), role=MODEL, name=f"seg_{model}")
