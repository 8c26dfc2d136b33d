"""Road and building masks as the layers that routing and counting take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.limits import require
from aftermap.core.text import counted
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import wrap
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.layer import Layer
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.perception.centrelines import centrelines
from aftermap.perception.marks import Marks, marks_of, unknown_values
from aftermap.perception.outlines import split_at_necks, straightened
from aftermap.spatial.joining import in_batches, joined
from aftermap.spatial.metric import ELLIPSOID, lengths, metric_of
from aftermap.spatial.polygons import grouped
from aftermap.spatial.tracing import trace_codes

MIN_SPUR_M, MAX_GAP_M, MIN_BUILDING_M2 = 5.0, 10.0, 4.0
_USUAL_CELL_M = 0.5
# The cell sizes from which tracing is doubtful, and refused.
_COARSE_M = {"roads": (5, 30), "buildings": (2, 5)}
_WIDEST_ROAD_M, _WIDEST_HALO = 60, 512
# Cars and shadows leave holes up to this size.
_HOLE_M2 = 30
_BLOCK_M2 = 2000


@dataclass(frozen=True)
class _Traced:
    shapes: Geometries
    columns: dict[str, Any]
    assumption: str
    warnings: list[str]


def trace_mask(
    mask: Raster,
    what: str,
    *,
    classes: Sequence[str] = (),
    min_spur_m: float = MIN_SPUR_M,
    max_gap_m: float = MAX_GAP_M,
    min_building_m2: float = MIN_BUILDING_M2,
    runner: Runner = IN_PROCESS,
) -> Features:
    """`what` is "roads" or "buildings"."""
    grid, cell_m = mask.grid, cell_size_m(mask.grid)
    (doubtful, refused), size = _COARSE_M[what], float(np.sqrt(cell_m.prod()))
    if not size <= 1.02 * refused:
        raise InputError(f"{mask.title}: cells of {size:.3g} m are too coarse for {what} (at most {refused} m).")
    marks = marks_of(mask, what, classes, runner)
    if what == "roads":
        traced = _roads(mask, marks, cell_m, min_spur_m, max_gap_m, runner)
    else:
        traced = _buildings(mask, marks, cell_m, min_building_m2, runner)
    if not len(traced.shapes):
        raise NotApplicableError(f"{mask.title}: marks only specks, too small to be {what}.")
    shapes = shapely.transform(traced.shapes, grid.to_frame, interleaved=False)
    shapes = wrap(shapes) if grid.crs else shapes
    assumptions, warnings = [f"{marks.note}. {traced.assumption}"], traced.warnings
    if size > 1.02 * doubtful:
        warnings.append(f"its cells are {size:.3g} m wide, so small {what} are missed and close ones merge.")
    if marks.unobserved:
        share = 100 * marks.unobserved / (grid.shape[0] * grid.shape[1])
        warnings.append(f"{share:.3g} % of it was not observed, and any {what} there are missing.")
    columns = traced.columns
    if not (grid.crs or grid.pixel_size_m):
        assumptions.append(f"has no pixel size; to tell specks and gaps, a pixel is taken as {_USUAL_CELL_M} m.")
        columns.pop("width_m", None)
    elif what == "roads":
        columns["traced_length_m"] = lengths(shapes, metric_of(grid.frame, mask.title))
    else:
        columns["traced_area_m2"] = metric_of(grid.frame, mask.title).areas(shapes)
    return Features(
        rows=pd.DataFrame({**columns, "geometry": shapes}),
        units={name: name.rpartition("_")[2] for name in columns if name.endswith(("_m", "_m2"))},
        role=what,
        date=mask.date,
        credit=mask.credit,
        frame=grid.frame,
        crs=grid.crs,
        assumptions=tuple(f"{mask.title}: {note}" for note in assumptions),
        warnings=tuple(f"{mask.title}: {note}" for note in warnings),
    )


def as_features(layer: Layer, runner: Runner = IN_PROCESS) -> Layer:
    """A mask in the role of roads or buildings, traced with the defaults. Any other layer as it is."""
    if not isinstance(layer, Raster) or layer.role not in _COARSE_M:
        return layer
    try:
        traced = trace_mask(layer, str(layer.role), runner=runner)
    except InputError as problem:
        if any(source.role for source in layer.sources):
            raise
        return replace(layer, role=None, assumptions=(), warnings=(*layer.warnings, f"Not used: {problem}"))
    return replace(
        traced,
        name=layer.name,
        sources=layer.sources,
        gives_way="is only traced from a mask",
        assumptions=(*layer.assumptions, *traced.assumptions),
        warnings=(*layer.warnings, *traced.warnings),
    )


def cell_size_m(grid: Grid) -> Floats:
    """The width and height of the middle cell."""
    if grid.crs is None:
        return np.full(2, grid.pixel_size_m or _USUAL_CELL_M)
    row, col = np.array(grid.shape) / 2
    points = np.column_stack(grid.to_frame(col + np.array([0, 1, 0]), row + np.array([0, 0, 1])))
    return ELLIPSOID.distances(points[[0, 0]], points[1:])


def _roads(mask: Raster, marks: Marks, cell_m: Floats, min_spur_m: float, max_gap_m: float, runner: Runner) -> _Traced:
    tiles, parts, count = mask.tiles_in_reading_order(runner), [], 0
    for part in runner.map(partial(_skeleton, mask, marks, cell_m), tiles, f"Thinning {mask.title}"):
        parts.append(part)
        # The lines are joined and pruned all at once.
        require("centreline_cells", count := count + len(part[0]), mask.title, or_more=True)
    cells, radii = (np.concatenate(each) for each in zip(*parts, strict=True))
    # In one order, so that the lines do not depend on the tiles.
    order = np.lexsort(cells.T)
    lines, bridged, widths = centrelines(
        cells[order], radii[order], mask.grid.shape, cell_m, min_spur_m=min_spur_m, max_gap_m=max_gap_m
    )
    no = np.zeros(len(lines), bool)
    columns = {"road_class": pd.Categorical(["unclassed"] * len(lines)), "bridge": no, "tunnel": no}
    warnings = []
    if bridged.any():
        gaps = counted(int(bridged.sum()), "gap")
        warnings.append(f"{gaps} of up to {max_gap_m:g} m closed, marked `gap`. A real break that short is hidden.")
    if (wide := widths > _WIDEST_ROAD_M / 2).any():
        warnings.append(f"{counted(int(wide.sum()), 'line')} over 30 m wide may be open ground rather than road.")
    return _Traced(
        shapely.transform(lines, lambda points: points / cell_m),
        columns | {"one_way": no.astype("int8"), "gap": bridged, "width_m": widths},
        "They are traced as centrelines: all two-way, every crossing a junction, and none a bridge. Roads outside "
        "the mask, or hidden by trees or water, are missing.",
        warnings,
    )


def _skeleton(mask: Raster, marks: Marks, cell_m: Floats, tile: Tile) -> tuple[Ints, Floats]:
    """The (column, row) of each cell on a road's middle, and the metres from there to its side."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    halo = int(np.clip(_WIDEST_ROAD_M / cell_m.min(), 16, _WIDEST_HALO))
    road = marks.read(mask, tile.padded(halo)) > 0
    if not road.any():
        return np.empty((0, 2), dtype=np.int64), np.empty(0)
    others, _ = ndimage.label(~road)
    road |= (np.bincount(others.ravel()) * cell_m.prod() <= _HOLE_M2)[others]
    rows, cols = np.nonzero(skeletonize(road, method="lee")[halo:-halo, halo:-halo])
    radii = ndimage.distance_transform_edt(road, sampling=cell_m[::-1])[rows + halo, cols + halo]
    return np.column_stack([cols + tile.col, rows + tile.row]), radii


