"""A comparison with an earlier run, worded for the report."""

from aftermap.core.text import listing
from aftermap.reports.display import MISSING, label, shown, unit_sign
from aftermap.reports.document import Block, Bullets, Cell, NoData, Paragraph, Sheet, Span, Text
from aftermap.reports.summary import Comparison, Difference
from aftermap.reports.tables import MOST_ROWS

# Those that a reader follows from run to run. summary.json holds the rest.
_FOLLOWED = (
    "people_exposed",
    "affected_area_km2",
    "people_cut_off",
    "buildings_exposed",
    "buildings_destroyed",
    "buildings_damaged",
    "facilities_exposed",
    "shelters_exposed",
    "places_exposed",
    "places_cut_off",
    "road_km_exposed",
    "road_km_closed",
    "unobserved_area_km2",
    "people_unobserved",
)
_ZONE_COLUMNS = 5
_WITHHELD = "not comparable"


def comparison_warnings(comparison: Comparison) -> list[str]:
    if comparison.declined:
        return [f"Not compared with the earlier run. {comparison.declined}"]
    withheld = [f"Some figures are not compared with the earlier run. {reason}" for reason in _reasons(comparison)]
    return [*withheld, *(f"Against the earlier run: {x[0].lower()}{x[1:]}" for x in comparison.cautions)]


def change_highlight(comparison: Comparison, hazard: str) -> Text:
    """The change in the leading figures, where it could be told."""
    spans: list[Span] = []
    for name in _followed(comparison)[:3]:
        change = comparison.figures[name]
        if change.difference is not None and "unobserved" not in name:
            words = f"{_signed(change)} {unit_sign(change.now.unit)}".strip() if change.difference else "unchanged"
            lead = "; " if spans else "Since the earlier run: "
            spans += [Span(f"{lead}{label(name, hazard).lower()} "), Span(words, change.now.evidence, True)]
    end = ". Read these with the cautions under What changed." if comparison.cautions else "."
    return (*spans, Span(end)) if spans else ()


def change_blocks(comparison: Comparison, hazard: str) -> list[Block]:
    run = comparison.earlier
    dates = listing(
        [*([f"as of {run.as_of}"] if run.as_of else []), *([f"produced {run.created[:10]}"] if run.created else [])]
    )
    which = f"The earlier run is of {run.event or 'an unnamed event'}{'' if dates == 'none' else ', ' + dates}."
    if comparison.declined:
        return [NoData(f"{comparison.declined} {which}", "Not compared")]
    blocks: list[Block] = [Paragraph((Span(which),))]
    reasons = [f"{reason} Figures that this bears on are not comparable." for reason in _reasons(comparison)]
    if notes := [*reasons, *comparison.cautions]:
        blocks.append(Bullets(tuple((Span(note),) for note in notes), "warning"))
    rows = [
        [
            Cell(label(name, hazard), aside=unit_sign(change.now.unit)),
            Cell(shown(change.earlier.value, change.earlier.unit), True),
            Cell(shown(change.now.value, change.now.unit), True, change.now.evidence),
            Cell(_signed(change), True),
            Cell(change.earlier.evidence),
        ]
        for name in _followed(comparison)
        for change in [comparison.figures[name]]
    ]
    header = [Cell("Figure"), Cell("Earlier", True), Cell("Now", True), Cell("Change", True), Cell("Earlier step")]
    note = "Changes are taken before rounding. The earlier steps are in that run's evidence.json."
    return [*blocks, Sheet("Totals", header, rows, note=note), *_zone_sheet(comparison, hazard)]


def _zone_sheet(comparison: Comparison, hazard: str) -> list[Sheet]:
    told = {name: x for zone in comparison.zones for name, x in zone.figures.items() if x.difference is not None}
    names = [name for name in _followed(comparison) if name in told][:_ZONE_COLUMNS]
    if not names:
        return []
    zones = sorted(
        comparison.zones, key=lambda zone: [-abs(x.difference or 0) if (x := zone.figures.get(n)) else 0 for n in names]
    )
    header = [
        Cell(label(name, hazard), True, told[name].now.evidence, unit_sign(told[name].now.unit)) for name in names
    ]
    rows = [
        [
            Cell(zone.name, aside=zone.code or "" if zone.code != zone.name else ""),
            *(Cell(_signed(zone.figures[name]) if name in zone.figures else MISSING, True) for name in names),
        ]
        for zone in zones[:MOST_ROWS]
    ]
    note = "Largest change first. A zone is not comparable where its observed ground differs between the runs."
    if len(zones) > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {len(zones):,} are shown."
    return [Sheet("Change by zone", [Cell("Zone"), *header], rows, note=note)]


def _followed(comparison: Comparison) -> list[str]:
    return [name for name in _FOLLOWED if name in comparison.figures] or list(comparison.figures)


def _reasons(comparison: Comparison) -> list[str]:
    return list(dict.fromkeys(change.withheld for change in comparison.figures.values() if change.withheld))


def _signed(change: Difference) -> str:
    if change.difference is None:
        return _WITHHELD
    size = shown(abs(change.difference), change.now.unit)
    sign = "" if not change.difference else "+" if change.difference > 0 else "\N{MINUS SIGN}"
    return f"{sign} ({size})" if size.startswith("<") else sign + size
