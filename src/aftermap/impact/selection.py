"""Which part of a layer is affected: by thresholds, by year or by class. All of it is decided from the layer's card."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import fold, suggest
from aftermap.impact.severity import Defaults, default_ranges, no_default
from aftermap.layers import vocabulary as words
from aftermap.layers.cards import Card
from aftermap.spatial.cell_units import threshold_in
from aftermap.spatial.ranges import Edge, Ranges

AFFECTED = "affected"
UNAFFECTED_CLASSES = (
    *(words.UNAFFECTED_CLASS, words.DRY, words.BACKGROUND, words.PERMANENT_WATER),
    *(words.EMS_GRADES[0], words.XBD_GRADES[0]),
)
_MASK_ROLES = (*words.EXTENT_ROLES, "flood", "burn", "forest_loss", "built_up")
# A card does not say which years a layer holds, so a plan may name any of these until it runs.
_POSSIBLE_YEARS = range(1900, 2101)


@dataclass(frozen=True, kw_only=True)
class Asked:
    """A threshold is a number in the layer's unit, or an amount with its own."""

    above: float | str | None = None
    at_least: float | str | None = None
    below: float | str | None = None
    at_most: float | str | None = None
    breaks: Sequence[float | str] | None = None
    class_names: Sequence[str] | None = None
    classes: Sequence[str | int] | None = None
    years: Sequence[int] | None = None
    column: str | None = None

    @property
    def by_value(self) -> bool:
        return any(each is not None for each in (self.above, self.at_least, self.below, self.at_most, self.breaks))


@dataclass(frozen=True)
class ByValue:
    ranges: Ranges
    unit: str | None
    # The named default behind the ranges, if any is.
    setting: str | None
    column: str | None

    @property
    def legend(self) -> tuple[str, ...]:
        return self.ranges.labels


@dataclass(frozen=True)
class ByYear:
    """Both years count. None leaves that end to the layer."""

    first: int | None
    last: int | None
    column: str | None

    @property
    def legend(self) -> tuple[str, ...]:
        first, last = self.first or _POSSIBLE_YEARS[0], self.last or _POSSIBLE_YEARS[-1]
        return tuple(str(year) for year in _POSSIBLE_YEARS if first <= year <= last)


@dataclass(frozen=True)
class ByClass:
    """`chosen` are names of classes, or cell values; None takes all that is marked as one class."""

    chosen: tuple[str | int, ...] | None
    column: str | None = None

    @property
    def legend(self) -> tuple[str, ...]:
        names = (name if isinstance(name, str) else f"class {name}" for name in self.chosen or (AFFECTED,))
        return tuple(names)


def select(layer: Card, asked: Asked, defaults: Defaults) -> ByValue | ByYear | ByClass:
    column = _column(layer, asked)
    if column is not None:
        own = layer.columns[column]
        unit = own.unit or {"mmi": words.MMI, "year": words.YEAR}.get(fold(column))
        layer = replace(layer, unit=unit if own.type == "number" else None, legend=own.levels or ())
    numeric = layer.columns[column].type == "number" if column else layer.kind == "raster" and not layer.legend
    if layer.unit == words.YEAR and layer.kind != "footprint":
        return _by_year(layer, asked, column)
    if asked.years and layer.unit == words.YEAR:
        span = range(min(asked.years), max(asked.years) + 1)
        if not (years := tuple(name for name in layer.legend if name.isdigit() and int(name) in span)):
            raise NotApplicableError(f"The {layer.role} has no year from {span[0]} to {span[-1]}.")
        return ByClass(years)
    if asked.years:
        raise NotApplicableError(f"{layer.name or layer.role}: does not hold years, so `years` cannot be chosen in it.")
    if asked.by_value:
        if not numeric:
            raise InputError(
                f"{layer.name or layer.role}: holds classes, not amounts, so it takes no threshold. Choose `classes`"
                + (", or name a `column` of numbers." if layer.kind == "features" else ".")
            )
        if asked.classes:
            raise InputError("Give thresholds or `classes`, not both.")
        return _by_value(layer, asked, defaults, column)
    if numeric and (found := default_ranges(layer, defaults)):
        if asked.classes:
            return _classes_of_ranges(layer, asked, found[0], found[1], column)
        ranges = found[0].cut(Edge(defaults.min_mmi), None) if layer.unit == words.MMI else found[0]
        return ByValue(_with_names(ranges, asked.class_names), layer.unit, found[1], column)
    if numeric and not asked.classes and (column or layer.unit or layer.role not in _MASK_ROLES):
        raise no_default(layer)
    return _by_class(layer, asked, column)


def _column(layer: Card, asked: Asked) -> str | None:
    if asked.column is not None and asked.column not in layer.columns:
        raise InputError(f"{layer.name}: has no column '{asked.column}'. {suggest(asked.column, layer.columns)}")
    if asked.column is not None or layer.kind != "features":
        return asked.column
    wanted = {"shaking": "mmi", "forest_loss": "year", "built_up": "year", "burn": "dnbr"}.get(layer.role or "")
    for name, column in layer.columns.items():
        if column.type == "number" and wanted in (fold(name), fold(column.unit or "")):
            return name
    if asked.by_value:
        return next((name for name in (layer.measure, "depth_m") if name in layer.columns), None)
    return next((name for name in ("grade", "class") if name in layer.columns and layer.columns[name].levels), None)


