"""Tiny ONNX models with known answers."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from aftermap.perception.segmentation.card import ModelCard

WATER = {
    **{"name": "dark-water", "licence": "CC0-1.0", "sensor": "sar", "bands": ["VH"], "unit": "dB"},
    **{"scaling": {"mean": [-20], "std": [5]}, "resolution_m": [5, 20], "window": 32, "overlap": 8},
    **{"role": "flood", "legend": {0: "land", 1: "water"}},
}


def card(**changes):
    return ModelCard.model_validate(WATER | changes)


def write_model(folder, kernel=((1,), (-1,)), *, size=None, tensors_in=None, **changes):
    """One convolution. By default the second class wins where the scaled band is below 0."""
    kernel = np.array(kernel, dtype=np.float32)
    kernel = kernel[:, :, None, None] if kernel.ndim == 2 else kernel
    shape = [size or "height", size or "width"]
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "kernel"], ["y"], pads=[kernel.shape[2] // 2] * 4)],
        "tiny",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", kernel.shape[1], *shape])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", len(kernel), *shape])],
        [numpy_helper.from_array(kernel, "kernel")],
    )
    folder.mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    apart = {"save_as_external_data": True, "location": tensors_in, "size_threshold": 0} if tensors_in else {}
    onnx.save(model, folder / "model.onnx", **apart)
    card(**changes).write(folder)
    return folder
