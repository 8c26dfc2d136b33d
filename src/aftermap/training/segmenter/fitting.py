"""The training loop. A step depends only on the seed, its number and the checkpoint, so a run can stop anywhere."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aftermap.core.errors import AftermapError
from aftermap.perception.segmentation.card import NO_DATA
from aftermap.training.checkpoints import Checkpoint
from aftermap.training.segmenter.chips import Chips
from aftermap.training.segmenter.network import UNet
from aftermap.training.segmenter.settings import Settings

_SAVE_EVERY_SECONDS = 15.0
_REPORTS = 10
_WARM_UP_SHARE = 0.05
# Weights that have learnt something already move more slowly, so as not to lose it.
_PRETRAINED_RATE = 0.2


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
