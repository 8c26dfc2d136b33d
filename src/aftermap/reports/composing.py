"""From a run's summary and evidence to the sections of its situation report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from aftermap.core.text import listing
from aftermap.plans.evidence import Evidence
from aftermap.reports.atlas import Illustration
from aftermap.reports.changes import change_blocks, change_highlight, comparison_warnings
from aftermap.reports.display import dated, for_readers, label, sentence_case
from aftermap.reports.document import (
    Block,
    Bullets,
    Cell,
    Document,
    Header,
    KeyFigures,
    NoData,
    Paragraph,
    Picture,
    Section,
    Sheet,
    Span,
    Text,
)
from aftermap.reports.method import method_of
from aftermap.reports.needs import needs_blocks
from aftermap.reports.prose import Fact, facts_of, filled, plain, sentences, templates, written
from aftermap.reports.summary import Summary
from aftermap.reports.tables import key_figures, other_sheets, zone_sheets

# Their warnings stand beside their figures.
_ACCESS_STEPS = ("network", "closures", "destinations", "people_access", "places_access")
# The section of each illustration's theme and of each table. Any other goes in the overview.
_HOMES = {
    "access": "access",
    "route": "access",
    "places_cut_off_list": "access",
    "unverified_bridges": "access",
    "zones": "zones",
    "ranking": "zones",
    "damage_by_zone": "zones",
    "change": "changes",
    "series": "changes",
    "area_by_date": "changes",
    "damage_transitions": "changes",
}


def compose(summary: Summary, evidence: Evidence, illustrations: Sequence[Illustration] = ()) -> Document:
    """The illustrations' warnings are shown with the summary's own."""
    facts, absent = facts_of(summary, evidence), templates()["absent"]
    placed: dict[str, list[Block]] = {name: [] for name in ("situation", *_HOMES.values())}
    for each in illustrations:
        placed[_HOMES.get(each.theme, "situation")].append(Picture(each))
    placed["zones"] += zone_sheets(summary)
    for name, sheet in other_sheets(summary).items():
        placed[_HOMES.get(name, "situation")].append(sheet)
    warnings = list(dict.fromkeys([*summary.warnings, *(x for each in illustrations for x in each.warnings)]))
    changes = change_blocks(summary.since, summary.hazard) if summary.since else []
    if summary.since:  # They stand beside the comparison.
        warnings = [x for x in warnings if x not in comparison_warnings(summary.since)]
    of_access = [x for step in evidence.steps if step.id in _ACCESS_STEPS for x in step.warnings if x in warnings]
    warnings = [x for x in warnings if x not in of_access]
    method, worst = method_of(evidence), tuple(sentences("zones", facts))
    contents: dict[str, tuple[str, Sequence[Block]]] = {
        "highlights": ("Highlights", _highlights(summary, facts)),
        "figures": ("Key figures", _figures(summary)),
        "situation": ("Situation overview", placed["situation"]),
        "zones": ("Worst-affected zones", [*([Bullets(worst)] if worst else []), *placed["zones"]]),
        "access": (
            "Access",
            [*_access(summary, facts), *_warnings("Warnings on access", of_access), *placed["access"]],
        ),
        "needs": ("Needs", needs_blocks(summary, evidence, facts)),
        "changes": ("What changed", [*changes, *placed["changes"]]),
        "limits": ("Limits", _limits(summary, evidence, warnings)),
        "method": ("Method and sources", [*_sources(summary), *_bullets("Assumptions", summary.assumptions), method]),
    }
    sections = tuple(
        Section(name, title, tuple(blocks) or (NoData(absent.get(name, absent["highlights"])),))
        for name, (title, blocks) in contents.items()
    )
    made = f"{'SYNTHETIC. ' if summary.synthetic else ''}Made with Aftermap {evidence.aftermap}."
    footer = f"{made} {templates()['notes']['footer']}"
    return Document(_header(summary, evidence, facts), sections, footer, {x.id: x.number for x in method.steps})


def _header(summary: Summary, evidence: Evidence, facts: Mapping[str, Fact]) -> Header:
    notes = templates()["notes"]
    caution = "exposed" if "affected_area_km2" in facts else "graded" if "buildings_graded" in facts else None
    return Header(
        kicker=f"{sentence_case(summary.hazard)} situation report",
        title=summary.event or f"{sentence_case(summary.hazard)} assessment",
        as_of=dated(summary.as_of()),
        produced=f"Produced {evidence.created[:10]}",
        status=notes["status"],
        caution=plain(written(notes[caution], facts)) if caution else "",
        synthetic=notes["synthetic"] if summary.synthetic else "",
    )


def _highlights(summary: Summary, facts: Mapping[str, Fact]) -> list[Block]:
    items, after = sentences("highlights", facts), list[Block]()
    if summary.prose:
        items = [(*filled(words, facts), Span(" †")) for words in summary.prose.highlights]
        after.append(Paragraph(written(templates()["notes"]["model"], {"model": Fact(summary.prose.model)}), "note"))
    if summary.since and (change := change_highlight(summary.since, summary.hazard)):
        items.append(change)
    items += sentences("caveats", facts)
    return [Bullets(tuple(items), "highlight"), *after] if items else []


def _figures(summary: Summary) -> list[Block]:
    figures = tuple(key_figures(summary))
    return [KeyFigures(figures), Paragraph((Span(templates()["notes"]["figures"]),), "note")] if figures else []


def _access(summary: Summary, facts: Mapping[str, Fact]) -> list[Block]:
    why = for_readers(summary.omitted.get("people_cut_off") or summary.omitted.get("road_km_closed", ""))
    if not facts.keys() & {"road_km_closed", "people_cut_off", "places_cut_off"}:
        why = why or "That takes roads, with a map of the hazard or grades of damage."
        return [NoData(f"{templates()['absent']['access']} {why}")]
    blocks = _paragraph(sentences("access", facts))
    if "people_cut_off" not in facts:
        blocks.append(NoData(why, "No information on people cut off"))
    if facts.keys() & {"people_cut_off", "places_cut_off"}:
        blocks.append(Paragraph((Span(templates()["notes"]["cut_off"]),), "note"))
    return blocks


def _limits(summary: Summary, evidence: Evidence, warnings: list[str]) -> list[Block]:
    notes, reasons = templates()["notes"], dict[str, list[str]]()
    for name, reason in summary.omitted.items():
        if not name.startswith("needs_"):
            reasons.setdefault(for_readers(reason), []).append(label(name, summary.hazard).lower())
    untold = tuple(
        (Span(f"{sentence_case(listing(names, limit=30))}. ", strong=True), Span(why)) for why, names in reasons.items()
    )
    radar = any(step.id == "water" and step.status == "done" for step in evidence.steps)
    general = ["scope", *(["radar"] if radar else []), *(["graded"] if "buildings_graded" in summary.figures else [])]
    general += ["elsewhere"] if summary.since or "road_km_closed" in summary.figures else []
    return [
        *_paragraph((Span(notes[name]),) for name in general),
        *_warnings("Warnings", warnings),
        *([Bullets(untold, title="What could not be told")] if untold else []),
    ]


def _sources(summary: Summary) -> list[Block]:
    rows = [
        [
            Cell(label(source.role) if source.role else source.name),
            Cell(", ".join(file.replace("\\", "/").split("/")[-1] for file in source.files)),
            Cell(source.date or "not stated"),
            Cell(source.credit or "not stated"),
        ]
        for source in summary.sources
    ]
    return [Sheet("Sources", [Cell(x) for x in ("Layer", "Files", "Date", "Credit")], rows)] if rows else []


def _paragraph(texts: Iterable[Text]) -> list[Block]:
    spans = [span for text in texts for span in (Span(" "), *text)]
    return [Paragraph(tuple(spans[1:]))] if spans else []


def _warnings(title: str, notes: Sequence[str]) -> list[Bullets]:
    return [replace(block, style="warning") for block in _bullets(title, list(dict.fromkeys(notes)))]


def _bullets(title: str, notes: Sequence[str]) -> list[Bullets]:
    return [Bullets(tuple((Span(note),) for note in notes), title=title)] if notes else []
