"""Scoring maps against labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.api.context import runner
from aftermap.api.score_inputs import interpreted, selected, sources_in
from aftermap.core.errors import InputError
from aftermap.core.text import counted, listing
from aftermap.layers.raster import Raster
from aftermap.layers.reading.stored import read_stored
from aftermap.perception.scene_pairs import pair_scenes
from aftermap.perception.scene_scores import Side, compare_scene
from aftermap.perception.scoring import Confusion, Scores
from aftermap.perception.traced import cell_size_m

_MEASURES = ("iou", "precision", "recall", "f1")


@dataclass(frozen=True, kw_only=True)
class Choices:
    # The values that count as the class; every value but 0 where none is named.
    map_classes: Sequence[int] = ()
    label_classes: Sequence[int] = ()
    ignore: Sequence[float] = ()
    not_observed: Sequence[float] = ()
    threshold: float | None = None
    where: str | None = None
    pair: str | None = None


def score(maps: Sequence[Path], labels: Sequence[Path], choices: Choices) -> dict[str, Any]:
    ours, theirs, paired_by, warnings = _paired(maps, labels, choices.pair)
    if choices.where:
        theirs = selected(theirs, choices.where)
    ours, map_notes = interpreted(
        ours, are_labels=False, classes=choices.map_classes, blank=choices.not_observed, threshold=choices.threshold
    )
    theirs, label_notes = interpreted(
        theirs, are_labels=True, classes=choices.label_classes, blank=choices.ignore, threshold=None
    )
    scenes: list[dict[str, Any]] = []
    by_value, pooled, sizes = Confusion(), Confusion(), []
    for mapped, labelled in zip(ours, theirs, strict=True):
        counts, grid, notes = compare_scene(mapped, labelled, runner())
        # Polygons, and a map cut at a threshold, have one class whatever --class says.
        map_classes = choices.map_classes if isinstance(mapped.layer, Raster) and choices.threshold is None else ()
        two = _as_two(counts, map_classes, choices.label_classes if isinstance(labelled.layer, Raster) else ())
        by_value, pooled = by_value + counts, pooled + two
        paths = {"map": mapped.layer.sources[0].path, "labels": labelled.layer.sources[0].path}
        scenes.append(paths | _figures(two))
        warnings += notes
        sizes += [float(cell_size_m(grid).prod())] if grid.crs else []
    if not pooled.scored and not pooled.unobserved:
        raise InputError(f"{listing((x.layer.title for x in theirs), limit=4)}: no cell has a label to score against.")
    if sizes and max(sizes) > 2 * min(sizes):
        warnings.append("The scenes differ in cell size, and pooling counts cells, so the finer ones weigh more.")
    ious = [scene["iou"] for scene in scenes if scene["iou"] is not None]
    assumptions = [*(note for side in (*ours, *theirs) for note in side.layer.assumptions), *map_notes, *label_notes]
    return {
        "format": 1,
        "paired_by": paired_by,
        "pooled": _figures(pooled),
        "mean_iou": sum(ious) / len(ious) if ious else None,
        "scenes_in_mean": len(ious),
        "scenes": scenes,
        "classes": _classes(by_value),
        "assumptions": [note for note in assumptions if ": taken as the " not in note],
        "warnings": [*warnings, *_doubts(scenes, pooled, by_value, choices)],
    }


def _paired(
    maps: Sequence[Path], labels: Sequence[Path], by: str | None
) -> tuple[list[Side], list[Side], str, list[str]]:
    if by not in (None, "name", "order"):
        raise InputError(f"--pair {by}: choose name or order.")
    ours, theirs = sources_in(maps), sources_in(labels)
    listed = not any(source.found for source in (*ours, *theirs))
    pairing = pair_scenes([Path(x.path) for x in ours], [Path(x.path) for x in theirs], by, listed=listed)
    theirs = [theirs[at] for at in pairing.labels]
    warnings = [pairing.warning] if pairing.warning else []
    if same := [Path(a.path).name for a, b in zip(ours, theirs, strict=True) if (a.path, a.layer) == (b.path, b.layer)]:
        warnings.append(f"Scored against itself: {listing(same, limit=4)}.")
    mapped = [Side(*read_stored(source)) for source in ours]
    labelled = [
        Side(*read_stored(x, in_pixels=side.layer.frame.pixels)) for x, side in zip(theirs, mapped, strict=True)
    ]
    return mapped, labelled, pairing.by, warnings


def _as_two(counts: Confusion, map_classes: Sequence[int], label_classes: Sequence[int]) -> Confusion:
    def code(value: int, classes: Sequence[int]) -> int:
        return int(value in classes if classes else value != 0)

    pairs: Counter[tuple[int, int]] = Counter()
    unobserved: Counter[int] = Counter()
    for (label, mapped), count in counts.counts.items():
        pairs[code(label, label_classes), code(mapped, map_classes)] += count
    for label, count in counts.unobserved.items():
        unobserved[code(label, label_classes)] += count
    return Confusion(pairs, unobserved, counts.unlabelled)


def _measures(scores: Scores) -> dict[str, Any]:
    return {name: getattr(scores, name) for name in (*_MEASURES, "tp", "fp", "fn")}


def _figures(two: Confusion) -> dict[str, Any]:
    return _measures(two.of()) | {
        "tn": two.counts.get((0, 0), 0),
        "scored": two.scored,
        "unlabelled": two.unlabelled,
        "not_observed": sum(two.unobserved.values()),
        "not_observed_in_class": two.unobserved.get(1, 0),
        "iou_with_not_observed_missed": two.of(unobserved_missed=True).iou,
    }


def _classes(counts: Confusion) -> list[dict[str, Any]]:
    """Each value against the rest, where both sides have several and so seem to share a legend."""
    labelled, mapped = ({pair[side] for pair in counts.counts} - {0} for side in (0, 1))
    if min(len(labelled), len(mapped)) < 2:
        return []
    return [{"value": value} | _measures(counts.of(value)) for value in sorted(labelled | mapped)]


def _doubts(scenes: list[dict[str, Any]], pooled: Confusion, by_value: Confusion, choices: Choices) -> list[str]:
    doubts = []
    if unseen := sum(pooled.unobserved.values()):
        share, strict = 100 * unseen / (unseen + pooled.scored), pooled.of(unobserved_missed=True).iou
        doubts.append(
            f"The maps did not observe {share:.3g} % of the labelled cells, and the scores leave those out."
            + ("" if strict is None else f" Counting them as missed, the pooled IoU is {strict:.3f}.")
        )
    if empty := [Path(scene["map"]).name for scene in scenes if not scene["scored"]]:
        doubts.append(f"No cell could be scored in {counted(len(empty), 'scene')}: {listing(empty, limit=4)}.")
    for side, whose, classes in ((0, "labels", choices.label_classes), (1, "maps", choices.map_classes)):
        if absent := sorted(set(classes) - {pair[side] for pair in by_value.counts}):
            doubts.append(f"No scored cell of the {whose} has the value {listing(absent, joiner='or')}.")
    return doubts
