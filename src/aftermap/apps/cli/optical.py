"""The `map` commands that compare two optical images."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, settings_of

_Image: TypeAlias = Annotated[
    Path, typer.Argument(metavar="IMAGE", help="A multispectral scene: one file, or a folder with one for each band.")
]
_Mask: TypeAlias = Annotated[Path, typer.Option("--out", "-o", metavar="MASK.tif", help="The mask to write.")]
_Before: TypeAlias = Annotated[Path | None, typer.Option(metavar="IMAGE", help="A scene from before the event.")]
_Clouds: TypeAlias = Annotated[Path | None, typer.Option(metavar="FILE", help="The cloud mask of IMAGE.")]
_CloudsBefore: TypeAlias = Annotated[Path | None, typer.Option(metavar="FILE", help="That of the scene before.")]


def burn(
    image: _Image,
    out: _Mask,
    before: _Before = None,
    clouds: _Clouds = None,
    clouds_before: _CloudsBefore = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Map burn severity from dNBR: 0 unburnt, 1 low to 4 high, 255 not observed."""
    _map("burn", image, out, sets, scheduler, as_json, debug, before=before, clouds=clouds, clouds_before=clouds_before)


def vegetation_loss(
    image: _Image,
    out: _Mask,
    before: _Before = None,
    clouds: _Clouds = None,
    clouds_before: _CloudsBefore = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Map a fall in NDVI: 0 unaffected, 1 vegetation loss, 255 not observed."""
    _map(
        "vegetation_loss",
        image,
        out,
        sets,
        scheduler,
        as_json,
        debug,
        before=before,
        clouds=clouds,
        clouds_before=clouds_before,
    )


def landslides(
    image: _Image,
    out: _Mask,
    before: _Before = None,
    dem: Annotated[Path | None, typer.Option(metavar="FILE", help="Heights, to leave out flat ground.")] = None,
    clouds: _Clouds = None,
    clouds_before: _CloudsBefore = None,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Map newly bare slopes: 0 unaffected, 1 landslide candidate, 255 not observed."""
    files = {"before": before, "dem": dem, "clouds": clouds, "clouds_before": clouds_before}
    _map("landslides", image, out, sets, scheduler, as_json, debug, **files)


def register(group: typer.Typer) -> None:
    for command in (burn, vegetation_loss, landslides):
        group.command()(command)


def _map(
    change: Literal["burn", "vegetation_loss", "landslides"],
    image: Path,
    out: Path,
    sets: list[str] | None,
    scheduler: str | None,
    as_json: bool,
    debug: bool,
    **files: Path | None,
) -> None:
    def work() -> dict[str, Any]:
        from aftermap.api.optical_mapping import map_change

        return map_change(change, image, out, settings=settings_of(sets), **files)

    carry_out(work, views.show_mask, as_json=as_json, debug=debug, scheduler=scheduler)
