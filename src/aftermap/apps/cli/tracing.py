"""The commands `map roads` and `map buildings`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, SeveralValues, settings_of


def register(group: typer.Typer) -> None:
    group.command("roads", cls=SeveralValues, help="Trace a road mask into routable centrelines.")(_command("roads"))
    group.command("buildings", cls=SeveralValues, help="Trace a building mask into footprints.")(_command("buildings"))


def _command(what: str) -> Callable[..., None]:
    def command(
        mask: Annotated[Path, typer.Argument(metavar="MASK", help="A mask, such as `map segment` writes.")],
        out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="The .geojson or .gpkg to write.")],
        classes: Annotated[
            list[str] | None, typer.Option("--class", metavar="VALUE...", help="The marked values, of several.")
        ] = None,
        sets: SetFlags = None,
        scheduler: Scheduler = None,
        as_json: Json = False,
        debug: Debug = False,
    ) -> None:
        def work() -> dict[str, Any]:
            from aftermap.api import tracing

            return tracing.map_traced(mask, what, out, classes=classes or (), settings=settings_of(sets))

        carry_out(work, _show, as_json=as_json, debug=debug, scheduler=scheduler)

    return command


def _show(document: dict[str, Any]) -> None:
    views.show_figures(document)
    say(f"Written: {document['file']}")
