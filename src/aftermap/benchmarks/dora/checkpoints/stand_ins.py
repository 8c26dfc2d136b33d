"""Tiny substitutes with known answers, for the miniature release and for tests. They know nothing about imagery.

Each gives a cell the label whose `shade` is nearest to the first band of the later image.
"""

from pathlib import Path

import numpy as np

from aftermap.benchmarks.dora.checkpoints.catalogue import MODELS, published_card, substitute_folder
from aftermap.core.files import atomic_path
from aftermap.layers.reading.models import USUAL_WEIGHTS
from aftermap.perception.segmentation.card import ModelCard, Scaling


def shade(model: str, label: int) -> int:
    """Spread evenly from 0, for label 0, to 255."""
    return round(255 * label / (len(published_card(model).legend) - 1))


def write_stand_ins(checkpoints: Path) -> None:
    """A folder for each of the 13 models."""
    for model in MODELS:
        folder, published = substitute_folder(checkpoints, model), published_card(model)
        changes = {"name": f"stand-in for {published.name}", "licence": "CC0-1.0", "scaling": Scaling(std=(255,))}
        card = published.model_copy(update=changes | {"weights": USUAL_WEIGHTS, "architecture": None})
        with atomic_path(folder / card.weights) as partial:
            partial.write_bytes(_nearest_shade(card))
        card.write(folder)


def _nearest_shade(card: ModelCard) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    # The nearest centre c has the largest 2cx - c².
    centres = np.linspace(0, 1, len(card.legend), dtype=np.float32)
    kernel = np.zeros((len(centres), card.channels, 1, 1), dtype=np.float32)
    kernel[:, card.channels - len(card.bands), 0, 0] = 2 * centres
    graph = helper.make_graph(
        [helper.make_node("Conv", ["image", "kernel", "bias"], ["scores"])],
        "nearest shade",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, card.channels, "height", "width"])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, len(centres), "height", "width"])],
        [numpy_helper.from_array(kernel, "kernel"), numpy_helper.from_array(-(centres**2), "bias")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()