def _bounds(layer: Card, asked: Asked) -> tuple[Edge | None, Edge | None]:
    """The lower and the upper threshold, each strict if a value equal to it is left out."""

    def edge(strict: float | str | None, loose: float | str | None) -> Edge | None:
        if strict is not None and loose is not None:
            raise InputError("Give only one of `above` and `at_least`, and only one of `below` and `at_most`.")
        given = loose if strict is None else strict
        return None if given is None else Edge(threshold_in(given, layer.unit, layer.role), strict is not None)

    return edge(asked.above, asked.at_least), edge(asked.below, asked.at_most)


def _by_value(layer: Card, asked: Asked, defaults: Defaults, column: str | None) -> ByValue:
    low, high = _bounds(layer, asked)
    usual, setting = default_ranges(layer, defaults) or (None, None)
    breaks = [threshold_in(value, layer.unit, layer.role) for value in asked.breaks or ()]
    if (low is None) != (high is None):
        falling = low is None
    elif len(breaks) > 1:
        falling = breaks[0] > breaks[-1]
    else:
        falling = usual is not None and usual.falling
    if breaks or usual is None or usual.falling != falling or len(usual.edges) == 1 or _one_name(asked):
        usual, setting = Ranges.at(breaks, layer.unit, falling=falling), None
    start, end = (high, low) if falling else (low, high)
    # Unaffected values resume at the far threshold: past it, if a value equal to it still counts.
    ranges = usual.cut(start or usual.edges[0], end and Edge(end.value, not end.strict))
    setting = setting if len(ranges.edges) > 1 and layer.unit != words.MMI else None
    return ByValue(_with_names(ranges, asked.class_names), layer.unit, setting, column)


def _one_name(asked: Asked) -> bool:
    return len(asked.class_names or ()) == 1


def _with_names(ranges: Ranges, names: Sequence[str] | None) -> Ranges:
    if names is not None and not len(ranges.edges) == len(names) == len(set(names)):
        raise InputError(f"`class_names` needs a different name for each of the classes: {'; '.join(ranges.labels)}.")
    return ranges if names is None else ranges.named(names)


def _classes_of_ranges(layer: Card, asked: Asked, ranges: Ranges, setting: str, column: str | None) -> ByValue:
    places = sorted({ranges.labels.index(_class_named(str(name), ranges.labels)) for name in asked.classes or ()})
    if places[-1] - places[0] >= len(places):
        raise InputError("`classes` of an amount must follow one another, without one left out between.")
    end = [*ranges.edges, None][places[-1] + 1]
    return ByValue(ranges.cut(ranges.edges[places[0]], end), layer.unit, setting, column)


def _by_year(layer: Card, asked: Asked, column: str | None) -> ByYear:
    if asked.breaks or asked.classes or asked.class_names or (asked.years and asked.by_value):
        raise InputError(f"{layer.name}: holds years, and has a class for each. Choose them with `years` alone.")
    if asked.years:
        return ByYear(min(asked.years), max(asked.years), column)
    low, high = _bounds(layer, asked)
    first = None if low is None else math.floor(low.value) + 1 if low.strict else math.ceil(low.value)
    last = None if high is None else math.ceil(high.value) - 1 if high.strict else math.floor(high.value)
    # All that was built by a year includes the first epoch.
    return ByYear(first or (_POSSIBLE_YEARS[0] if last and layer.role == "built_up" else None), last, column)


def _by_class(layer: Card, asked: Asked, column: str | None) -> ByClass:
    if asked.class_names:
        raise InputError("`class_names` names the ranges between thresholds, and this layer has classes of its own.")
    if not asked.classes:
        marked = [name for name in layer.legend if name not in (*UNAFFECTED_CLASSES, words.NOT_OBSERVED)]
        if column and not layer.legend:
            raise InputError(f"{layer.name}: say which values of '{column}' are affected, with `classes`.")
        return ByClass(tuple(layer.legend if layer.kind == "footprint" else marked) or None, column)
    if layer.kind == "raster" and all(isinstance(name, int) for name in asked.classes):
        return ByClass(tuple(sorted({int(code) for code in asked.classes})))
    if column and not layer.legend:
        return ByClass(tuple(dict.fromkeys(map(str, asked.classes))), column)
    chosen = {_class_named(str(name), layer.legend) for name in asked.classes}
    return ByClass(tuple(name for name in layer.legend if name in chosen), column)


def _class_named(given: str, legend: Sequence[str]) -> str:
    if given in legend:
        return given
    if (name := next((name for name in legend if fold(name) == fold(given)), None)) is None:
        raise InputError(f"'{given}' is not a class of the layer. {suggest(given, legend)}")
    return name
