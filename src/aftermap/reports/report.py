"""The report: one HTML file that needs neither a network nor a script."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aftermap.core.files import write_text
from aftermap.plans.evidence import Evidence
from aftermap.reports.display import dated, label, sentence_case
from aftermap.reports.maps.change_theme import change_map
from aftermap.reports.maps.damage_theme import damage_map
from aftermap.reports.maps.themes import access_map, exposure_map
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.reports.tables import key_figures, other_sheets, zone_sheets

_LONGEST_ARGUMENT = 160
# For each map. Embedding adds a third, and a page with two maps is to stay under 2 MB.
_PICTURE_BYTES = 675_000


@dataclass(frozen=True)
class _Embedded:
    description: str
    address: str


def write_report(path: Path, summary: Summary, evidence: Evidence, scene: Scene) -> list[str]:
    """Returns the warnings that drawing raised. The page shows them with the summary's own."""
    import jinja2

    pictures, warnings = _pictures(summary, scene)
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
        observed=dated(scene.footprint.date if scene.footprint is not None else None),
        figures=key_figures(summary),
        pictures=pictures,
        zone_sheets=zone_sheets(summary),
        other_sheets=other_sheets(summary),
        warnings=list(dict.fromkeys([*summary.warnings, *warnings])),
    )
    write_text(path, page)
    return warnings


def _pictures(summary: Summary, scene: Scene) -> tuple[list[_Embedded], list[str]]:
    from aftermap.reports.maps.render import render

    maps = [
        description
        for theme in (exposure_map, change_map, damage_map, access_map)
        if (description := theme(scene, summary))
    ]
    pictures, warnings, room = list[_Embedded](), list[str](), _PICTURE_BYTES * max(len(maps), 2)
    for description in maps:
        # A map may take more than its share, as later ones are usually plainer.
        picture, most = render(description, dpi=180), min(room, int(1.2 * room / (len(maps) - len(pictures))))
        kind, content = "png", picture.png(palette=True) if scene.imagery is None else b""
        if not 0 < len(content) <= most:
            kind, content = "jpeg", picture.jpeg(most)
        room -= len(content)
        address = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        pictures.append(_Embedded(f"Map. {description.title}. {description.subtitle}", address))
        warnings += picture.warnings
    return pictures, list(dict.fromkeys(warnings))


def _argument(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_ARGUMENT else text[:_LONGEST_ARGUMENT] + "…"
