"""From a run's summary and evidence to the sections of its situation report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from aftermap.plans.evidence import Evidence
from aftermap.reports.display import dated, sentence_case, shown
from aftermap.reports.document import (
    Bullets,
    Cell,
    Document,
    Header,
    KeyFigures,
    Method,
    MethodStep,
    NoData,
    Paragraph,
    Picture,
    Section,
    Sheet,
    Span,
)
from aftermap.reports.summary import Summary
from aftermap.reports.tables import key_figures, other_sheets, zone_sheets

if TYPE_CHECKING:
    from aftermap.reports.atlas import Illustration


def compose(summary: Summary, evidence: Evidence, illustrations: Sequence["Illustration"] = ()) -> Document:
    figures = key_figures(summary)
    highlights = tuple(
        (Span(f"{x.label}: "), Span(f"{x.value.text} {x.value.aside}".strip(), x.value.step, True)) for x in figures[:4]
    )
    steps = tuple(
        MethodStep(
            n,
            x.id,
            x.tool,
            tuple(f"{k}={shown(v)}"[:160] for k, v in x.arguments.items() if v is not None),
            x.reason or "",
        )
        for n, x in enumerate(evidence.steps, start=1)
    )
    sources = [
        [Cell(x.role or x.name), Cell(", ".join(x.files)), Cell(x.credit or "not stated")] for x in summary.sources
    ]
    sections = (
        Section("highlights", "Highlights", (Bullets(highlights, "highlight"),)),
        Section(
            "figures",
            "Key figures",
            (
                KeyFigures(tuple(figures)),
                Paragraph((Span("Ground that was not observed is unknown, not safe."),), "note"),
            ),
        ),
        Section("situation", "Situation overview", (*map(Picture, illustrations), *other_sheets(summary))),
        Section("zones", "Worst-affected zones", tuple(zone_sheets(summary)) or (NoData("There is no zones layer."),)),
        Section(
            "limits",
            "Limits",
            (
                Bullets(tuple((Span(x),) for x in summary.warnings), "warning", "Warnings"),
                Bullets(tuple((Span(x),) for x in summary.assumptions), title="Assumptions"),
            ),
        ),
        Section(
            "method",
            "Method and sources",
            (Sheet("Sources", [Cell("Layer"), Cell("Files"), Cell("Credit")], sources), Method(steps)),
        ),
    )
    header = Header(
        f"{sentence_case(summary.hazard)} situation report",
        summary.event or sentence_case(summary.hazard),
        dated(None),
        f"Produced {evidence.created[:10]}",
        "Preliminary, not checked on the ground.",
        synthetic="Generated data. No real place, people or event." if summary.synthetic else "",
    )
    return Document(header, sections, f"Made with Aftermap {evidence.aftermap}.", {x.id: x.number for x in steps})
