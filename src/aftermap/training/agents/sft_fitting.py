"""The SFT loop. A step depends only on the seed, its number and the checkpoint, so a run can stop anywhere."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from aftermap.core.errors import AftermapError
from aftermap.training.agents.backbone import Backbone, Scored, Weights
from aftermap.training.agents.settings import SftSettings
from aftermap.training.agents.sft_phases import SHARED, Example, Phase

# Phases follow one another, so one adapter in the network serves them all.
ADAPTER = "learner"


@dataclass
class Progress:
    """All that a checkpoint holds."""

    phase: int = 0
    # Steps done in that phase.
    step: int = 0
    latest: Weights | None = None
    optimiser: dict[str, Any] | None = None
    # By phase: the weights with the lowest validation loss (without validation, the last), and their step and loss.
    best: dict[str, Weights] = field(default_factory=dict)
    chosen: dict[str, dict[str, Any]] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    cpu_seconds: float = 0.0


def fit(
    backbone: Backbone,
    phases: Sequence[Phase],
    settings: SftSettings,
    progress: Progress,
    go_on: Callable[[dict[str, Any]], bool],
) -> None:
    """Advance `progress`. `go_on` is given each step's point of the curves, when `progress` is fit to be saved."""
    torch.manual_seed(settings.seed)
    backbone.add(ADAPTER, rank=settings.rank, alpha=settings.alpha, dropout=settings.dropout)
    untrained, parameters = backbone.weights(ADAPTER), backbone.parameters(ADAPTER)
    for phase in phases[progress.phase :]:
        backbone.set_weights(ADAPTER, progress.latest or progress.best.get(SHARED, untrained))
        optimiser = torch.optim.AdamW(
            parameters.values(), weight_decay=settings.weight_decay, fused=backbone.device != "mps"
        )
        if progress.optimiser:
            optimiser.load_state_dict(progress.optimiser)
        # A role keeps the shared adapter unless its own phase improves on it.
        if not progress.step and SHARED in progress.best:
            _validate(backbone, phase, progress)
        steps = len(phase.batches)
        while progress.step < steps:
            started, batch = time.process_time(), phase.batches[progress.step]
            rate = phase.learning_rate * rate_share(progress.step, steps, settings.warm_up)
            torch.manual_seed(settings.seed + len(progress.history))
            loss = _learn(backbone, batch)
            norm = torch.nn.utils.clip_grad_norm_(parameters.values(), settings.gradient_clip)
            if not math.isfinite(loss + float(norm)):
                raise AftermapError(f"Training of {phase.name} diverged. Lower learning_rate, and add --restart.")
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
            progress.step += 1
            read = sum(len(each.tokens) for each in batch) + (progress.history[-1]["tokens"] if progress.history else 0)
            point = {"step": len(progress.history) + 1, "phase": phase.name, "tokens": read, "loss": loss, "rate": rate}
            if progress.step == steps or progress.step % settings.validate_every == 0:
                point["validation_loss"] = _validate(backbone, phase, progress)
            progress.history.append(point)
            progress.latest = {name: x.detach() for name, x in parameters.items()}
            progress.optimiser = optimiser.state_dict()
            progress.cpu_seconds += time.process_time() - started
            if not go_on(point) and (progress.step < steps or phase is not phases[-1]):
                return
        progress.phase, progress.step, progress.latest, progress.optimiser = progress.phase + 1, 0, None, None


def rate_share(done: int, steps: int, warm_up: float) -> float:
    """A linear rise, then a linear fall that would reach zero on the step after the last."""
    rising = max(1, math.ceil(warm_up * steps))
    return min((done + 1) / rising, (steps - done) / (steps - rising + 1))


def _learn(backbone: Backbone, batch: Sequence[Example]) -> float:
    """The mean loss of the batch's trained tokens. Its gradient is left on the adapter."""
    if not backbone.network.training:
        backbone.use(ADAPTER, training=True)
    trained, total = sum(len(each.trained) for each in batch), 0.0
    for pack in _packs(backbone, batch):
        loss = -backbone.pack_log_probabilities(pack).sum() / trained
        loss.backward()
        total += loss.item()
    return total


def _validate(backbone: Backbone, phase: Phase, progress: Progress) -> float | None:
    """Keeps the weights if they are the phase's best so far."""
    loss = None
    if phase.validation:
        backbone.use(ADAPTER)
        with torch.no_grad():
            scores = [backbone.pack_log_probabilities(pack) for pack in _packs(backbone, phase.validation)]
        loss = -torch.cat(scores).mean().item()
    if loss is None or phase.name not in progress.chosen or loss < progress.chosen[phase.name]["validation_loss"]:
        progress.best[phase.name] = backbone.weights(ADAPTER)
        progress.chosen[phase.name] = {"best_step": progress.step, "validation_loss": loss}
    return loss


def _packs(backbone: Backbone, examples: Sequence[Example]) -> list[list[Scored]]:
    return backbone.packs([(each.tokens, each.trained) for each in examples])
