"""Torch weights: bare tensors for a named architecture, or a program that the user trusts."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.perception.segmentation.architectures import builder_of, renamed
from aftermap.perception.segmentation.card import Architecture, ModelCard
from aftermap.perception.segmentation.preprocessing import Stack
from aftermap.perception.segmentation.windows import Network


def torch_network(path: Path, card: ModelCard) -> Network:
    """Takes and gives a batch."""
    try:
        import torch

        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        module = _built(path, card, card.architecture).to(device) if card.architecture else _program(path, device)
    except ImportError as error:
        raise InputError(f"{path}: torch weights need {error.name}. Run: pip install 'aftermap[vision]'") from error

    def forward(batch: Stack) -> Stack:
        with torch.inference_mode():
            scores = module(torch.from_numpy(batch).to(device))
        if isinstance(scores, Mapping):
            scores = scores["logits" if "logits" in scores else "out"]
        scores = scores[0] if isinstance(scores, tuple | list) else scores
        return (scores.float() if scores.is_floating_point() else scores).cpu().numpy()

    return forward


def _program(path: Path, device: str) -> Any:
    import torch

    if path.suffix.lower() != ".pt2":
        return torch.jit.load(path, map_location=device).eval()
    from torch.export.passes import move_to_device_pass

    return move_to_device_pass(torch.export.load(path), device).module()


def _built(path: Path, card: ModelCard, architecture: Architecture) -> Any:
    tensors = renamed(_tensors(path), architecture)
    module = builder_of(architecture)(architecture.options, card.channels, len(card.legend))
    if hasattr(module, "adopt"):
        tensors = module.adopt(tensors)
    # A tensor left at its random start would give a plausible, wrong map.
    missing, unexpected = module.load_state_dict(tensors, strict=False)
    if missing or unexpected:
        raise InputError(
            f"{path}: does not fit {architecture.name}. Missing: {listing(missing, limit=3)}. Left over: "
            f"{listing(unexpected, limit=3)}. The card's architecture can rename, split and drop tensors."
        )
    return module.eval()


def _tensors(path: Path) -> Mapping[str, Any]:
    import torch

    if path.suffix.lower() == ".safetensors":
        from safetensors.torch import load_file

        return load_file(path)
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{path}: is damaged, or holds objects that could run code. Save its state_dict as safetensors."
        ) from error
    if isinstance(stored, Mapping):
        stored = next((stored[key] for key in ("state_dict", "model_state_dict", "model") if key in stored), stored)
    if not isinstance(stored, Mapping) or not all(map(torch.is_tensor, stored.values())):
        raise InputError(f"{path}: holds no state_dict of named tensors.")
    return stored
