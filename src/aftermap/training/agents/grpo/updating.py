"""The clipped objective, and the optimiser's step on it. Importing this loads torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from aftermap.training.agents.backbone import Backbone
from aftermap.training.agents.grpo.passages import Passage
from aftermap.training.agents.grpo.settings import GrpoSettings

_BOUND = 20


def turn_loss(
    current: Tensor, old: Tensor, reference: Tensor, advantage: float, *, clip: float, kl_weight: float
) -> tuple[Tensor, float]:
    """From the log-probabilities of one turn's tokens. With its KL."""
    ratio = (current - old).clamp(-_BOUND, _BOUND).exp()
    gap = (reference - current).clamp(-_BOUND, _BOUND)
    gain = torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    kl = (gap.exp() - gap - 1).mean()
    return kl_weight * kl - gain.mean(), kl.item()


class Learner:
    """Each role's adapter, its frozen copy, and one optimiser over them all."""

    def __init__(self, backbone: Backbone, start: Path, roles: Sequence[str], settings: GrpoSettings) -> None:
        self.backbone, self.roles, self._settings = backbone, roles, settings
        for role in roles:
            backbone.load(_frozen(role), start / role)
            backbone.load(role, start / role)
        self._parameters = [x for role in roles for x in backbone.parameters(role).values()]
        self._optimiser = torch.optim.AdamW(self._parameters, lr=settings.learning_rate, weight_decay=0)

    def update(self, passages: Sequence[Passage]) -> float | None:
        """The mean KL of the turns before the step. None where there is nothing to learn from."""
        if not passages:
            return None
        settings, kls = self._settings, []
        with torch.no_grad():
            references = [self._read(passage, _frozen(passage.role.lower())) for passage in passages]
        olds: dict[int, Tensor] = {}
        for number in range(settings.passes):
            for at, passage in enumerate(passages):
                current = self._read(passage, passage.role.lower(), training=True)
                # There is no dropout, so the first pass gives the sampling policy's own figures.
                old = olds.setdefault(at, current.detach())
                sizes = [len(span.places) for span in passage.spans]
                total = current.new_zeros(())
                parts = zip(current.split(sizes), old.split(sizes), references[at].split(sizes), strict=True)
                for span, part in zip(passage.spans, parts, strict=True):
                    loss, kl = turn_loss(*part, span.advantage, clip=settings.clip, kl_weight=settings.kl_weight)
                    total = total + span.weight * loss
                    kls += [kl] if number == 0 else []
                total.backward()
            if torch.nn.utils.clip_grad_norm_(self._parameters, settings.gradient_clip).isfinite():
                self._optimiser.step()
            self._optimiser.zero_grad()
        self.backbone.network.eval()
        return sum(kls) / len(kls)

    def state(self) -> dict[str, Any]:
        weights = {role: self.backbone.weights(role) for role in self.roles}
        return {"weights": weights, "optimiser": self._optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        for role in self.roles:
            self.backbone.set_weights(role, state["weights"][role])
        self._optimiser.load_state_dict(state["optimiser"])

    def _read(self, passage: Passage, adapter: str, *, training: bool = False) -> Tensor:
        self.backbone.use(adapter, training=training)
        return self.backbone.log_probabilities(passage.tokens, [at for span in passage.spans for at in span.places])


def _frozen(role: str) -> str:
    return f"frozen_{role}"
