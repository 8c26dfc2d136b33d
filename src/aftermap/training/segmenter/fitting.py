"""The training loop. A step depends only on the seed, its number and the checkpoint, so a run can stop anywhere."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aftermap.core.errors import AftermapError, InputError
from aftermap.core.files import atomic_path
from aftermap.perception.segmentation.card import NO_DATA
from aftermap.training.segmenter.chips import Chips
from aftermap.training.segmenter.network import UNet
from aftermap.training.segmenter.settings import Settings

_FORMAT = 1
_SAVE_EVERY_SECONDS = 15.0
_REPORTS = 10
_WARM_UP_SHARE = 0.05
# Weights that have learnt something already move more slowly, so as not to lose it.
_PRETRAINED_RATE = 0.2


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    # All that decides the result. A run resumes only under the same recipe.
    recipe: dict[str, Any]

    def read(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        saved = read_checkpoint(self.path)
        if changed := [name for name, value in self.recipe.items() if saved["recipe"].get(name) != value]:
            raise InputError(
                f"{self.path.parent} holds a run that differs in: {', '.join(changed)}. Repeat that run's command to "
                "resume it, choose another folder with -o, or replace it with --restart."
            )
        return saved

    def write(self, state: dict[str, Any]) -> None:
        with atomic_path(self.path) as unfinished, unfinished.open("wb") as stream:
            torch.save({"format": _FORMAT, "recipe": self.recipe, **state}, stream)
            stream.flush()
            os.fsync(stream.fileno())


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        version = saved["format"]
    # torch reports a damaged file by whichever error its reader meets first.
    except Exception as error:
        raise InputError(f"{path}: is damaged, or not a checkpoint. Train that model again with --restart.") from error
    if version != _FORMAT:
        raise InputError(f"{path}: has format {version}, from a later release of Aftermap. Upgrade to read it.")
    return saved


def choose_device(asked: str) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if asked != "auto" and not present[asked]:
        raise InputError(f"device={asked}: torch finds no such device here. Leave it out to use the best there is.")
    return next(name for name, found in present.items() if found and asked in ("auto", name))


def fit(
    network: UNet,
    chips: Chips,
    settings: Settings,
    checkpoint: Checkpoint,
    saved: dict[str, Any] | None,
    *,
    device: str,
    pretrained: bool,
    on_step: Callable[[int], None],
    on_report: Callable[[int, float], dict[str, Any]],
) -> list[dict[str, Any]]:
    """Train `network` in place. Returns what `on_report` made of each tenth of the run and its mean loss."""
    network.to(device, memory_format=torch.channels_last)
    decoder = [weights for name, weights in network.named_parameters() if not name.startswith("encoder.")]
    groups = [
        {"params": list(network.encoder.parameters()), "share": _PRETRAINED_RATE if pretrained else 1.0},
        {"params": decoder, "share": 1.0},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=device != "mps")
    if saved:
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
    done, losses, history = (saved["step"], saved["losses"], saved["history"]) if saved else (0, [], [])
    last_saved = time.monotonic()
    for step in range(done + 1, settings.steps + 1):
        random = np.random.default_rng([settings.seed, step])
        torch.manual_seed(int(random.integers(2**32)))
        images, targets = (torch.from_numpy(x).to(device) for x in chips.batch(random, settings))
        for group in optimiser.param_groups:
            group["lr"] = settings.learning_rate * group["share"] * _schedule(step, settings.steps)
        optimiser.zero_grad()
        loss = _loss(network.train()(images.contiguous(memory_format=torch.channels_last)), targets.long())
        losses.append(loss.item())
        if not math.isfinite(losses[-1]):
            raise AftermapError(f"Training diverged at step {step}. Lower learning_rate, and add --restart.")
        loss.backward()
        optimiser.step()
        reporting = step * _REPORTS // settings.steps > (step - 1) * _REPORTS // settings.steps
        if reporting:
            history.append(on_report(step, sum(losses) / len(losses)))
            losses = []
        if reporting or time.monotonic() - last_saved >= _SAVE_EVERY_SECONDS:
            weights = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            checkpoint.write({"step": step, "losses": losses, "history": history, **weights})
            last_saved = time.monotonic()
        on_step(step)
    return history


def _schedule(step: int, steps: int) -> float:
    """A linear rise, then half a cosine."""
    return min(1.0, step / (_WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, and Dice so that a rare class counts as much as a common one."""
    labelled = (targets != NO_DATA).unsqueeze(1)
    truth = targets.unsqueeze(1) == torch.arange(logits.shape[1], device=logits.device).view(1, -1, 1, 1)
    log_shares = functional.log_softmax(logits.contiguous(), dim=1)
    entropy = -(log_shares * truth).sum() / labelled.sum().clamp(min=1)
    shares, cells = log_shares.exp() * labelled, (0, 2, 3)
    dice = (2 * (shares * truth).sum(cells) + 1) / (shares.sum(cells) + truth.sum(cells) + 1)
    return entropy + 1 - dice.mean()
