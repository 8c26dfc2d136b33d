"""One reply in the making: what the grammar forces, and how the other tokens are chosen. Importing this loads torch."""

import random
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from aftermap.llm.local_sampling import Choice, Sampling
from aftermap.llm.model import ProviderError


@dataclass(eq=False)
class Writing:
    prompt: list[int]
    # Without one, the reply is free text.
    matcher: Any
    adapter: str | None
    sampling: Sampling
    end_tokens: Collection[int]
    max_tokens: int
    deadline: float
    reply: list[int] = field(default_factory=list)
    # One for each token of the reply: None where the grammar forced it.
    choices: list[Choice | None] = field(default_factory=list)
    whole: bool = False

    def __post_init__(self) -> None:
        # Its own stream, so that a draw does not depend on which replies are written beside it.
        self._random = random.Random(f"{self.sampling.seed} {self.adapter} {self.prompt}")
        self._take_forced()

    @property
    def done(self) -> bool:
        return self.whole or len(self.reply) >= self.max_tokens

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.reply

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise TimeoutError

    def choose(self, logits: Any) -> None:
        """Adds a token, and those that the grammar then fixes: they are read in one pass with it."""
        choice = Choice(0.0, None if self.matcher is None else self.matcher.compute_bitmask())
        scores = np.where(choice.allowed(len(logits)), logits.float().cpu().numpy(), -np.inf)
        log_odds = torch.from_numpy(scores / (self.sampling.temperature or 1)).log_softmax(0).numpy()
        if np.isnan(log_odds[0]):
            raise ProviderError("The model's scores are not numbers: its weights are damaged.")
        token = self._draw(np.exp(log_odds)) if self.sampling.temperature else int(scores.argmax())
        if token in self.end_tokens:
            self.whole = True
            return
        self.reply.append(token)
        self.choices.append(Choice(float(log_odds[token]), choice.bitmask))
        if self.matcher is not None:
            self.matcher.consume_token(token)
            self._take_forced()

    def _draw(self, odds: Any) -> int:
        # Sorting the whole vocabulary would cost as much as the network does.
        likely = np.flatnonzero(odds > 1e-9)
        likely = likely[np.argsort(-odds[likely], kind="stable")]
        total = np.cumsum(odds[likely], dtype=float)
        last = min(int(np.searchsorted(total, self.sampling.top_p * total[-1])), len(total) - 1)
        return int(likely[np.searchsorted(total, self._random.random() * total[last])])

    def _take_forced(self) -> None:
        """llguidance holds back a forced ending that could merge with what follows, so tokens split as in training."""
        if self.matcher is None:
            return
        forced = self.matcher.compute_ff_tokens()
        self.matcher.consume_tokens(forced)
        if self.matcher.is_error():
            raise ProviderError(f"Constrained decoding failed: {self.matcher.get_error().splitlines()[0]}")
        self.reply += forced
        self.choices += [None] * len(forced)
        self.whole = self.matcher.is_stopped()
