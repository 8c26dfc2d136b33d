"""The tool that runs a segmentation model."""

from pathlib import Path
from typing import Annotated

from aftermap.layers.cards import Card
from aftermap.layers.model import Model
from aftermap.layers.raster import Raster
from aftermap.plans.tool import Takes, tool
from aftermap.plans.workspace import Workspace

_IMAGERY = ("sar", "optical")


def _foresee(image: Card, model: Card, before: Card | None) -> Card:
    from aftermap.perception.segmentation.legends import mask_legend
    from aftermap.perception.segmentation.suitability import card_of, check_imagery

    card = card_of(model)
    check_imagery(card, image, before)
    legend = mask_legend(card)
    classes = tuple(dict.fromkeys(legend.names.values()))
    return Card(kind="raster", role=legend.role, frame=image.frame, date=image.date, legend=classes, bands=("",))


@tool(foresee=_foresee)
def segment(
    workspace: Workspace,
    image: Annotated[Raster, Takes("Imagery of the sensor, bands and resolution that the model is for.", _IMAGERY)],
    model: Annotated[Model, Takes("A segmentation model.", ("model",))],
    before: Annotated[Raster | None, Takes("An earlier image, only for a model of two dates.", _IMAGERY)] = None,
) -> Raster:
    """A mask of a model's classes, from imagery. Pass a flood mask to flood_extent, and any other to footprint."""
    from aftermap.perception.segmentation import mapping, suitability

    card, out = suitability.card_of(model.card()), workspace.file("mask.tif")
    return mapping.segment(Path(model.folder), card, image, out, before=before, runner=workspace.runner)
