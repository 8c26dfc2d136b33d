"""The `train segmenter` command."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, settings_of
from aftermap.core.errors import InputError
from aftermap.core.text import counted

_SETTINGS = "steps, batch_size, crop, learning_rate, validation_share, seed or device."


def _flag(*names: str, form: str, says: str) -> Any:
    return typer.Option(*names, metavar=form, help=says, show_default=False)


def segmenter(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Images and their masks.")],
    out: Annotated[Path, _flag("--out", "-o", form="MODEL", says="The model's folder.")],
    images: Annotated[str | None, _flag(form="PATTERN", says="The images: a subfolder, or as '*_post.tif'.")] = None,
    before: Annotated[str | None, _flag(form="PATTERN", says="The earlier images of pairs.")] = None,
    masks: Annotated[str | None, _flag(form="PATTERN", says="The masks.")] = None,
    classes: Annotated[list[str] | None, _flag("--class", form="VALUE=NAME", says="Name a class. Repeatable.")] = None,
    ignore: Annotated[list[str] | None, _flag(form="VALUE", says="A mask value for no label. Repeatable.")] = None,
    role: Annotated[str | None, _flag("--role", form="ROLE", says="What is mapped, as flood or roads.")] = None,
    sensor: Annotated[str, _flag(form="NAME", says="sar or optical; for unlike pairs, as optical,sar.")] = "",
    bands: Annotated[str, _flag(form="A,B", says="Use only these bands, by name or number.")] = "",
    pixel_size: Annotated[float | None, _flag(form="METRES", says="Of images without georeferencing.")] = None,
    group: Annotated[str | None, _flag(form="REGEX", says="Masks with the same match are held out together.")] = None,
    start: Annotated[
        str | None, _flag("--from", form="MODEL", says="Fine-tune an earlier model's folder, or a timm encoder.")
    ] = None,
    licence: Annotated[str | None, _flag("--licence", "--license", form="TEXT", says="The data's licence.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Replace the run that MODEL holds.")] = False,
    sets: Annotated[list[str] | None, _flag("--set", form="NAME=VALUE", says=_SETTINGS)] = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Train a segmentation model, and export it as ONNX with its card. Repeat the command to resume."""

    def work() -> dict[str, Any]:
        if missing := [package for package in ("torch", "timm", "onnx", "onnxscript") if find_spec(package) is None]:
            raise InputError(
                f"Training needs the extra 'train' ({', '.join(missing)} not found). "
                'In the Aftermap folder, run: pip install ".[train]"'
            )
        from aftermap.training.segmenter.masks import mask_value, named_values
        from aftermap.training.segmenter.request import Request
        from aftermap.training.segmenter.settings import settings_from

        request = Request(
            folder=folder,
            out=out,
            settings=settings_from(settings_of(sets)),
            images=images,
            before=before,
            masks=masks,
            classes=named_values(classes or []),
            ignore=[mask_value(value) for value in _parts(",".join(ignore or []))],
            sensors=_parts(sensor),
            bands=_parts(bands),
            group=group,
            start=start,
            role=role,
            licence=licence,
            pixel_size_m=pixel_size,
            restart=restart,
        )
        from aftermap.training.segmenter.training import train

        return train(request)

    carry_out(work, _show, as_json=as_json, debug=debug)


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _show(document: dict[str, Any]) -> None:
    trained, held = counted(len(document["training_scenes"]), "scene"), len(document["validation_scenes"])
    say(f"Trained on {trained}. On the {held} held out:")
    width = max(map(len, document["validation"]))
    say(f"  {'':{width}}" + "".join(f"{name:>11}" for name in ("IoU", "precision", "recall", "F1")))
    for name, scores in document["validation"].items():
        say(f"  {name:{width}}" + "".join(f"{'-':>11}" if x is None else f"{x:11.3f}" for x in scores.values()))
    say(f"Licence: {document['licence']}")
    before = " --before IMAGE" if document["dates"] == 2 else ""
    say(f"Use it: aftermap map segment IMAGE{before} --model {shlex.quote(document['model'])} -o MASK.tif")
