"""Which file of labels belongs to which map."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.core.text import counted, fold, listing
from aftermap.layers.reading.names import words

_MOMENTS = {"pre": "before", "post": "after"}
_SPLITS: tuple[Callable[[str], list[str]], ...] = (
    lambda stem: re.findall(r"[^\W_]+", fold(stem)),
    lambda stem: words(stem).split(),
)


@dataclass(frozen=True)
class Pairing:
    # For each map, the index of its labels.
    labels: list[int]
    by: str
    warning: str = ""


def pair_scenes(maps: Sequence[Path], labels: Sequence[Path], by: str | None, *, listed: bool) -> Pairing:
    """`listed` says that the user named each file, so that their order may mean something."""
    named = max(
        (_by_name(maps, labels, split, folder) for folder in (False, True) for split in _SPLITS),
        key=lambda found: sum(at is not None for at in found),
    )
    matched = [at for at in named if at is not None]
    if by != "order" and len(matched) == len(maps):
        spare = [path.name for at, path in enumerate(labels) if at not in matched]
        note = f"No map, and so no score, for {counted(len(spare), 'label file')}: {listing(spare, limit=4)}."
        return Pairing(matched, "name", note if spare else "")
    alike = len(maps) == len(labels)
    if by == "order" and not alike:
        raise InputError(f"{counted(len(maps), 'map')} cannot pair in order with {counted(len(labels), 'label file')}.")
    if by == "order" or (by is None and alike and not matched and (listed or len(maps) == 1)):
        pairs = listing((f"{a.name} with {b.name}" for a, b in zip(maps, labels, strict=True)), limit=4)
        sure = by == "order" and all(at in (None, own) for own, at in enumerate(named))
        sure |= len(maps) == 1 and not all(re.search(r"\d", path.stem) for path in (*maps, *labels))
        return Pairing(list(range(len(maps))), "order", "" if sure else f"Paired in order, not by name: {pairs}.")
    lost = listing((path.name for path, at in zip(maps, named, strict=True) if at is None), limit=4)
    raise InputError(
        f"No single label file matches the name of {lost}, among {listing((x.name for x in labels), limit=4)}. "
        "Name them alike, give only the files to score, or list both in the same order with --pair order."
    )


def _by_name(
    maps: Sequence[Path], labels: Sequence[Path], split: Callable[[str], list[str]], folder: bool
) -> list[int | None]:
    def parts(path: Path) -> list[str]:
        found = split(f"{path.parent.name}_{path.stem}" if folder else path.stem)
        return [str(int(part)) if part.isdecimal() else _MOMENTS.get(part, part) for part in found]

    ours, theirs = list(map(parts, maps)), list(map(parts, labels))
    map_keys, label_keys = _keys(ours, theirs), _keys(theirs, ours)
    return [
        label_keys.index(key) if key and label_keys.count(key) == 1 == map_keys.count(key) else None for key in map_keys
    ]


def _keys(names: list[list[str]], others: list[list[str]]) -> list[tuple[str, ...]]:
    """The names without the words that only say which side they are on: those all have, and none of the others."""
    elsewhere = {part for name in others for part in name}
    moments = set(_MOMENTS.values())
    side = set(names[0]).intersection(*names) - elsewhere - (moments if moments & elsewhere else set())
    return [tuple(part for part in name if part not in side or part.isdecimal()) for name in names]