def _buildings(mask: Raster, marks: Marks, cell_m: Floats, min_building_m2: float, runner: Runner) -> _Traced:
    tiles = runner.tiles(mask.grid.shape)
    parts = list(runner.map(partial(_patches, mask, marks), tiles, f"Tracing {mask.title}"))
    numbers, pieces = (np.concatenate(each) for each in zip(*parts, strict=True))
    whole = np.concatenate(
        [joined(pieces[members]) if len(members) > 1 else pieces[members] for members in grouped(numbers)]
    )
    if marks.numbered and len(whole) > 1.25 * len(marks.values):
        # Values that recur in many patches are classes or brightness, not the numbers of buildings.
        raise unknown_values(mask, marks.values, "buildings")
    whole = shapely.normalize(shapely.simplify(whole, 0))
    whole = whole[np.lexsort(shapely.bounds(whole).T[[3, 2, 0, 1]])]
    split = [[patch] for patch in whole]
    if not marks.numbered:
        batches = runner.map(partial(_split, cell_m), in_batches(whole), f"Splitting the patches of {mask.title}")
        split = [parts for batch in batches for parts in batch]
    shapes = np.array([part for parts in split for part in parts], dtype=object)
    was_split = np.repeat([len(parts) > 1 for parts in split], list(map(len, split)))
    areas = shapely.area(shapes) * cell_m.prod()
    kept = areas >= min_building_m2
    bounds = shapely.bounds(shapes)
    at_edge = ((bounds[:, :2] <= 0) | (bounds[:, 2:] >= mask.grid.shape[::-1])).any(axis=1)
    assumption = "They are traced as footprints"
    if not marks.numbered:
        necks = counted(sum(len(parts) > 1 for parts in split), "patch", "patches")
        assumption += f", {necks} split at a narrow neck"
    if not kept.all():
        assumption += f". Left out: {counted(int((~kept).sum()), 'speck')} under {min_building_m2:g} m2"
    warnings = []
    if not marks.numbered:
        # A terrace leaves no neck, so nothing in the mask shows whether this applies.
        warnings.append(
            "buildings that share a wall count as one, so in terraces and dense blocks a count traced from a mask "
            "can be a third or more too low."
        )
    if not marks.numbered and (blocks := int((areas > _BLOCK_M2).sum())):
        warnings.append(f"{counted(blocks, 'footprint')} over {_BLOCK_M2:,} m2 may be whole blocks.")
    return _Traced(
        straightened(shapes[kept]),
        {"uid": [f"b{n}" for n in range(1, kept.sum() + 1)], "split": was_split[kept], "at_edge": at_edge[kept]},
        f"{assumption}. Buildings outside the mask are missing.",
        warnings,
    )


def _patches(mask: Raster, marks: Marks, tile: Tile) -> tuple[Ints, Geometries]:
    return trace_codes(marks.read(mask, tile), row=tile.row, col=tile.col)


def _split(cell_m: Floats, patches: Geometries) -> list[list[Any]]:
    return [split_at_necks(patch, cell_m) for patch in patches]
