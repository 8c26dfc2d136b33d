"""The files on one side of a scoring, and what their values are taken to mean."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from aftermap.api.context import runner
from aftermap.core.errors import InputError
from aftermap.core.text import fold, listing, suggest
from aftermap.layers.raster import Raster
from aftermap.layers.reading.draft import as_text
from aftermap.layers.reading.formats import RASTER_SUFFIXES, VECTOR_SUFFIXES
from aftermap.layers.source import Source
from aftermap.layers.stated import parse_layer_flag
from aftermap.layers.table import Features
from aftermap.perception.marks import contents_of
from aftermap.perception.scene_scores import Side

_MOST_CLASSES = 64
_NO_DATA = 255.0


def sources_in(paths: Sequence[Path]) -> list[Source]:
    """Files as given, and those of folders by name. `FILE#NAME` picks a band or a layer."""
    sources = []
    for given in paths:
        source = replace(parse_layer_flag(f"hazard={given}"), role=None)
        path = Path(source.path)
        if not path.exists():
            raise InputError(f"{given}: no such file or folder.")
        if not path.is_dir() or path.suffix.lower() == ".gdb":
            sources.append(source)
            continue
        files = [x for x in sorted(path.rglob("*")) if x.suffix.lower() in {*RASTER_SUFFIXES, *VECTOR_SUFFIXES}]
        files = [x for x in files if not any(part.startswith(".") for part in x.relative_to(path).parts)]
        if not files:
            raise InputError(f"{given}: holds no raster or polygon file.")
        sources += [Source(path=str(file), found=True) for file in files]
    return sources


def interpreted(
    sides: list[Side], *, are_labels: bool, classes: Sequence[int], blank: Sequence[float], threshold: float | None
) -> tuple[list[Side], list[str]]:
    """Decided over all scenes at once: one that holds only 0 and 255 may be dry and clouded, or dry and flooded."""
    values: set[float] = set()
    for side in sides:
        if isinstance(side.layer, Raster) and threshold is None:
            found = contents_of(side.layer, runner())
            if found.continuous or (len(found.cells) > _MOST_CLASSES and not classes):
                advice = "Labels must be classes." if are_labels else "State --threshold to cut it in two."
                low, high = min(found.cells), max(found.cells)
                raise InputError(f"{side.layer.title}: holds many values, from {low:g} to {high:g}. {advice}")
            values |= set(found.cells)
    values -= set(blank)
    guessed = {value for value in values if value < 0}
    if _NO_DATA in values and any(value > 0 for value in values - {_NO_DATA}):
        guessed.add(_NO_DATA)
    guessed -= set(classes)
    whose, meaning = ("labels", "unlabelled") if are_labels else ("maps", "not observed")
    notes = []
    if guessed:
        notes.append(f"In the {whose}, {listing(f'{value:g}' for value in sorted(guessed))} is taken as {meaning}.")
    marked = sorted(values - guessed - {0})
    if not classes and marked not in ([], [1]):
        flag = "--label-class" if are_labels else "--map-class"
        shown = listing(f"{value:g}" for value in marked)
        notes.append(f"In the {whose}, the class scored is {shown}; {flag} chooses another.")
    return [replace(side, blank=(*blank, *guessed), threshold=threshold) for side in sides], notes


def selected(sides: list[Side], where: str) -> list[Side]:
    """Only the polygons with `COLUMN=VALUE,VALUE`."""
    column, _, text = where.partition("=")
    wanted = {fold(value.strip()) for value in text.split(",")}
    if not column or not text:
        raise InputError(f"--where {where}: write it as COLUMN=VALUE, such as subtype=destroyed,major-damage.")
    kept, seen = [], set()
    for side in sides:
        layer = side.layer
        if not isinstance(layer, Features):
            raise InputError(f"{layer.title}: --where picks among polygons. For a raster, use --label-class.")
        name = f"source_{column}" if f"source_{column}" in layer.rows else column
        if name not in layer.attributes:
            raise InputError(f"{layer.title}: has no column '{column}'. {suggest(column, layer.attributes)}")
        own = pd.Series([fold(as_text(value)) for value in layer.rows[name]], dtype=object)
        seen |= set(own)
        kept.append(replace(side, layer=replace(layer, rows=layer.rows.loc[own.isin(wanted)].reset_index(drop=True))))
    if not wanted & seen:
        raise InputError(f"--where {where}: no polygon has that value. The column holds {listing(sorted(seen))}.")
    return kept
