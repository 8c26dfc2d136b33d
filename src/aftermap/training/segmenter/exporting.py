"""The network as ONNX, written only if it gives what torch gives."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from aftermap.core.errors import AftermapError
from aftermap.core.files import atomic_path
from aftermap.training.segmenter.network import STRIDE, UNet

_MOST_DIFFERENCE = 1e-3


def export(network: UNet, path: Path, samples: Sequence[NDArray[np.float32]]) -> float:
    """Returns the largest difference in a class's probability on `samples`, which are batches of scaled images."""
    import onnxruntime

    network.to("cpu", memory_format=torch.contiguous_format).eval()
    example = torch.zeros(2, samples[0].shape[1], 3 * STRIDE, 4 * STRIDE)
    free = {0: torch.export.Dim("batch"), **{axis: STRIDE * torch.export.Dim(f"side{axis}") for axis in (2, 3)}}
    with _quiet():
        program = torch.onnx.export(
            network,
            (example,),
            input_names=["image"],
            output_names=["logits"],
            dynamic_shapes=(free,),
            dynamo=True,
            verbose=False,
        )
    # The exporter notes each node's source, with paths from the machine that trained it.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    with atomic_path(path) as unfinished, torch.no_grad():
        program.save(unfinished, external_data=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(unfinished, options, providers=["CPUExecutionProvider"])
        differences = [
            torch.from_numpy(session.run(None, {"image": x})[0]).softmax(1) - network(torch.from_numpy(x)).softmax(1)
            for x in samples
        ]
        largest = float(np.max([difference.abs().max().item() for difference in differences]))
        if not largest <= _MOST_DIFFERENCE:
            raise AftermapError(f"{path} was not written: its probabilities differ from torch's by {largest:.2g}.")
    return largest


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of torch's own internals, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
