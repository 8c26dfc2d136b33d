"""Choosing and describing one map or chart for whatever was gathered."""

from collections.abc import Callable
from dataclasses import replace

from aftermap.core.errors import NotApplicableError
from aftermap.layers.table import Table
from aftermap.reports.display import label, unit_sign
from aftermap.reports.figures.chart_themes import TIME_COLUMNS, ranking_chart, series_chart
from aftermap.reports.figures.plots import Chart
from aftermap.reports.gathering import Gathered
from aftermap.reports.maps import symbols
from aftermap.reports.maps.change_theme import change_map
from aftermap.reports.maps.damage_theme import damage_map
from aftermap.reports.maps.description import Backdrop, Map
from aftermap.reports.maps.preview import plain_focus, plain_layers
from aftermap.reports.maps.route_theme import route_map
from aftermap.reports.maps.themes import PRELIMINARY, access_map, credits_of, exposure_map, titled
from aftermap.reports.maps.zone_theme import zone_map
from aftermap.reports.maps.zone_values import ZoneValues, from_table
from aftermap.reports.summary import Summary

_OF_PLACES, _OF_TABLES = ("route", "change", "damage", "access", "extent"), ("series", "zones", "ranking")
_NEEDS = {
    "auto": "a layer or result with a location, or a table of numbers",
    "extent": "a footprint, or a layer with a location",
    "damage": "graded buildings, or the result of `damage`",
    "route": "a result of `route` that found a route",
    "access": "the result of `access` or `road_closures`",
    "change": "the result of `compare_footprints`",
    "zones": "a table with a row for each of two or more zones, and their layer in `around`",
    "ranking": "a table with one row for each name, and a figure other than 0",
    "series": "a table with figures for two or more dates",
}


def choose(found: Gathered, summary: Summary, theme: str, column: str | None = None) -> tuple[str, Map | Chart]:
    """The theme that was drawn, and its description. Raises NotApplicableError if there is nothing for it."""
    scene = found.scene
    themes: dict[str, Callable[[], Map | Chart | None]] = {
        "route": lambda: route_map(scene, summary),
        "change": lambda: change_map(scene, summary),
        "damage": lambda: damage_map(scene, summary),
        "access": lambda: access_map(scene, summary),
        "extent": lambda: _extent(found, summary),
        "series": lambda: _series(found, summary, column),
        "zones": lambda: zone_map(scene, summary, _values(found, summary, column)[0]),
        "ranking": lambda: _ranking(found, summary, column),
    }
    # A table that was given by itself is what the caller wants to see.
    tabular = column is not None or found.has_own_table
    order = (*_OF_TABLES, *_OF_PLACES) if tabular else (*_OF_PLACES, *_OF_TABLES)
    for name in order if theme == "auto" else (theme,):
        if (description := themes[name]()) is not None:
            return name, _with_others(description, found) if isinstance(description, Map) else description
    raise NotApplicableError(f"There is nothing to draw: that needs {_NEEDS[theme]}.")


def _extent(found: Gathered, summary: Summary) -> Map | None:
    """Without a footprint nothing is exposed, and the layers are drawn as they are."""
    scene = found.scene
    if scene.footprint is not None:
        return exposure_map(scene, summary)
    subjects = found.others | {name: x for name in found.shown if (x := found.parts.get(name)) and name != "change"}
    if not len(focus := plain_focus(subjects)):
        return None
    own = {name: each for name, each in subjects.items() if name not in found.others}
    roads = symbols.road_network(None if "roads" in own else scene.roads)
    backdrop = () if own.keys() & {"dem", "imagery"} else symbols.backdrop(scene)
    return Map(
        title=titled(", ".join(label(name).lower() for name in subjects), summary),
        frame=next(iter(subjects.values())).frame,
        focus=focus,
        layers=(*backdrop, *roads, *plain_layers(own, focus), *symbols.names(scene)),
        notes=(PRELIMINARY,),
        credits=credits_of(summary),
        stamp="SYNTHETIC" if summary.synthetic else None,
    )


def _with_others(sheet: Map, found: Gathered) -> Map:
    """Rasters go beneath everything but the backdrop, and the rest on top."""
    rasters = {name: each for name, each in found.others.items() if each.kind == "raster"}
    rest = {name: each for name, each in found.others.items() if name not in rasters}
    cut = sum(isinstance(layer, Backdrop) for layer in sheet.layers[:1])
    under, over = plain_layers(rasters, sheet.focus), plain_layers(rest, sheet.focus, distinct=True)
    return replace(sheet, layers=(*sheet.layers[:cut], *under, *sheet.layers[cut:], *over))


def _measured(found: Gathered, summary: Summary, column: str | None) -> list[tuple[Table, str, str]]:
    """Each table that has the column, or a measure, with that column's name and heading."""
    measured = []
    for table, figure in found.tables:
        numbers = [name for name, each in table.columns().items() if each.type == "number" and name not in TIME_COLUMNS]
        if (name := column or table.measure or next(iter(numbers), None)) in numbers:
            heading = "affected_area_km2" if name == "observed_km2" else figure if name == table.measure else None
            if name == "value" and (unit := table.units.get(name)) and not unit_sign(unit):
                heading = unit
            measured.append((table, str(name), label(heading or str(name), summary.hazard)))
    return measured


def _series(found: Gathered, summary: Summary, column: str | None) -> Chart | None:
    for table, name, heading in _measured(found, summary, column):
        if time := next((each for each in (*TIME_COLUMNS, "band") if _is_time(table, each)), None):
            return series_chart(summary, table.records(), time, name, table.units.get(name), heading)
    return None


def _is_time(table: Table, column: str) -> bool:
    if column not in table.rows or not table.rows[column].is_unique:
        return False
    return column != "band" or bool(table.rows[column].astype(str).str.fullmatch(r"(19|20)\d\d").all())


def _values(found: Gathered, summary: Summary, column: str | None) -> tuple[ZoneValues | None, str]:
    """And what a row stands for."""
    for table, name, heading in _measured(found, summary, column):
        key = next((each for each in ("zone", "name") if each in table.rows), table.attributes.columns[0])
        if key != name and (key != "zone" or table.rows[key].is_unique):
            return from_table(found.scene, table, key, name, heading), label(key).lower()
    return None, ""


def _ranking(found: Gathered, summary: Summary, column: str | None) -> Chart | None:
    values, noun = _values(found, summary, column)
    return ranking_chart(summary, values, noun=noun)
