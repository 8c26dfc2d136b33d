"""Recognising one layer that comes in several formats, so that it counts once."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import columns_of

# About a metre: formats round coordinates differently.
_SAME_PLACE_DEGREES = 1e-5


def mark_copies(layers: Sequence[Layer]) -> list[Layer]:
    """Copies get one digest. A lesser edition, whose attributes cannot be compared, gives way."""
    marked = list(layers)
    alike: dict[tuple[object, ...], list[int]] = {}
    for at, layer in enumerate(layers):
        if layer.role and len(layer.sources) == 1 and (isinstance(layer, Features) or layer.issue):
            alike.setdefault((layer.role, layer.date, layer.issue or _stem(layer)), []).append(at)
    for pair in (pair for group in alike.values() for pair in combinations(group, 2)):
        kept, other = sorted(pair, key=lambda at: (isinstance(layers[at], Raster), _is_kml(layers[at])))
        first, second = marked[kept], marked[other]
        if not isinstance(first, Features) or (_format(first) == _format(second) and first.part == second.part):
            continue
        if not isinstance(second, Features):
            if _stem(first) == _stem(second):
                marked[other] = second.changed(gives_way="is the raster edition of the same map")
        elif _same_shapes(first, second):
            if _is_kml(second) and not _is_kml(first):
                marked[other] = second.changed(gives_way="is the KML edition of the same features")
            elif all(_same_column(first, second, name) for name in columns_of(first.role) if name != "code"):
                digest = first.digest or second.digest or f"copy of {first.sources[0].path}#{first.part}"
                marked[kept], marked[other] = first.changed(digest=digest), second.changed(digest=digest)
    return marked


def are_one_theme(layers: Sequence[Layer]) -> bool:
    """Copernicus EMS maps some buildings as areas (builtUpA) and the others as points (builtUpP)."""
    themes = {(x.issue, re.sub(r"(built_?up_?)[ap](?![a-z])", r"\1", _stem(x))) for x in layers if x.issue}
    return len(themes) == 1 and len({_stem(x) for x in layers if x.issue}) == len(layers)


def _stem(layer: Layer) -> str:
    name = Path(layer.part or layer.sources[0].path).name.lower()
    return re.sub(r"\.[a-z]+$", "", name)


def _format(layer: Layer) -> str:
    return Path(layer.sources[0].path).suffix.lower()


def _is_kml(layer: Layer) -> bool:
    return _format(layer) in (".kml", ".kmz")


def _same_shapes(first: Features, second: Features) -> bool:
    if len(first) != len(second) or first.frame.pixels or second.frame.pixels:
        return False
    # A KML sorts its features into folders.
    ours, theirs = (np.sort(x.boxes, axis=0) if _is_kml(second) else x.boxes for x in (first, second))
    return bool(np.allclose(ours, theirs, rtol=0, atol=_SAME_PLACE_DEGREES, equal_nan=True))


def _same_column(first: Features, second: Features, name: str) -> bool:
    return first.texts(name) == second.texts(name)
