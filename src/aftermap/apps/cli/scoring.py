"""The command `score`."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from aftermap.apps.cli import views
from aftermap.apps.cli.console import carry_out, say
from aftermap.apps.cli.options import Debug, Json, Scheduler

_Classes: TypeAlias = list[int] | None
_Values: TypeAlias = list[float] | None
_MEASURES = {"iou": "IoU", "precision": "Precision", "recall": "Recall", "f1": "F1"}
_COUNTS = {"scored": "Cells scored", "not_observed": "Not observed", "unlabelled": "Unlabelled"}


def _values(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="VALUE...", help=text)


def score(
    maps: Annotated[list[Path], typer.Argument(metavar="MAP...", help="Masks or polygons: files or folders.")],
    labels: Annotated[list[Path], typer.Option(metavar="LABELS...", help="Masks or polygons: files or folders.")],
    classes: Annotated[_Classes, _values("--class", "The values of the class; by default all but 0.")] = None,
    map_classes: Annotated[_Classes, _values("--map-class", "The same, in the maps only.")] = None,
    label_classes: Annotated[_Classes, _values("--label-class", "The same, in the labels only.")] = None,
    ignore: Annotated[_Values, _values("--ignore", "Label values that mean unlabelled.")] = None,
    not_observed: Annotated[_Values, _values("--not-observed", "Map values that mean not observed.")] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="Map values from this up are the class.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="COLUMN=VALUE,...", help="The label polygons that are the class.")
    ] = None,
    pair: Annotated[str | None, typer.Option(metavar="name|order", help="How maps find their labels.")] = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    debug: Debug = False,
) -> None:
    """Score maps against labels: IoU, precision, recall and F1."""

    def work() -> dict[str, Any]:
        from aftermap.api import scoring

        choices = scoring.Choices(
            map_classes=map_classes or classes or (),
            label_classes=label_classes or classes or (),
            ignore=ignore or (),
            not_observed=not_observed or (),
            threshold=threshold,
            where=where,
            pair=pair,
        )
        return scoring.score(maps, labels, choices)

    carry_out(work, _show, as_json=as_json, debug=debug, scheduler=scheduler)


def _show(document: dict[str, Any]) -> None:
    def measures(row: dict[str, Any]) -> list[str]:
        return ["-" if row[name] is None else f"{row[name]:.3f}" for name in _MEASURES]

    named = [(Path(x["map"]).name, Path(x["labels"]).name, x) for x in document["scenes"]]
    rows = [
        [mapped, labels, *measures(row), *(f"{row[name]:,}" for name in _COUNTS)]
        for mapped, labels, row in [*named, ("Pooled", "", document["pooled"])]
    ]
    views.show_table(["Map", "Labels", *_MEASURES.values(), *_COUNTS.values()], rows)
    if document["scenes_in_mean"] > 1:
        say(f"\nMean IoU {document['mean_iou']:.3f}, over the {document['scenes_in_mean']} scenes that have one.")
    if document["classes"]:
        say()
        views.show_table(["Value", *_MEASURES.values()], [[str(x["value"]), *measures(x)] for x in document["classes"]])
