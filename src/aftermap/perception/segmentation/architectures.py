"""The networks that a card can name for a file of bare tensors. To add one, add its builder to ARCHITECTURES."""

import importlib
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.perception.segmentation.card import Architecture

# The card's options, the number of channels and the number of classes, to a torch module. It downloads nothing.
Builder: TypeAlias = Callable[[Mapping[str, Any], int, int], Any]
# Only sizes: other settings of a transformers model can make it fetch code.
_SEGFORMER_OPTIONS = (
    *("num_encoder_blocks", "depths", "sr_ratios", "hidden_sizes", "patch_sizes", "strides", "num_attention_heads"),
    *("mlp_ratios", "decoder_hidden_size"),
)
_TORCHVISION = (
    *("fcn_resnet50", "fcn_resnet101", "deeplabv3_resnet50", "deeplabv3_resnet101"),
    *("deeplabv3_mobilenet_v3_large", "lraspp_mobilenet_v3_large"),
)
# The modules under published/, and their options.
_PUBLISHED = {
    "dinov3_dpt": ("width", "depth", "heads", "neck_widths", "decoder_width"),
    "mit_segformer": ("widths", "depths", "decoder_width"),
    "swin_upernet": ("width", "depths", "decoder_width"),
    "hrnet": ("width", "blocks", "enlarge"),
}


def _only(options: Mapping[str, Any], known: tuple[str, ...], name: str) -> None:
    if unknown := [key for key in options if key not in known]:
        raise InputError(f"The architecture {name} has no option {listing(unknown)}. {suggest(unknown[0], known)}")


def _segformer(options: Mapping[str, Any], channels: int, classes: int) -> Any:
    _only(options, _SEGFORMER_OPTIONS, "segformer")
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    return SegformerForSemanticSegmentation(SegformerConfig(num_channels=channels, num_labels=classes, **options))


def _torchvision(name: str, options: Mapping[str, Any], channels: int, classes: int) -> Any:
    _only(options, (), name)
    import torch
    import torchvision

    network = torchvision.models.get_model(name, weights=None, weights_backbone=None, num_classes=classes)
    place, stem = next((at, each) for at, each in network.named_modules() if isinstance(each, torch.nn.Conv2d))
    wider = torch.nn.Conv2d(channels, stem.out_channels, stem.kernel_size, stem.stride, stem.padding, bias=False)
    network.set_submodule(place, wider)
    return network


def _published(name: str, options: Mapping[str, Any], channels: int, classes: int) -> Any:
    _only(options, _PUBLISHED[name], name)
    return importlib.import_module(f"{__package__}.published.{name}").Network(channels, classes, **options)


ARCHITECTURES: dict[str, Builder] = {
    "segformer": _segformer,
    **{name: partial(_torchvision, name) for name in _TORCHVISION},
    **{name: partial(_published, name) for name in _PUBLISHED},
}


def builder_of(architecture: Architecture) -> Builder:
    if architecture.name not in ARCHITECTURES:
        raise InputError(
            f"There is no architecture '{architecture.name}'. {suggest(architecture.name, ARCHITECTURES)} "
            "Any other network can be exported to ONNX."
        )
    return ARCHITECTURES[architecture.name]


def renamed(tensors: Mapping[str, Any], architecture: Architecture) -> dict[str, Any]:
    """A file's tensors under the network's names."""
    mapped: dict[str, Any] = {}
    for stored, tensor in tensors.items():
        if any(re.search(pattern, stored) for pattern in architecture.drop):
            continue
        name = stored
        for pattern, replacement in architecture.rename.items():
            name = re.sub(pattern, replacement, name)
        parts = [(name, tensor)]
        if cut := next((pattern for pattern in architecture.split if re.search(pattern, name)), None):
            names = [re.sub(cut, replacement, name) for replacement in architecture.split[cut]]
            size, rest = divmod(len(tensor), len(names))
            if rest:
                raise InputError(f"The tensor {stored} has {len(tensor)} rows, which do not split in {len(names)}.")
            parts = [(each, tensor[at * size : (at + 1) * size]) for at, each in enumerate(names)]
        for each, part in parts:
            if each in mapped:
                raise InputError(f"The card gives two tensors the name {each}.")
            mapped[each] = part
    return mapped
