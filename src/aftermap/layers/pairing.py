"""Dating the layers that belong to one map alike: its hazard, its mapped area and the ground it did not see."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from aftermap.core.text import listing
from aftermap.layers.layer import Layer
from aftermap.layers.vocabulary import MAP_ROLES

_COMPANIONS = ("area", "not_observed")


def pair_dates(layers: Sequence[Layer], listed: Sequence[Collection[str]]) -> tuple[list[Layer], list[str]]:
    """The layers, and warnings. `listed` holds the paths of each event file."""
    dated, warnings = _by_issue(list(layers))
    return _recorded(_by_company(dated, listed), layers), warnings


def _by_issue(layers: list[Layer]) -> tuple[list[Layer], list[str]]:
    """The issues of one Copernicus EMS map: the first product, then each monitoring."""
    issued: dict[str, dict[int, list[int]]] = {}
    for at, layer in enumerate(layers):
        if layer.issue and layer.role in (*MAP_ROLES, *_COMPANIONS, "buildings"):
            issued.setdefault(layer.issue[0], {}).setdefault(layer.issue[1], []).append(at)
    warnings = []
    for activation, issues in issued.items():
        if len(issues) < 2:
            continue
        labels = {number: f"MONIT{number:02}" if number else "PRODUCT" for number in sorted(issues)}
        undated = []
        for place, (number, label) in enumerate(labels.items()):
            given = {date for at in issues[number] if (date := layers[at].date)}
            if len(given) == 1:
                date, why = given.pop(), f"like the rest of {activation} {label}"
            elif not given and len(issues) == 2:
                date, why = ("before", "after")[place], f"being the {('earlier', 'later')[place]} issue ({label})"
            else:
                undated += [] if given else [label]
                continue
            for at in issues[number]:
                layers[at] = layers[at] if layers[at].date else _dated(layers[at], date, why)
        dates = {layers[at].date or "" for members in issues.values() for at in members}
        if "after" in dates and any(date[:1].isdigit() for date in dates):
            undated = [label for number, label in labels.items() if layers[issues[number][0]].date == "after"]
        if undated:
            warnings.append(
                f"{activation} comes in {len(issues)} issues, and the files do not date {listing(undated)}. Date one "
                "file of each, as in --layer flood@2021-07-15=PATH; the rest of that issue then takes its date."
            )
    return layers, warnings


def _by_company(layers: list[Layer], listed: Sequence[Collection[str]]) -> list[Layer]:
    """Among maps of several dates, an undated companion belongs to the map in its folder or its event file."""
    maps = [layer for layer in layers if layer.role in MAP_ROLES and layer.sources]
    if len({layer.date for layer in maps}) < 2:
        return layers
    # A lone area is the study area of every date.
    roles = _COMPANIONS if sum(layer.role == "area" for layer in layers) > 1 else ("not_observed",)
    for at, layer in enumerate(layers):
        if layer.role in roles and layer.date is None and layer.sources:
            path = layer.sources[0].path
            in_file = [x for x in maps if x.sources[0].path == path]
            in_folder = [x for x in maps if Path(x.sources[0].path).parent == Path(path).parent]
            in_list = [x for x in maps if any(path in paths and x.sources[0].path in paths for paths in listed)]
            company = in_file or in_folder or in_list
            if len({x.date for x in company}) == 1 and (date := company[0].date):
                layers[at] = _dated(layer, date, f"like {company[0].title}, which it comes with")
    return layers


def _dated(layer: Layer, date: str, why: str) -> Layer:
    return replace(layer, date=date).noting(assumptions=[f"{layer.title}: dated {date}, {why}."])


def _recorded(dated: list[Layer], original: Sequence[Layer]) -> list[Layer]:
    """A new date goes into the source too, so that evidence reads the same layers again without their company."""
    by_source: dict[tuple[str, str | None], list[int]] = {}
    for at, layer in enumerate(dated):
        if layer.sources:
            by_source.setdefault((layer.sources[0].path, layer.sources[0].layer), []).append(at)
    for members in by_source.values():
        dates = {dated[at].date for at in members} - {None}
        if len(dates) == 1 and any(dated[at].date != original[at].date for at in members):
            (date,) = dates
            for at in members:
                sources = tuple(replace(source, date=date) for source in dated[at].sources)
                dated[at] = replace(dated[at], date=date, sources=sources)
    return dated
