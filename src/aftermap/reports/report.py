"""The report: one HTML file that needs neither a network nor a script."""

import json
from pathlib import Path
from typing import Any

from aftermap.core.files import write_text
from aftermap.plans.evidence import Evidence
from aftermap.reports.display import label, sentence_case
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.reports.tables import key_figures, other_sheets, zone_sheets

_LONGEST_ARGUMENT = 160


def write_report(path: Path, summary: Summary, evidence: Evidence, scene: Scene) -> list[str]:
    """Returns the warnings that drawing raised. The page shows them with the summary's own."""
    import jinja2

    pictures: list[Any] = []
    warnings: list[str] = []
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aftermap.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        label=lambda name: label(name, summary.hazard), sentence_case=sentence_case, argument=_argument
    )
    page = environment.get_template("report.html").render(
        summary=summary,
        evidence=evidence,
        step_numbers={step.id: number for number, step in enumerate(evidence.steps, start=1)},
        observed=scene.footprint.date if scene.footprint is not None else None,
        figures=key_figures(summary),
        pictures=pictures,
        zone_sheets=zone_sheets(summary),
        other_sheets=other_sheets(summary),
        warnings=list(dict.fromkeys([*summary.warnings, *warnings])),
    )
    write_text(path, page)
    return warnings


def _argument(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_ARGUMENT else text[:_LONGEST_ARGUMENT] + "…"
