"""The `map water` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, settings_of


def water(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A radar scene, or an optical one with infrared.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MASK.tif", help="The mask to write.")],
    before: Annotated[Path | None, typer.Option(metavar="IMAGE", help="A scene from before the flood.")] = None,
    dem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Heights, to rule out radar shadow on hills.")
    ] = None,
    permanent_water: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Polygons or a mask of water that is always there.")
    ] = None,
    clouds: Annotated[Path | None, typer.Option(metavar="FILE", help="The cloud mask of an optical IMAGE.")] = None,
    clouds_before: Annotated[Path | None, typer.Option(metavar="FILE", help="That of the scene before.")] = None,
    likelihood: Annotated[
        Path | None, typer.Option(metavar="OUT.tif", help="Also write a score for water, 0 to 100. Radar only.")
    ] = None,
    depth: Annotated[
        Path | None, typer.Option(metavar="OUT.tif", help="Also write an estimated depth in metres. Needs --dem.")
    ] = None,
    sensor: Annotated[str | None, typer.Option(metavar="radar|optical", help="By default it is recognised.")] = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Map water: 0 dry, 1 flood, 2 permanent water, 255 not observed."""

    def work() -> dict[str, Any]:
        from aftermap.api import mapping

        return mapping.map_water(
            image,
            out,
            before=before,
            dem=dem,
            permanent_water=permanent_water,
            clouds=clouds,
            clouds_before=clouds_before,
            likelihood=likelihood,
            depth=depth,
            sensor=sensor,
            settings=settings_of(sets),
        )

    carry_out(work, _show, as_json=as_json, debug=debug, scheduler=scheduler)


def _show(document: dict[str, Any]) -> None:
    views.show_mask(document)
    for name, label in (("likelihood", "Likelihood"), ("depth", "Estimated depth")):
        if name in document:
            say(f"{label}: {document[name]}")
