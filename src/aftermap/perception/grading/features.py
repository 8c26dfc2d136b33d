"""What is known of each building before anyone labels it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.perception.grading import backbone, plain
from aftermap.perception.grading.crops import View, batches, cut

_MOST_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Scene:
    """The same footprints on the image after the disaster, and perhaps on one before it."""

    after: View
    before: View | None = None


@dataclass(frozen=True, eq=False)
class Descriptions:
    """`seen` has an entry for each footprint of the scenes, in order; the rest have a row for each that was seen."""

    seen: Bools
    scene: Ints
    # Centres, in units of the scene's usual building width.
    position: Floats
    appearance: Floats
    # None with plain features.
    learned: Floats | None
    # NaN where there is no picture from before.
    change: Floats


def describe(
    scenes: Sequence[Scene], *, learned: bool = True, cache: Path | None = None, runner: Runner = IN_PROCESS
) -> Descriptions:
    """Raises NoBackboneError if `learned` features are neither in the cache nor computable."""
    work, numbers, rows, start = [], [], [], 0
    for number, scene in enumerate(scenes):
        for group in batches(scene.after, runner.tile_size):
            for batch in np.array_split(group, -(-len(group) // _MOST_AT_ONCE)):
                work.append(_only(scene, batch))
                numbers.append(np.full(len(batch), number))
                rows.append(start + batch)
        start += len(scene.after.shapes)
    seen = np.zeros(start, bool)
    # The network spreads over the cores by itself, and is loaded by its first caller.
    runner = replace(runner, workers=1) if learned else runner
    parts = list(runner.map(partial(_describe, learned, cache), work, "Looking at buildings"))
    if not any(part[0].any() for part in parts):
        return Descriptions(seen, np.empty(0, int), np.empty((0, 2)), np.empty((0, 0)), None, np.empty((0, 0)))
    kept = np.concatenate([part[0] for part in parts])
    found = np.concatenate(rows)[kept]
    seen[found], order = True, np.argsort(found)
    appearance, change, embedded = (np.concatenate([p[1][at] for p in parts if p[1]])[order] for at in range(3))
    scene_of = np.concatenate(numbers)[kept][order]
    shapes = np.concatenate([scene.after.shapes for scene in scenes])[seen]
    position, widths = shapely.get_coordinates(shapely.centroid(shapes)), shapely.area(shapes) ** 0.5
    for number in np.unique(scene_of):
        position[scene_of == number] /= np.median(widths[scene_of == number])
    appearance = np.column_stack([appearance, np.log(widths)])
    return Descriptions(seen, scene_of, position, appearance, embedded if learned else None, change)


def change_scores(described: Descriptions) -> Floats:
    """From 0 to 1: the mean of a roof's ranks in change of pattern and of colour. NaN without an earlier picture."""
    structure, edges, colour, _ = described.change.T
    return pd.DataFrame({"pattern": structure + edges, "colour": colour}).rank(pct=True).mean(axis=1).to_numpy()


def _only(scene: Scene, rows: Ints) -> Scene:
    return Scene(scene.after.only(rows), scene.before and scene.before.only(rows))


def _describe(learned: bool, cache: Path | None, scene: Scene) -> tuple[Bools, tuple[Floats, ...]]:
    crops = cut(scene.after, np.arange(len(scene.after.shapes)), backbone.CROP_PX)
    seen = crops.seen
    if not seen.any():
        return seen, ()
    change = np.full((len(seen), len(plain.CHANGES)), np.nan)
    if scene.before:
        for rows in batches(scene.before, 4096):
            earlier = cut(scene.before, rows, backbone.CROP_PX)
            change[rows] = np.where(earlier.seen[:, None], plain.change(earlier, crops.only(rows)), np.nan)
    crops = crops.only(np.flatnonzero(seen))
    embedded = backbone.embed(crops.pixels, crops.inside, cache) if learned else np.empty((seen.sum(), 0))
    return seen, (plain.appearance(crops), change[seen], embedded)
