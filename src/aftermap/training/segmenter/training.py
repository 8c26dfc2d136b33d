"""One run: prepare, train or resume, validate, export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aftermap.api.context import announce, narrate, runner
from aftermap.core.errors import InputError
from aftermap.core.files import write_json
from aftermap.core.text import counted, listing
from aftermap.perception.scoring import Confusion, confusion
from aftermap.perception.segmentation.card import CARD_FILE, NO_DATA, ModelCard
from aftermap.perception.segmentation.preprocessing import Stack
from aftermap.training.checkpoints import Checkpoint, choose_device, read_checkpoint
from aftermap.training.segmenter.chips import grown
from aftermap.training.segmenter.exporting import export
from aftermap.training.segmenter.fitting import fit
from aftermap.training.segmenter.network import STRIDE, UNet
from aftermap.training.segmenter.preparing import Prepared, prepare
from aftermap.training.segmenter.request import Request

CHECKPOINT_FILE, RECORD_FILE = "checkpoint.pt", "training.json"
_POOR_IOU = 0.3


@dataclass(frozen=True)
class _Start:
    """What the weights begin as: random, a timm encoder's, or an earlier model's."""

    encoder: str | None = None
    card: ModelCard | None = None
    weights: dict[str, Any] | None = None


def train(request: Request) -> dict[str, Any]:
    out, settings = request.out, request.settings
    progress = runner().progress or (lambda *_: None)
    device, start = choose_device(settings.device), _start(request)
    _check_destination(request)
    data = prepare(request, start.card, progress)
    recipe = {
        "the scenes or their classes": data.fingerprint,
        "--from": start.card.model_dump_json() if start.card else request.start,
        "encoder": start.encoder,
        **settings.model_dump(exclude={"device"}),
    }
    checkpoint = Checkpoint(out / CHECKPOINT_FILE, recipe)
    saved = None if request.restart else checkpoint.read()
    network = _network(data.card, start, settings.seed, resumed=saved is not None)
    if request.restart:
        for name in (CARD_FILE, data.card.weights, RECORD_FILE, CHECKPOINT_FILE):
            (out / name).unlink(missing_ok=True)
    for unfinished in out.glob(".checkpoint.*.part.pt"):
        unfinished.unlink(missing_ok=True)
    scenes = counted(len(data.training_scenes), "scene")
    narrate(f"Training on {scenes} with {len(data.validation_scenes)} held out, on {device}.")
    # Said now as well as at the end, so that a misread folder does not cost a whole run.
    for note in (*data.assumptions, *data.warnings):
        narrate(f"  {note}")
    if saved:
        narrate(f"Resuming after step {saved['step']} of {settings.steps}.")

    def report(step: int, loss: float) -> dict[str, Any]:
        scores = _validate(network, data, device)
        shown = listing(f"{name} {x['iou']:.3f}" for name, x in scores.items() if x["iou"] is not None)
        narrate(f"Step {step} of {settings.steps}: loss {loss:.3f}; validation IoU {shown}")
        return {"step": step, "loss": loss, "validation": scores}

    history = fit(
        network,
        data.training,
        settings,
        checkpoint,
        saved,
        device=device,
        pretrained=bool(request.start),
        on_step=lambda step: progress("Training", step, settings.steps),
        on_report=report,
    )
    announce("Exporting to ONNX")
    crops, _ = data.validation.batch(np.random.default_rng(settings.seed), settings)
    difference = export(network, out / data.card.weights, [crops, _whole_strides(next(iter(data.validation))[0])])
    card = data.card.model_copy(update=_credits(request, start, data))
    card.write(out)
    scores = history[-1]["validation"]
    record = {
        "format": 1,
        "licence": card.licence,
        "start": request.start,
        "settings": settings.model_dump() | {"device": device},
        "validation": scores,
        "history": history,
        "training_scenes": data.training_scenes,
        "validation_scenes": data.validation_scenes,
        "onnx_difference": difference,
        "assumptions": data.assumptions,
        "warnings": data.warnings + _cautions(request, scores),
    }
    write_json(out / RECORD_FILE, record)
    return record | {"model": str(out), "dates": card.dates, "resumed_after": saved["step"] if saved else None}


def _start(request: Request) -> _Start:
    if not request.start or not (folder := Path(request.start)).exists():
        return _Start(request.start)
    if folder.resolve() == request.out.resolve():
        raise InputError(f"--from {folder}: is also -o. Write the new model to another folder.")
    if not (folder / CHECKPOINT_FILE).is_file() or not (folder / CARD_FILE).is_file():
        raise InputError(
            f"--from {folder}: needs the {CHECKPOINT_FILE} and {CARD_FILE} of a finished `train segmenter` run."
        )
    saved = read_checkpoint(folder / CHECKPOINT_FILE)
    return _Start(saved["recipe"]["encoder"], ModelCard.read(folder), saved["network"])


def _check_destination(request: Request) -> None:
    out = request.out
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file. A model is written to a folder.")
    taken = [name for name in (CARD_FILE, "model.onnx", RECORD_FILE) if (out / name).exists()]
    if taken and not (out / CHECKPOINT_FILE).exists() and not request.restart:
        raise InputError(f"{out}: already holds {taken[0]}. Choose another folder, or replace it with --restart.")


def _network(card: ModelCard, start: _Start, seed: int, *, resumed: bool) -> UNet:
    torch.manual_seed(seed)
    network = UNet(card.channels, len(card.legend), start.encoder, pretrained=not (resumed or start.weights))
    if start.card and start.weights:
        # Another number of classes needs a new last layer.
        fits = len(start.card.legend) == len(card.legend)
        kept = {name: x for name, x in start.weights.items() if fits or not name.startswith("head.")}
        network.load_state_dict(network.state_dict() | kept)
    return network


def _whole_strides(image: Stack) -> Stack:
    """A batch of one, grown to a size that the network halves evenly."""
    return grown(image, *(STRIDE * -(-size // STRIDE) for size in image.shape[1:]))[None]


def _validate(network: UNet, data: Prepared, device: str) -> dict[str, dict[str, float | None]]:
    """Each class's scores, pooled over the held-out cells."""
    pooled = Confusion()
    with torch.no_grad():
        for image, target in data.validation:
            logits = network.eval()(torch.from_numpy(_whole_strides(image)).to(device))[0].cpu().numpy()
            mapped = logits.argmax(axis=0)[: target.shape[0], : target.shape[1]]
            pooled += confusion(mapped, target, valid=target != NO_DATA)
    return {
        name: {score: getattr(pooled.of(channel), score) for score in ("iou", "precision", "recall", "f1")}
        for channel, name in data.card.legend.items()
    }


def _credits(request: Request, start: _Start, data: Prepared) -> dict[str, str]:
    """The weights are bound by the terms of all that they were made from."""
    licence = request.licence or "unknown"
    if start.card and start.card.licence != licence:
        licence += f"; fine-tuned from {start.card.name} ({start.card.licence})"
    elif request.start and not start.card:
        licence += f"; fine-tuned from {request.start} (under its own licence)"
    network = f"A U-Net on {start.encoder}" if start.encoder else "A small U-Net"
    scenes = counted(len(data.training_scenes), "scene")
    return {"licence": licence, "description": f"{network}, trained on {scenes}. The licence is that of the data."}


def _cautions(request: Request, scores: dict[str, dict[str, float | None]]) -> list[str]:
    cautions = []
    if poor := [f"'{name}'" for name, x in scores.items() if x["iou"] is not None and x["iou"] < _POOR_IOU]:
        cautions.append(
            f"The validation IoU of {listing(poor)} is under {_POOR_IOU}. Do not rely on this model's maps."
        )
    if not request.licence:
        cautions.append("The card gives the data's licence as unknown. Repeat the command with --licence to record it.")
    return cautions
