"""Deciding whether the rasters of one role and date are parts of one map, and joining them if they are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from aftermap.core.errors import InputError
from aftermap.core.limits import require
from aftermap.core.text import listing
from aftermap.layers import vocabulary as words
from aftermap.layers.layer import Layer
from aftermap.layers.mosaic import Member, Mosaic, Overlap
from aftermap.layers.mosaic_grid import cell_metres, largest_overlap, leading, outline_on, spanning
from aftermap.layers.raster import Band, Raster

# Rasters that share more of their ground are rival maps, or two dates. A stated role or a date allows the second.
_MOST_OVERLAP, _MOST_OVERLAP_IF_MEANT = 0.5, 0.95
# Rasters that fill less of the box around them are of different places.
_LEAST_FILLED = 0.01
_HIGHEST_WINS = ("flood_depth", "shaking", "burn", "permanent_water", "not_observed", *words.EXTENT_ROLES)
# Every other class is affected, and ranks above these.
_RANKS = {
    words.NOT_OBSERVED: 0,
    **dict.fromkeys((words.DRY, words.UNAFFECTED_CLASS, words.BACKGROUND, words.OBSERVED), 1),
    words.PERMANENT_WATER: 2,
}
_RULES = {
    "first": "the first that has data is used, the finest first and then by name",
    "highest": "the highest value is used",
    "worst_class": "affected wins over unaffected, and that over not observed",
    "agreeing": "their counts must agree, and count once",
}


def mosaic_of(layers: Sequence[Layer], role: str) -> Mosaic | None:
    """None if they are not parts of one map. An InputError if they are, but cannot be joined soundly."""
    rasters = [layer for layer in layers if isinstance(layer, Raster) and layer.grid.crs]
    if len(rasters) < max(len(layers), 2) or len({layer.date for layer in layers}) > 1:
        return None
    rasters.sort(key=lambda each: (Path(each.path).name, each.path))
    sizes = {each: cell_metres(each.grid) for each in rasters}
    if not all(size > 0 for size in sizes.values()):
        return None
    # Sizes within a few per cent are one size, seen in another projection.
    rasters.sort(key=lambda each: round(float(np.log(sizes[each] / min(sizes.values()))) * 5))
    lead = leading([each.grid for each in rasters])
    outlines, aligned = zip(*(outline_on(lead, each.grid) for each in rasters), strict=True)
    if not np.isfinite(outlines).all() or not shapely.is_valid(shapes := shapely.polygons(np.array(outlines))).all():
        return None
    grid, places = spanning(lead, outlines)
    cells = grid.shape[0] * grid.shape[1]
    filled, overlap = shapely.union_all(shapes).area / cells, largest_overlap(shapes)
    meant = bool(rasters[0].date) or all(source.role for each in rasters for source in each.sources)
    if filled < _LEAST_FILLED or overlap > (_MOST_OVERLAP_IF_MEANT if meant else _MOST_OVERLAP):
        return None

    title = f"{role} mosaic ({len(rasters)} files)"
    require("pixels", cells, title)
    if role == "population" and not all(aligned):
        raise _unjoinable(rasters, role, "their cells do not line up, and resampling would not conserve the counts")
    names, bands = _common_bands(rasters, role)
    unit, (legend, recoded) = _common_unit(rasters, role), _common_legend(rasters, role)
    members = tuple(
        Member(raster=each, place=place, aligned=exact, bands=own, recoded=codes, to_decibels=each.unit != unit)
        for each, place, exact, own, codes in zip(rasters, places, aligned, bands, recoded, strict=True)
    )
    rule = _overlap_rule(role, legend)
    mosaic = Mosaic(
        name=role,
        role=role,
        date=rasters[0].date,
        credit="; ".join(dict.fromkeys(each.credit for each in rasters if each.credit)) or None,
        sources=tuple(source for each in rasters for source in each.sources),
        assumptions=_gathered((each.title, note) for each in rasters for note in each.assumptions),
        warnings=_gathered((each.title, note) for each in rasters for note in each.warnings),
        path=title,
        grid=grid,
        bands=tuple(Band(number, name) for number, name in enumerate(names, start=1)),
        unit=unit,
        legend=legend,
        members=members,
        overlap=rule,
        ranking=tuple(sorted(legend, key=lambda value: (_rank(legend[value], role), value))),
    )
    return _with_notes(mosaic, overlap, filled)


def _gathered(notes: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Each comes with its file's title. What is said of many files is said once."""
    files: dict[str, list[str]] = {}
    for title, note in notes:
        text = note.removeprefix(f"{title}: ")
        files.setdefault(text, []).extend([title] if text != note else [])
    return tuple(f"{listing(titles, limit=6)}: {text}" if titles else text for text, titles in files.items())


