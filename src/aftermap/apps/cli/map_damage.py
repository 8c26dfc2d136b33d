"""The `map damage` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, settings_of
from aftermap.core.text import counted


def damage(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Colour images from after the disaster.")],
    footprints: Annotated[
        list[Path], typer.Option(metavar="FILE...", help="Polygons or xBD labels: a file for each image, in order.")
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="OUT.geojson", help="The footprints to write.")],
    before: Annotated[
        list[Path] | None, typer.Option(metavar="IMAGE...", help="An earlier image for each, in order.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(metavar="CSV", help="Known grades: columns uid and grade.")] = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Grade buildings from a few labels, and propose which to label next.

    With --before and no labels, rank them by change. Settings: propose=20, features=auto|dinov2|plain.
    """

    def work() -> dict[str, Any]:
        from aftermap.api.damage_mapping import map_damage

        return map_damage(images, footprints, out, before=before or (), labels=labels, settings=settings_of(sets))

    carry_out(work, _show, as_json=as_json, debug=debug, scheduler=scheduler)


def _show(document: dict[str, Any]) -> None:
    if document["method"] == "grades":
        say(f"{document['labelled']:,} labelled, {document['estimated']:,} estimated ({document['features']} features)")
        say(f"\n{'Grade':<14}{'Buildings':>9}  {document['totals']['severe']['level']:.0%} range")
        for name, total in document["totals"].items():
            say(f"{name:<14}{total['count']:>9,}  {total['low']:,} to {total['high']:,}")
        checked = document["cross_validation"]
        severe = "" if checked["severe_f1"] is None else f"; severe-damage F1 {checked['severe_f1']:.2f}"
        say(
            f"\nCross-validated accuracy {checked['accuracy']:.0%} "
            f"(always the commonest grade: {checked['commonest_grade_accuracy']:.0%}){severe}"
        )
    elif document["method"] == "change ranking":
        say(f"Change ranking of {counted(document['ranked'], 'building')}: change_rank 1 changed most.")
    else:
        say(f"{counted(document['buildings'], 'building')}; grading them needs labels.")
    say(f"Wrote {document['output']}")
    if wanted := document["to_label"]:
        say(f"Next: look at {wanted['sheet']}, fill in the grades, and run again with --labels {wanted['csv']}")
