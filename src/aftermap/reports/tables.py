"""A summary's figures and tables, arranged and worded for a document."""

from dataclasses import replace
from typing import Any

from aftermap.core.display import is_number
from aftermap.plans.evidence import Figure
from aftermap.reports.display import MISSING, label, sentence_case, shown, unit_of, unit_sign
from aftermap.reports.document import NOT_OBSERVED, Cell, KeyFigure, Sheet
from aftermap.reports.summary import ResultTable, Summary, ZoneRow

# Each headline figure, with those that qualify it.
_HEADLINES = {
    "affected_area_km2": ("unobserved_area_km2", "patch_count", "largest_patch_km2"),
    "people_exposed": ("people_unexposed", "people_unobserved"),
    "people_cut_off": ("people_never_connected",),
    "buildings_exposed": ("buildings_unexposed", "buildings_unobserved"),
    "facilities_exposed": ("facilities_unexposed", "facilities_unobserved"),
    "road_km_exposed": ("road_km_unobserved",),
    "road_km_closed": ("bridges_unverified",),
    "places_exposed": ("places_unobserved",),
    "places_cut_off": ("places_never_connected",),
    "shelters_exposed": ("shelters_unobserved",),
    "buildings_destroyed": ("buildings_severe", "severe_pct", "severe_area_m2", "worst_zone", "worst_quadrant"),
    "buildings_damaged": ("damaged_pct", "buildings_possibly_damaged", "buildings_intact", "damage_severity"),
    "buildings_graded": ("buildings_ungraded", "buildings_worsened", "buildings_improved"),
    "before_area_km2": ("before_unverified_km2", "common_area_km2", "common_observed_km2"),
    "after_area_km2": ("after_unverified_km2", "new_area_km2", "persistent_area_km2", "receded_area_km2"),
    "people_newly_exposed": ("people_no_longer_exposed",),
}
# Zones are ranked by the first of these that they have, and ties by the next.
_SEVERITY = ("people_exposed", "buildings_exposed", "places_exposed", "affected_area_km2", "buildings_severe")
_REMAINDER_ROWS = 2
# Per cent. Less than this is a sliver where two outlines differ.
_NOTHING_OBSERVED = 1e-3
MOST_ROWS, _MOST_UNNAMED = 300, 15
_BAND_TABLES = {
    "area_by_band": "affected_area_km2",
    "people_by_band": "people_exposed",
    "buildings_by_band": "buildings_exposed",
    "facilities_by_band": "facilities_exposed",
    "roads_by_band": "road_km_exposed",
}
_TITLES = {"typed_buildings_by_kind": "Facilities known only from building types"}
_IMPLIED: dict[str, dict[str, object]] = {"places_cut_off_list": {"access": "cut_off", "count": 1}}
_STATES = {"affected": "exposed", "unaffected": "not exposed", "unobserved": NOT_OBSERVED}
_DAMAGE_COLUMNS = (
    "name",
    "code",
    "graded",
    "ungraded",
    "intact",
    "possibly_damaged",
    "damaged",
    "severe",
    "destroyed",
    "damaged_pct",
    "observed_pct",
)
_DAMAGE_SHARES = ("damaged_pct", "severe_pct")
_OF_THE_LIST = "Undamaged buildings are not mapped, so shares are of the listed buildings, not of all."
_UNVERIFIED = "Taken as open, though they cross affected ground. Check each before relying on it."
_NOTES = {
    "places_cut_off_list": "Times and distances are to the nearest destination, before the roads were closed.",
    "typed_buildings_by_kind": "These count as buildings, and are not in the figure for facilities exposed.",
    "unverified_bridges": _UNVERIFIED,
}
# Tables of things that are only worth listing by name, with what to say if they have none.
_LISTS = {"places_cut_off_list": "", "unverified_bridges": _UNVERIFIED}


