"""The needs section: Sphere amounts from the run's `needs` steps, and for whom they are reckoned."""

from collections.abc import Mapping

from aftermap.plans.evidence import Evidence
from aftermap.reports.display import for_readers, label, shown, unit_sign
from aftermap.reports.document import Block, Cell, NoData, Paragraph, Sheet, Span
from aftermap.reports.prose import Fact, hazard_words, templates, written
from aftermap.reports.summary import Summary
from aftermap.reports.tables import MOST_ROWS

# Each figure's standard, filled from the step's arguments.
_STANDARDS = {
    "needs_water_l_per_day": "{sphere_water_l:g} L a person a day",
    "needs_water_l": "{sphere_water_l:g} L a person a day",
    "needs_food_kcal": "{sphere_food_kcal:,g} kcal a person a day",
    "needs_covered_space_m2": "{sphere_covered_m2:g} m² a person",
    "needs_toilets": "one for {sphere_people_per_toilet:g} people",
    "needs_taps": "one for {sphere_people_per_tap:g} people",
}
_ZONE_COLUMNS = ("people", "water_l_per_day", "covered_space_m2", "toilets", "taps")


def needs_blocks(summary: Summary, evidence: Evidence, facts: Mapping[str, Fact]) -> list[Block]:
    words, absent = templates()["needs"], templates()["absent"]
    step = next((step for step in evidence.steps if step.id == "needs"), None)
    if step is None:
        return [NoData(absent["needs_hazard"])]
    if "needs_people" not in facts:
        return [NoData(f"{absent['needs']} {for_readers(summary.omitted.get('people_exposed', ''))}".strip())]
    if facts["needs_people"].zero and facts["people_exposed"].zero:
        return [Paragraph(written(words["nobody"], facts))]
    caution = f"{words['caution']} {hazard_words(summary.hazard).get('needs', '')}".strip()
    rows = [
        [
            Cell(label(name), aside=unit_sign(figure.unit)),
            Cell(shown(figure.value, figure.unit), True, figure.evidence),
            Cell(standard.format(**step.arguments)),
        ]
        for name, standard in _STANDARDS.items()
        if (figure := summary.figures.get(name))
    ]
    changed = any(name.startswith("sphere_") for name in evidence.settings)
    title = "By Sphere's standards, with changes" if changed else "By the Sphere minimum standards"
    return [
        Paragraph(written(words["whom"], facts)),
        Paragraph((Span(caution),), "warning"),
        Sheet(title, [Cell("Need"), Cell("Amount", True), Cell("Standard")], rows),
        *_by_zone(summary),
    ]


def _by_zone(summary: Summary) -> list[Sheet]:
    table = summary.tables.get("needs_by_zone")
    rows = sorted((row for row in table.rows if row.get("people")), key=lambda row: -row["people"]) if table else []
    if table is None or len(rows) < 2:
        return []
    units = {column: table.units.get(column) for column in _ZONE_COLUMNS}
    header = [Cell(label(f"needs_{x}"), True, table.evidence, unit_sign(unit)) for x, unit in units.items()]
    cells = [[Cell(str(row["name"])), *(Cell(shown(row[x], unit), True) for x, unit in units.items())] for row in rows]
    note = "Toilets and taps are rounded up in each zone, so they may add up to more than the total."
    return [Sheet("Needs by zone", [Cell("Zone"), *header], cells, note=note).first(MOST_ROWS)]
