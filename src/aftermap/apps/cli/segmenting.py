"""The `map segment` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler, SetFlags, settings_of


def segment(
    image: Annotated[Path, typer.Argument(metavar="IMAGE", help="A scene, or a folder with a file for each band.")],
    model: Annotated[
        str,
        typer.Option(
            metavar="FOLDER-OR-HUB-NAME",
            help="A folder with model-card.json, one of DORA's checkpoint files, or OWNER/NAME[@REVISION].",
        ),
    ],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MASK.tif", help="The mask to write.")],
    before: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="An earlier scene, for a model of two dates.")
    ] = None,
    sensor: Annotated[str | None, typer.Option(metavar="sar|optical", help="What IMAGE is, if it is misread.")] = None,
    trust_model: Annotated[
        bool, typer.Option("--trust-model", help="Load TorchScript or torch.export weights, which can run any code.")
    ] = False,
    sets: SetFlags = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Map the classes of a segmentation model; 255 is not observed."""

    def work() -> dict[str, Any]:
        from aftermap.api.segmenting import map_segment

        return map_segment(
            image, model, out, before=before, sensor=sensor, trust_model=trust_model, settings=settings_of(sets)
        )

    carry_out(work, _show, as_json=as_json, debug=debug, scheduler=scheduler)


def _show(document: dict[str, Any]) -> None:
    views.show_mask(document)
    say(f"Classes: {', '.join(f'{value} {name}' for value, name in document['legend'].items())}")