def key_figures(summary: Summary) -> list[KeyFigure]:
    """Every figure once, but for needs: as a headline, or under the headline that it qualifies."""

    def entry(name: str, details: tuple[KeyFigure, ...] = ()) -> KeyFigure:
        figure = summary.figures[name]
        value = Cell(shown(figure.value, figure.unit), is_number(figure.value), figure.evidence, unit_sign(figure.unit))
        of_list = " (share of those listed)" * (name in _DAMAGE_SHARES and summary.lists_only_damage())
        return KeyFigure(name, label(name, summary.hazard) + of_list, value, details)

    def qualifier(name: str, headline: str) -> KeyFigure:
        """Under "People exposed", "People not observed" is just "Not observed"."""
        figure, subject = entry(name), label(headline, summary.hazard).split()[0]
        return replace(figure, label=sentence_case(figure.label.removeprefix(f"{subject} ")))

    headlines = [
        entry(name, tuple(qualifier(detail, name) for detail in details if detail in summary.figures))
        for name, details in _HEADLINES.items()
        if name in summary.figures
    ]
    placed = {figure.name for headline in headlines for figure in (headline, *headline.details)}
    return headlines + [entry(name) for name in summary.figures if name not in placed and not name.startswith("needs_")]


def zone_sheets(summary: Summary) -> list[Sheet]:
    """What is exposed in each zone, then what could not be seen there. Empty without zones."""
    if not summary.zones:
        return []
    present = dict.fromkeys(name for zone in summary.zones for name in zone.figures)
    known = [name for headline, details in _HEADLINES.items() for name in (headline, *details)]
    names = [name for name in known if name in present] + [name for name in present if name not in known]
    second = [name for name in names if any(word in name for word in ("unobserved", "unexposed", "never_connected"))]
    # Damage has a table of its own, by zone.
    own_table = summary.tables.get("damage_by_zone")
    names = [
        x
        for x in names
        if not (own_table and x != "buildings_destroyed" and _step_of(summary, x) == own_table.evidence)
    ]
    second = [name for name in second if name in names]
    ranking = [name for name in _SEVERITY if name in present]
    zones = sorted(
        summary.zones[:-_REMAINDER_ROWS], key=lambda zone: [-_number(zone.figures.get(name)) for name in ranking]
    )
    note = f"Worst first, by {label(ranking[0], summary.hazard).lower()}. " if ranking else ""
    if "observed_pct" in present:
        note += "The last column is the share of the whole zone that was assessed and observed. "
    note += "Rounded rows may not add up to the total exactly."
    first = sorted((name for name in names if name not in second), key=lambda name: name == "observed_pct")
    sheets = [_zone_sheet(summary, zones, first, "By zone", note, bar=ranking[0] if ranking else None)]
    return sheets + ([_zone_sheet(summary, zones, second, "Other figures by zone", "")] if second else [])


def zone_cell(zone: ZoneRow, name: str) -> Cell:
    """A zero in a zone of which nothing was observed is no zero."""
    if (figure := zone.figures.get(name)) is None:
        return Cell(MISSING, True)
    observed = zone.figures.get("observed_pct")
    unseen = observed is not None and is_number(observed.value) and observed.value < _NOTHING_OBSERVED
    if unseen and figure.value == 0 and "observed" not in name:
        return Cell(NOT_OBSERVED, True)
    return Cell(shown(figure.value, figure.unit), True, aside=unit_sign(figure.unit))


def _step_of(summary: Summary, name: str) -> str:
    return next(zone.figures[name].evidence for zone in summary.zones if name in zone.figures)


def _zone_sheet(
    summary: Summary, zones: list[ZoneRow], names: list[str], title: str, note: str, *, bar: str | None = None
) -> Sheet:
    largest = max((_number(zone.figures.get(bar or "")) for zone in zones), default=0)

    def cell(zone: ZoneRow, name: str, barred: bool) -> Cell:
        share = _number(zone.figures.get(name)) / largest if barred and name == bar and largest else None
        return replace(zone_cell(zone, name), aside="", share=share)

    def row(zone: ZoneRow, *, barred: bool = False) -> list[Cell]:
        cells = (cell(zone, name, barred) for name in names)
        return [Cell(zone.name, aside=zone.code or "" if zone.code != zone.name else ""), *cells]

    header = [Cell("Zone")]
    for name in names:
        sample = next(zone.figures[name] for zone in summary.zones if name in zone.figures)
        header.append(Cell(label(name, summary.hazard), True, sample.evidence, unit_sign(sample.unit)))
    return Sheet(
        title,
        header,
        [row(zone, barred=True) for zone in zones[:MOST_ROWS]],
        [row(zone) for zone in summary.zones[-_REMAINDER_ROWS:]],
        [Cell("Total"), *(cell(ZoneRow(name="", figures=summary.figures), name, False) for name in names)],
        note,
        len(zones),
    ).first(MOST_ROWS)