def _overlap_rule(role: str, legend: Mapping[int, str]) -> Overlap:
    if role == "population":
        return "agreeing"
    if legend and role != "land_cover":
        return "worst_class"
    return "highest" if role in _HIGHEST_WINS else "first"


def _rank(name: str, role: str) -> int:
    """In a mask of unseen ground, that is what wins."""
    return 3 if name == words.NOT_OBSERVED and role == "not_observed" else _RANKS.get(name, 3)


def _with_notes(mosaic: Mosaic, overlap: float, filled: float) -> Mosaic:
    files = listing((member.raster.title for member in mosaic.members), limit=6)
    rule = "unseen ground wins" if mosaic.role == "not_observed" else _RULES[mosaic.overlap]
    notes = [f"{files} are read as one {mosaic.role} layer." + f" Where they overlap, {rule}." * (overlap > 1e-9)]
    doubts = []
    if moved := [member.raster.title for member in mosaic.members if not member.aligned]:
        notes.append(
            f"{listing(moved, limit=6)}: read at the nearest cell of the mosaic's {cell_metres(mosaic.grid):g} m grid, "
            "which can move an edge by half a cell."
        )
    if filled < 0.999 and mosaic.role == "population":
        doubts.append(f"{files} leave {1 - filled:.1%} of the box around them uncovered. Nobody is counted there.")
    elif filled < 0.999:
        notes.append(f"{files} leave {1 - filled:.1%} of the box around them uncovered. That is not observed.")
    if mosaic.unit in (words.UNCALIBRATED, words.DISPLAY):
        doubts.append(f"{files} are not calibrated, so the same ground may have another brightness in each.")
    return replace(mosaic, assumptions=(*mosaic.assumptions, *notes), warnings=(*mosaic.warnings, *doubts))


def _common_bands(rasters: list[Raster], role: str) -> tuple[list[str], list[tuple[int, ...]]]:
    """Their names, and each raster's band for each."""
    named = [[band.name for band in each.bands] for each in rasters]
    single = all(len(names) == 1 for names in named) and role not in ("sar", "optical")
    if single or all(names == named[0] for names in named):
        return named[0], [tuple(range(len(named[0])))] * len(rasters)
    shared = [name for name in named[0] if name and all(names.count(name) == 1 for names in named)]
    if not shared:
        found = listing(dict.fromkeys("+".join(name or "unnamed" for name in names) for names in named), limit=4)
        raise _unjoinable(rasters, role, f"they have no band in common ({found})")
    return shared, [tuple(names.index(name) for name in shared) for names in named]


def _common_unit(rasters: list[Raster], role: str) -> str | None:
    units = {each.unit for each in rasters}
    if units == {words.DECIBELS, words.LINEAR_POWER}:
        return words.DECIBELS
    if len(units) > 1:
        raise _unjoinable(rasters, role, f"their units differ ({listing(sorted(x or 'none' for x in units))})")
    return units.pop()


def _common_legend(rasters: list[Raster], role: str) -> tuple[dict[int, str], list[tuple[tuple[int, int], ...]]]:
    """Classes are matched by name. With the legend come the values of each raster that change."""
    legends = [dict(each.legend) for each in rasters]
    if any(legends) and not all(legends):
        raise _unjoinable(rasters, role, "some hold classes and others measurements")
    affected = [[name for _, name in sorted(legend.items()) if name not in _RANKS] for legend in legends]
    fullest = max(range(len(legends)), key=lambda at: len(set(affected[at])))
    legend = dict(legends[fullest])
    # With one affected class each, its name is only a word for "affected".
    binary = len(set(affected[fullest])) == 1 and role not in ("land_cover", "damage")
    recoded = []
    for own in legends:
        changes = []
        for value, name in own.items():
            name = affected[fullest][0] if binary and name not in _RANKS else name
            if name not in legend.values():
                if value in legend and name not in _RANKS and role != "land_cover":
                    raise _unjoinable(rasters, role, f"their classes differ ('{name}' and '{legend[value]}')")
                legend[value if value not in legend else max(legend) + 1] = name
            if legend.get(value) != name:
                changes.append((value, next(new for new, known in legend.items() if known == name)))
        recoded.append(tuple(changes))
    return dict(sorted(legend.items())), recoded


def _unjoinable(rasters: list[Raster], role: str, cause: str) -> InputError:
    return InputError(
        f"{listing((each.title for each in rasters), limit=6)} cannot be read as one {role} layer: {cause}. "
        f"Choose one with --layer {role}=PATH, state what they hold in event.toml, or convert them alike."
    )
