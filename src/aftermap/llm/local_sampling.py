"""How a local model draws its tokens, and the record of them that training needs."""

from dataclasses import dataclass
from typing import Any

from aftermap.core.errors import InputError


@dataclass(frozen=True)
class Sampling:
    # At 0, the likeliest token.
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int | str = 0

    def __post_init__(self) -> None:
        if not (self.temperature >= 0 and 0 < self.top_p <= 1):
            raise InputError(f"temperature={self.temperature}, top_p={self.top_p}: need 0 or more, and 0 < top_p <= 1.")


@dataclass(frozen=True)
class Choice:
    """A token that the model chose."""

    # Among the allowed tokens, at the sampling temperature (1 if that is 0), before top-p.
    log_probability: float
    # A bit for each token that the grammar allowed. None in free text.
    bitmask: bytes | None

    def allowed(self, vocabulary_size: int) -> Any:
        """A numpy array of booleans."""
        import numpy as np

        if self.bitmask is None:
            return np.ones(vocabulary_size, dtype=bool)
        return np.unpackbits(np.frombuffer(self.bitmask, np.uint8), count=vocabulary_size, bitorder="little").view(bool)


@dataclass(frozen=True)
class Generation:
    """One completion, in tokens."""

    role: str
    prompt: tuple[int, ...]
    tokens: tuple[int, ...]
    # One for each of `tokens`: None where the grammar forced it.
    choices: tuple[Choice | None, ...]

    @property
    def sampled(self) -> list[bool]:
        return [choice is not None for choice in self.choices]