def other_sheets(summary: Summary) -> dict[str, Sheet]:
    """By the table's name. Needs have a section of their own."""
    tables = {name: x for name, x in summary.tables.items() if name not in (*_BAND_TABLES, "needs_by_zone")}
    sheets = {"bands": _band_sheet(summary)} | {name: _plain_sheet(name, table) for name, table in tables.items()}
    return {
        name: replace(sheet, note=f"{_OF_THE_LIST} {sheet.note}".strip())
        if name.startswith("damage_by_") and summary.lists_only_damage()
        else sheet
        for name, sheet in sheets.items()
        if sheet is not None
    }


def _band_sheet(summary: Summary) -> Sheet | None:
    tables = {figure: summary.tables[name] for name, figure in _BAND_TABLES.items() if name in summary.tables}
    bands = dict.fromkeys(row["band"] for table in tables.values() for row in table.rows if row.get("band"))
    if len(bands) < 2:
        return None
    header, rows = [Cell("Band")], [[Cell(str(band))] for band in bands]
    for name, table in tables.items():
        unit = table.units.get("exposed") or (summary.figures[name].unit if name in summary.figures else None)
        header.append(Cell(label(name, summary.hazard), True, table.evidence, unit_sign(unit)))
        values = {row.get("band"): row.get("exposed") for row in table.rows}
        for band, row in zip(bands, rows, strict=True):
            row.append(Cell(shown(values.get(band), unit), True))
    by_depth = summary.hazard == "flood" and any(str(band).endswith(" m") for band in bands)
    kind = "shaking" if summary.hazard == "earthquake" else summary.hazard
    return Sheet("By water depth" if by_depth else f"By class of {kind}", header, rows)


def _plain_sheet(name: str, table: ResultTable) -> Sheet | None:
    if not table.rows:
        return None
    if name in _LISTS and not any(row.get(key) for row in table.rows for key in ("name", "code", "longitude")):
        note = f"{len(table.rows):,} in all, without names to list them by. The access map shows where."
        return Sheet(label(name), [], [], note=f"{_LISTS[name]} {note}".strip())
    if name.startswith("damage_by_") and "severe" in table.rows[0]:
        table = _worst_damage_first(table)
    # Nobody reads through a long list of positions.
    most = _MOST_UNNAMED if name in _LISTS and not any(row.get("name") for row in table.rows) else MOST_ROWS
    present = dict.fromkeys(column for row in table.rows for column in row)
    columns = [column for column in present if _informative(name, column, table)] or list(present)
    if {"zone", "name", "code"} <= set(present):  # A table by zone, whose key only repeats the name.
        columns = [column for column in columns if column != "zone"]
    units = {column: table.units.get(column) or unit_of(column) for column in columns}
    numeric = {column: any(is_number(row.get(column)) for row in table.rows) for column in columns}

    def cell(column: str, value: Any) -> Cell:
        if column == "name" and not value:
            return Cell("unnamed")
        if column in ("kind", "state", "access", "road_class") and isinstance(value, str):
            return Cell(_STATES.get(value, value.replace("_", " ")))
        if column in ("longitude", "latitude") and is_number(value):
            return Cell(f"{value:.5f}", True)
        return Cell(shown(value, units[column]), numeric[column])

    header = [
        Cell(label(column), numeric[column], table.evidence if number == 0 else None, unit_sign(units[column]))
        for number, column in enumerate(columns)
    ]
    rows = [[cell(column, row.get(column)) for column in columns] for row in table.rows[:most]]
    title = _TITLES.get(name) or label(name)
    return Sheet(title, header, rows, note=_NOTES.get(name, ""), count=len(table.rows)).first(most)


def _worst_damage_first(table: ResultTable) -> ResultTable:
    """With the main columns, and without a remainder that holds no building."""
    zones = sorted(table.rows[:-_REMAINDER_ROWS], key=lambda row: (-(row["severe"] or 0), -(row.get("damaged") or 0)))
    rows = [*zones, *(row for row in table.rows[-_REMAINDER_ROWS:] if row.get("total"))]
    return table.model_copy(update={"rows": [{x: row[x] for x in _DAMAGE_COLUMNS if x in row} for row in rows]})


def _informative(name: str, column: str, table: ResultTable) -> bool:
    """A column is left out if it is empty, or if every row only repeats what the title says."""
    values = [row.get(column) for row in table.rows]
    implied = _IMPLIED.get(name, {}).get(column)
    return column == "name" or any(value is not None and value != implied for value in values)


def _number(figure: Figure | None) -> float:
    return figure.value if figure is not None and is_number(figure.value) else 0
