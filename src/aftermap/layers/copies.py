"""Recognising one layer that comes in several formats, so that it counts once."""

import re
import zlib
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import shapely

from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.reading.members import walk
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import columns_of

# About a metre: formats round coordinates differently.
_SAME_PLACE_DEGREES = 1e-5


def mark_copies(layers: Sequence[Layer]) -> list[Layer]:
    """Copies get one digest. A lesser edition, whose attributes cannot be compared, gives way."""
    marked = list(layers)
    alike: dict[tuple[object, ...], list[int]] = {}
    for at, layer in enumerate(layers):
        if layer.role and len(layer.sources) == 1 and isinstance(layer, Features | Raster):
            alike.setdefault((layer.role, layer.date), []).append(at)
    for pair in (pair for group in alike.values() for pair in _related(group, layers)):
        kept, other = sorted(pair, key=lambda at: (_is_raster(layers[at]), _is_kml(layers[at]), _is_zipped(layers[at])))
        first, second = marked[kept], marked[other]
        if isinstance(first, Raster) and isinstance(second, Raster):
            if _is_unpacked(first, second):
                marked[other] = second.changed(gives_way="holds the same file, still packed")
        elif not (isinstance(first, Features) and isinstance(second, Features)):
            if first.issue and _stem(first) == _stem(second):
                marked[other] = second.changed(gives_way="is the raster edition of the same map")
        elif _same_shapes(first, second):
            if _is_kml(second) and not _is_kml(first):
                marked[other] = second.changed(gives_way="is the KML edition of the same features")
            elif all(first.texts(name) == second.texts(name) for name in columns_of(first.role) if name != "code"):
                digest = first.digest or second.digest or f"copy of {first.sources[0].path}#{first.part}"
                marked[kept], marked[other] = first.changed(digest=digest), second.changed(digest=digest)
    return marked


def _related(group: list[int], layers: Sequence[Layer]) -> list[tuple[int, int]]:
    """The pairs worth comparing: by a name, an issue or a file that they share, or an archive and what lies beside."""
    linked: dict[tuple[object, ...], list[int]] = {}
    for at in group:
        layer = layers[at]
        links: list[tuple[object, ...]] = [("name", _stem(layer))]
        if isinstance(layer, Features):
            links += [("issue", layer.issue)] * bool(layer.issue) + [("file", layer.sources[0].path)]
        for link in links:
            linked.setdefault(link, []).append(at)
    editions = {at: (_format(layers[at]), layers[at].part) for at in group}
    pairs = {
        (one, other)
        for members in linked.values()
        if len({editions[at] for at in members}) > 1
        for one, other in combinations(members, 2)
        if editions[one] != editions[other]
    }
    features = [at for at in group if isinstance(layers[at], Features)]
    if zipped := {at for at in features if _is_zipped(layers[at])}:
        pairs |= {(min(one, other), max(one, other)) for one in zipped for other in features if other not in zipped}
    return sorted(pairs)


def _is_unpacked(loose: Raster, zipped: Raster) -> bool:
    """By the checksum that the archive keeps."""
    ours, theirs = loose.bands[0], zipped.bands[0]
    if ours.member or not theirs.member or (loose.grid, ours.index) != (zipped.grid, theirs.index):
        return False
    checksum = 0
    with Path(loose.path).open("rb") as stream:
        while piece := stream.read(2**22):
            checksum = zlib.crc32(piece, checksum)
    found = (archive.getinfo(x.chain[-1]).CRC for x, archive in walk(Path(zipped.path)) if x.chain == theirs.member)
    return checksum in found


def are_one_theme(layers: Sequence[Layer]) -> bool:
    """Copernicus EMS maps some buildings as areas (builtUpA) and the others as points (builtUpP)."""
    themes = {(x.issue, re.sub(r"(built_?up_?)[ap](?![a-z])", r"\1", _stem(x))) for x in layers if x.issue}
    return len(themes) == 1 and len({_stem(x) for x in layers if x.issue}) == len(layers)


def _stem(layer: Layer) -> str:
    name = Path(layer.part or layer.sources[0].path).name.lower()
    return re.sub(r"\.[a-z]+$", "", name)


def _format(layer: Layer) -> str:
    return Path(layer.sources[0].path).suffix.lower()


def _is_raster(layer: Layer) -> bool:
    return isinstance(layer, Raster)


def _is_zipped(layer: Layer) -> bool:
    return _format(layer) == ".zip"


def _is_kml(layer: Layer) -> bool:
    return _format(layer) in (".kml", ".kmz")


def _same_shapes(first: Features, second: Features) -> bool:
    if len(first) != len(second) or first.frame.pixels or second.frame.pixels:
        return False
    ours, theirs = (np.column_stack([x.boxes, shapely.area(x.geometries)]) for x in (first, second))
    if _is_kml(second):
        # A KML sorts its features into folders.
        ours, theirs = np.sort(ours, axis=0), np.sort(theirs, axis=0)
    rounding = _SAME_PLACE_DEGREES * np.sqrt(np.nan_to_num(ours[:, 4]))
    same_bounds = np.allclose(ours[:, :4], theirs[:, :4], rtol=0, atol=_SAME_PLACE_DEGREES, equal_nan=True)
    return same_bounds and np.allclose(ours[:, 4], theirs[:, 4], rtol=1e-4, atol=rounding, equal_nan=True)
